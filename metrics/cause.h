/* Why a frame was missed, and the figures behind that. docs/reference/causes.md defines them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum cause {
	CAUSE_UNKNOWN,
	CAUSE_APP_CPU,
	CAUSE_APP_BLOCKED,
	CAUSE_CPU_CONTENTION,
	CAUSE_GPU,
	CAUSE_GPU_CONTENTION,
	CAUSE_GPU_THROTTLED,
	CAUSE_COMPOSITOR,
};

#define N_CAUSES (CAUSE_COMPOSITOR + 1)

/* Such as "app_cpu". */
const char *cause_name(enum cause cause);
/* CAUSE_UNKNOWN for any other text. */
enum cause cause_named(const char *name);
/* Where the time went, such as "the render thread running". */
const char *cause_meaning(enum cause cause);

static inline bool
cause_is_gpu(enum cause cause)
{
	return cause >= CAUSE_GPU && cause <= CAUSE_GPU_THROTTLED;
}

/* What would have told an unknown cause. */
enum lack {
	LACK_NOTHING,
	LACK_CPU_TIME,
	LACK_RUN_QUEUE,
	LACK_SWAP,
	LACK_GPU_TIME,
	LACK_GPU_CLIENTS,
	LACK_THROTTLING,
	LACK_DISPLAY_TIME,
	LACK_DEADLINE,
	LACK_EARLIER_FRAMES,
};

#define N_LACKS (LACK_EARLIER_FRAMES + 1)

/* Such as "gpu_time"; NULL for nothing. */
const char *lack_name(enum lack lack);
enum lack lack_named(const char *name);
/* Such as "GPU times". */
const char *lack_meaning(enum lack lack);

struct figure {
	double value, usual;
};

/* A figure is in ms unless it says otherwise, and NAN if unknown. A name is anybody's, or NULL. */
struct evidence {
	enum cause cause;
	enum lack lack;
	double late_by, refresh;
	struct figure frame_time;
	const char *judder_work; /* that overlapped it */

	/* If this is not 0, the time went there, and what follows is about that frame. */
	uint64_t earlier_frame;
	struct figure cpu_time, cpu_outside, run_queue, blocked, asleep_before, swap_wait;
	struct figure gpu_time, gpu_wait, display_wait;

	const char *span, *gpu_pass; /* at most one: that which grew */
	struct figure grown;

	struct figure gpu_clock; /* MHz */
	double gpu_temperature;  /* degrees Celsius */
	const char *throttled;   /* by what, or "yes" */
	const char *other_client;
	double other_pid;
	struct figure other_busy; /* percent */
};

/* With every figure unknown. */
void evidence_init(struct evidence *evidence);

/* Its members by their keys in JSON. The last key of each list is NULL. */
extern const struct evidence_field {
	const char *key;
	size_t offset;
} evidence_numbers[], evidence_names[];

double evidence_number(const struct evidence *evidence, const struct evidence_field *field);
const char *evidence_name(const struct evidence *evidence, const struct evidence_field *field);
void evidence_set_number(struct evidence *evidence, const struct evidence_field *field,
			 double number);
void evidence_set_name(struct evidence *evidence, const struct evidence_field *field,
		       const char *name);

/* Returned by value, so that its `text` can be a printf argument. */
struct evidence_line {
	char text[512];
};

/* Such as "GPU 104 ms (usually 9), clock 800 -> 200 MHz at 91 C; CPU 4 ms". Safe on a terminal. */
struct evidence_line evidence_describe(const struct evidence *evidence);
