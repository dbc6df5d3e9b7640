/* The workloads that need no file. Their results are compared across releases: never change one. */
#pragma once

#include "producers/bench/judder_bench.h"

struct workload_calls {
	int (*setup)(const struct judder_bench_target *target, void **state);
	void (*draw)(void *state);
	void (*teardown)(void *state);
};

/* The last name is NULL. */
extern const struct built_in {
	const char *name, *description;
	struct workload_calls calls;
} built_ins[];

/* NULL if there is none. */
const struct built_in *built_in_find(const char *name);
