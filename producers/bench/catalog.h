/* The workloads that a command line chooses. */
#pragma once

#include "producers/bench/settings.h"

enum workload_kind {
	WORKLOAD_BUILT_IN,
	WORKLOAD_SHADER,
	WORKLOAD_LIBRARY,
};

/* It holds no pointer. */
struct workload_id {
	enum workload_kind kind;
	char name[NAME_MAX + 16]; /* unique, printable, and good for a file */
	char source[PATH_MAX];    /* a path, or the built-in name */
};

typedef ARRAY_OF(struct workload_id) workload_list;

/* Gives an exit status, and logs why if that is not 0. The caller frees `items`. */
int catalog_choose(const struct settings *settings, workload_list *list);
