/* Frame rates, the same for every kind of input. */
#pragma once

#include "metrics/metric.h"

#define FPS_MAX_WINDOWS 100000

/* Adds `fps` and its lows, from the set's `frame_time`. */
void pacing_add_rates(struct metric_set *set);

/* Adds `fps_per_second`, from sorted ticks. False if they are too far apart for it. */
bool pacing_add_rate_per_second(struct metric_set *set, const int64_t *ticks_ns, size_t count);

/* The index, among sorted frame times, of the one that gives the 1 in 100 or 1 in 1000 low. */
size_t pacing_low_index(size_t count, size_t one_in);
