/*
 * The rings of dead daemons, which wait beside the live ones as CRASH.TRIES.SESSION.left. All their
 * state is in that name, so it changes at a stroke and needs no free space.
 */
#pragma once

#include <limits.h>

#include "daemon/session.h"

struct leftover {
	unsigned crash;   /* later ones have higher numbers */
	unsigned n_tries; /* that never came to an end */
	char session[SESSION_NAME_MAX + 1];
	int memory_fd; /* -1 while it is a file */
	struct leftover *prev, *next;
};

struct leftovers {
	char directory[PATH_MAX];
	int directory_fd;
	struct leftover *list; /* oldest first */
};

/*
 * Before any session is made, with the runtime directory locked. Keeps two rings of a session at
 * most: from the first crash, which may explain the others, and from the latest.
 */
void leftovers_gather(struct leftovers *leftovers, const char *runtime_dir);

/* The files stay for the next daemon. */
void leftovers_deinit(struct leftovers *leftovers);

/* A descriptor to read it by, or a negative errno. */
int leftover_open(const struct leftovers *leftovers, const struct leftover *leftover);
int leftover_set_tries(const struct leftovers *leftovers, struct leftover *leftover,
		       unsigned count);

void leftover_remove(struct leftovers *leftovers, struct leftover *leftover);

/* The same, but the file takes the place of the last such one. False if it could not be kept. */
#define UNREADABLE_NAME "unreadable"
bool leftover_give_up(struct leftovers *leftovers, struct leftover *leftover);

/* Moves a ring to memory, unless even moving all of them would not leave `bytes` free. */
bool leftovers_make_room(struct leftovers *leftovers, const struct leftover *in_use,
			 uint64_t bytes);
