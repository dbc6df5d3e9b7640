/*
 * Gives a session samples at its own period, from a source that another session makes run faster.
 * Intervals are merged, weighted by time, so that no work is lost. Of a level, the first reading in
 * each period is kept. Periods start at multiples of their length, as a source's ticks do.
 */
#pragma once

#include "daemon/sources/source.h"

struct resampler {
	uint64_t period_ns;
	void (*put)(struct resampler *resampler, const struct source_sample *sample);

	/* These start from zero. */
	struct resampled_counter *counters;
	uint64_t swept_period;
};

void resampler_add(struct resampler *resampler, const struct source_sample *sample);

/* Puts out the intervals that are still being merged. */
void resampler_flush(struct resampler *resampler);

/* The same, and frees what it holds. It may be used again. */
void resampler_drain(struct resampler *resampler);
