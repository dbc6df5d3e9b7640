#pragma once

#include <sys/types.h>

#include "producers/examples/stutter/plan.h"

struct options {
	struct plan plan;
	pid_t compositor;   /* or 0 */
	uint64_t period_ns; /* between frames, at least */
};

/* Exits after --help, or with status 2 on bad usage. */
struct options parse_options(int argc, char **argv);
