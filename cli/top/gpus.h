/* The sources' counters, grouped by GPU and by the process that uses it. */
#pragma once

#include "base/array.h"
#include "ipc/control.pb-c.h"

struct top_reading {
	char name[64]; /* such as "vram used" */
	double value;
};

typedef ARRAY_OF(struct top_reading) top_readings;

struct top_gpu {
	char name[96];
	top_readings readings;
};

/* All that one process has open of one GPU. */
struct top_client {
	size_t gpu;
	int32_t pid;
	char process[64];
	top_readings readings;
};

/* Start from zero. */
struct top_gpus {
	ARRAY_OF(struct top_gpu) devices;    /* by name */
	ARRAY_OF(struct top_client) clients; /* the busiest first */
};

/* Replaces what it holds. 0 or -ENOMEM. */
int top_gpus_read(struct top_gpus *gpus, const Control__Top *top);
void top_gpus_clear(struct top_gpus *gpus);

/* NAN if it is unknown, like the sum below. */
double top_reading(const top_readings *readings, const char *name);

/* Of the readings that have a part and this quantity, as "gfx busy" has "busy". NULL for none. */
const struct top_reading *top_largest_reading(const top_readings *readings, const char *quantity);
double top_sum_of_readings(const top_readings *readings, const char *quantity);
