/* The lines that `judder run` prints about a running app: few, and once they have settled. */
#pragma once

#include <stdbool.h>

#include "base/announcement.h"

#define COMMENTARY_SUBJECTS 128

/* A surface, or whether a process's frames are recorded. */
struct subject {
	pid_t pid;
	struct announcement latest, said;
	bool is_said;
	uint64_t heard_ns;         /* 0: this entry is free */
	uint64_t waiting_since_ns; /* 0: there is no news */
};

/* Starts from zero. */
struct commentary {
	struct subject subjects[COMMENTARY_SUBJECTS];
	uint64_t allowance_full_ns; /* when a whole burst of lines is allowed again */
	uint64_t n_left_out;
};

/* For announce_listener_read(). */
void commentary_hear(void *commentary, pid_t pid, const struct announcement *announcement);

/* Prints what has settled. Returns when to call it again, or UINT64_MAX. */
uint64_t commentary_print_settled(struct commentary *commentary);

void commentary_print_rest(struct commentary *commentary);

/* Warns if no daemon would take an app's frames. */
void commentary_check_daemon(void);
