#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct process {
	pid_t pid, parent;
	unsigned long long start_ticks; /* tells it from a later one with the same pid */
};

struct process_list {
	struct process *items;
	size_t count;
};

/*
 * The living descendants of this process according to /proc, parents first, without those in
 * `except` (or NULL) and theirs. End the list with process_list_deinit(), also after an error.
 */
int descendants_list(const struct process_list *except, struct process_list *out);
void process_list_deinit(struct process_list *list);
