#include "daemon/resampler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash_table.h"
#include "base/text.h"

/* Processes may come and go all through a long period. */
#define MAX_COUNTERS 16384
#define KEY_SIZE 320

struct resampled_counter {
	UT_hash_handle hh;
	int32_t pid;
	char process[64], unit[16];
	uint64_t seen_ns;
	uint64_t level_due_ns;
	uint64_t since_ns, until_ns; /* the intervals being merged; equal if there are none */
	double integral;
	char key[]; /* the pid, a space and the name */
};

static void
put_merged(struct resampler *resampler, struct resampled_counter *counter)
{
	uint64_t length_ns = counter->until_ns - counter->since_ns;

	if (length_ns > 0)
		resampler->put(resampler, &(struct source_sample){
						  .kind = SOURCE_INTERVAL,
						  .pid = counter->pid,
						  .process = counter->process,
						  .name = strchr(counter->key, ' ') + 1,
						  .unit = counter->unit,
						  .value = counter->integral / (double)length_ns,
						  .since_ns = counter->since_ns,
						  .at_ns = counter->until_ns,
					  });
	counter->since_ns = counter->until_ns;
	counter->integral = 0;
}

static void
forget_before(struct resampler *resampler, uint64_t seen_ns)
{
	struct resampled_counter *counter, *next;

	HASH_ITER (hh, resampler->counters, counter, next) {
		if (counter->seen_ns >= seen_ns)
			continue;
		put_merged(resampler, counter);
		/* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow uthash */
		HASH_DEL(resampler->counters, counter);
		free(counter);
	}
}

static struct resampled_counter *
find_counter(struct resampler *resampler, const struct source_sample *sample)
{
	struct resampled_counter *counter;
	char key[KEY_SIZE];
	size_t length;

	snprintf(key, sizeof(key), "%d %s", sample->pid, sample->name);
	length = strlen(key);
	HASH_FIND(hh, resampler->counters, key, length, counter);
	if (counter)
		return counter;
	if (HASH_COUNT(resampler->counters) == MAX_COUNTERS)
		resampler_drain(resampler);
	counter = calloc(1, sizeof(*counter) + length + 1);
	if (!counter)
		return NULL;
	counter->pid = sample->pid;
	text_copy(counter->process, sizeof(counter->process), sample->process);
	text_copy(counter->unit, sizeof(counter->unit), sample->unit);
	memcpy(counter->key, key, length);
	HASH_ADD_KEYPTR(hh, resampler->counters, counter->key, length, counter);
	if (counter->hh.tbl)
		return counter;
	free(counter);
	return NULL;
}

static void
merge_interval(struct resampler *resampler, struct resampled_counter *counter,
	       const struct source_sample *sample)
{
	/* A gap stays a gap. */
	if (sample->since_ns != counter->until_ns) {
		put_merged(resampler, counter);
		counter->since_ns = sample->since_ns;
	}
	counter->until_ns = sample->at_ns;
	counter->integral += sample->value * (double)(sample->at_ns - sample->since_ns);
	if (counter->until_ns >= source_next_tick(counter->since_ns, resampler->period_ns))
		put_merged(resampler, counter);
}

void
resampler_add(struct resampler *resampler, const struct source_sample *sample)
{
	uint64_t period = sample->at_ns / resampler->period_ns;
	struct resampled_counter *counter;

	if (period > resampler->swept_period) {
		forget_before(resampler, (period - 1) * resampler->period_ns);
		resampler->swept_period = period;
	}
	counter = find_counter(resampler, sample);
	if (!counter) {
		resampler->put(resampler, sample);
		return;
	}
	counter->seen_ns = sample->at_ns;
	if (sample->kind == SOURCE_INTERVAL) {
		merge_interval(resampler, counter, sample);
	} else if (sample->kind == SOURCE_GAP) {
		resampler->put(resampler, sample);
		counter->level_due_ns = 0;
	} else if (sample->at_ns >= counter->level_due_ns) {
		resampler->put(resampler, sample);
		counter->level_due_ns = source_next_tick(sample->at_ns, resampler->period_ns);
	}
}

void
resampler_flush(struct resampler *resampler)
{
	for (struct resampled_counter *counter = resampler->counters; counter;
	     counter = counter->hh.next)
		put_merged(resampler, counter);
}

void
resampler_drain(struct resampler *resampler)
{
	forget_before(resampler, UINT64_MAX);
}
