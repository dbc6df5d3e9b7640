/* The kernel's events that we record: which of them it has, and what their records mean. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct tracefs_instance;

/* Events that pair up with each other. */
enum kernel_family {
	FAMILY_SCHEDULER,
	FAMILY_OLD_SCHEDULER, /* before Linux 6.17 */
	FAMILY_I915_REQUESTS,
	FAMILY_FENCE_WAITS,
	FAMILY_I915_WAITS,
	FAMILY_VBLANKS,
	N_KERNEL_FAMILIES
};

enum kernel_step {
	STEP_BEGIN, /* a job is queued, or a wait starts */
	STEP_RUN,   /* a job is handed to the hardware */
	STEP_END,   /* also a vblank */
	N_KERNEL_STEPS
};

enum kernel_field {
	FIELD_TID,
	FIELD_FENCE_POINTER,
	FIELD_CONTEXT,
	FIELD_SEQNO,
	FIELD_JOB,
	FIELD_CLIENT,
	FIELD_CARD,
	FIELD_ENGINE_CLASS,
	FIELD_ENGINE_INSTANCE,
	FIELD_CRTC,
	FIELD_TIME,
	FIELD_IS_PRECISE,
	/* These are text. */
	FIELD_RING,
	FIELD_DEVICE,
	FIELD_DRIVER,
	FIELD_TIMELINE,
	N_KERNEL_FIELDS
};

#define KERNEL_TEXT_SIZE 48

/* A field that the event lacks is 0 or "". */
struct kernel_event {
	enum kernel_family family;
	enum kernel_step step;
	unsigned family_steps; /* a bit for each step of the family that is being recorded */
	uint64_t at_ns;
	uint64_t numbers[FIELD_RING];
	char ring[KERNEL_TEXT_SIZE], device[KERNEL_TEXT_SIZE];
	char driver[KERNEL_TEXT_SIZE], timeline[KERNEL_TEXT_SIZE];
};

/* Where one event has its fields. */
struct kernel_format {
	enum {
		FORMAT_ABSENT,
		FORMAT_UNUSABLE,
		FORMAT_KNOWN
	} state;
	bool is_on;
	unsigned id;
	struct kernel_place {
		unsigned offset, size; /* the size is 0 if there is nothing to read */
		unsigned long flags;   /* libtraceevent's */
	} places[N_KERNEL_FIELDS];
};

/* Start from zero. */
struct kernel_formats {
	struct kernel_format of[N_KERNEL_FAMILIES][N_KERNEL_STEPS];
	unsigned steps[N_KERNEL_FAMILIES]; /* those that are usable, if they add up to something */
};

/*
 * Catches up with modules that came or went. With `enable`, it turns the usable events on. Returns
 * true if one that was on has gone, as the kernel has then emptied the instance's buffer.
 */
bool kernel_formats_update(struct kernel_formats *formats, struct tracefs_instance *instance,
			   bool enable);

/* Such as "scheduler jobs, vblanks". Gives "" if nothing is usable. */
void kernel_formats_describe(const struct kernel_formats *formats, char *text, size_t size);

/* Fills in all but the time. False for a record that is not ours, or is cut short. */
bool kernel_event_decode(const struct kernel_formats *formats, const void *record, size_t size,
			 struct kernel_event *event);
