/*
 * What judder itself did that could have cost a frame. It stays out of the rings, where it would
 * count as events and as activity, and each trace takes its part from here.
 */
#pragma once

#include "base/array.h"
#include "daemon/daemon.h"

struct own_work {
	char name[32];             /* completes "coincided with judder ..." */
	uint64_t begin_ns, end_ns; /* CLOCK_BOOTTIME; the end is 0 while it lasts */
};

struct own_work_list {
	ARRAY_OF(struct own_work) spans;
};

/* Work that lasts. Start from zero. */
struct own_task {
	struct own_work work;
	struct own_task *prev, *next;
};

int own_work_start(struct daemon *daemon);
void own_work_stop(struct daemon *daemon);

void own_work_begin(struct daemon *daemon, struct own_task *task, const char *name);
void own_work_end(struct daemon *daemon, struct own_task *task); /* if it has begun */
void own_work_note(struct daemon *daemon, const char *name, uint64_t begin_ns, uint64_t end_ns);

/* Replaces the list with the work that has ended since `*cursor`, which starts at 0. */
int own_work_copy_ended(const struct daemon *daemon, uint64_t *cursor, struct own_work_list *list);
int own_work_add_unfinished(const struct daemon *daemon, struct own_work_list *list);
