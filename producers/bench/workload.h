/* A workload of any kind, in the process that runs it. All errors are logged. */
#pragma once

#include <stdbool.h>

#include "producers/bench/built_in.h"
#include "producers/bench/catalog.h"

/* Start from zero. */
struct workload {
	const struct workload_id *id;
	struct workload_calls calls;
	void *state, *library;
	bool is_set_up;

	char *shader;       /* its text */
	bool wants_desktop; /* a shader for desktop OpenGL */
};

/* Before there is a context. */
int workload_load(struct workload *workload, const struct workload_id *id);
/* After it has gone, since the driver may hold the library's callbacks. */
void workload_unload(struct workload *workload);

int workload_set_up(struct workload *workload, const struct judder_bench_target *target);
void workload_tear_down(struct workload *workload);
