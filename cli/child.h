/* The COMMAND of `record` and `run`, with everything that it starts. */
#pragma once

#include <stdint.h>

#include "cli/descendants.h"
#include "cli/signals.h"

#define NO_DEADLINE UINT64_MAX

struct child {
	const struct signals *signals;
	const char *name, *first_argument; /* the second may be NULL */
	pid_t pid;                         /* 0 once it has exited */
	int status;                        /* as a shell gives it */
	enum {
		CHILD_LEFT_ALONE,
		CHILD_TERMINATED,
		CHILD_KILLED,
	} state;
	uint64_t deadline_ns; /* of a state other than the first */
	int last_signal;      /* that was meant for it */
	bool done;
	struct process_list strangers; /* our descendants from before it started */
};

/* Logs its error; `status` is then 126, 127 or 1. */
int child_start(struct child *child, char **argv, const struct signals *signals,
		bool stdout_to_stderr);
void child_deinit(struct child *child);

/* Sends it and its descendants SIGTERM, and later SIGKILL. */
void child_terminate(struct child *child);

/*
 * Forwards signals and collects exits. Call it when one of the signals' descriptors is readable or
 * child_deadline() has come, until `done`.
 */
void child_update(struct child *child);
uint64_t child_deadline(const struct child *child);

/* How many of its descendants have outlived it. */
size_t child_count_survivors(const struct child *child);
