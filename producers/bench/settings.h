/* What the command line asks for. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

#define MAX_LAG 64

enum platform {
	PLATFORM_ANY,
	PLATFORM_DEVICE,
	PLATFORM_SURFACELESS,
	PLATFORM_GBM,
};

/* The part that a worker needs. It holds no pointer. */
struct run_settings {
	char device[PATH_MAX]; /* or "" */
	enum platform platform;
	int width, height, msaa;
	unsigned lag;
	uint64_t target_ns, max_loops;
	bool has_timing_thread;
};

struct settings {
	struct run_settings run;
	uint64_t loops; /* 0: calibrate */
	bool runs_forever;
	unsigned n_samples;
	uint64_t timeout_ns;
	bool forks, lists, prints_json;
	const char *picture_directory;
	ARRAY_OF(const char *) matches; /* each a list of patterns */
	char **operands;                /* ended by NULL */
};

/* Bad usage ends the program. The caller frees `matches.items`. */
void settings_parse(struct settings *settings, int argc, char **argv);

const char *platform_name(enum platform platform);
