#include "daemon/top/counters.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/hash_table.h"
#include "base/text.h"

#define COUNTERS_MAX 4096
/* Samples are delivered late, and some a few at a time. */
#define DELIVERY_NS (300 * NS_PER_MS)

struct key {
	int32_t pid;
	char name[128];
};

struct top_counter {
	struct key key;
	Control__TopCounter message;
	char process[64];
	/* Of an interval value: the period's samples, and when the next is overdue. */
	double weighted_sum;
	uint64_t covered_ns, stale_ns;
	UT_hash_handle hh;
};

static void
remove_counter(struct top_counters *counters, struct top_counter *counter)
{
	HASH_DEL(counters->table, counter);
	free(counter);
}

static struct top_counter *
add_counter(struct top_counters *counters, const struct key *key, size_t key_size)
{
	struct top_counter *counter =
		HASH_COUNT(counters->table) < COUNTERS_MAX ? calloc(1, sizeof(*counter)) : NULL;

	if (!counter)
		return NULL;
	counter->key = *key;
	control__top_counter__init(&counter->message);
	counter->message.pid = key->pid;
	counter->message.name = counter->key.name;
	counter->message.process = counter->process;
	HASH_ADD(hh, counters->table, key, key_size, counter);
	if (!counter->hh.tbl)
		free(STEAL(counter));
	return counter;
}

void
top_counters_take(struct top_counters *counters, const struct source_sample *sample)
{
	struct key key = { .pid = sample->pid };
	uint64_t length_ns = sample->at_ns - sample->since_ns;
	struct top_counter *counter;
	size_t key_size;

	text_copy(key.name, sizeof(key.name), sample->name);
	key_size = offsetof(struct key, name) + strlen(key.name);
	HASH_FIND(hh, counters->table, &key, key_size, counter);
	if (sample->kind == SOURCE_GAP) {
		if (counter)
			remove_counter(counters, counter);
		return;
	}
	counter = counter ?: add_counter(counters, &key, key_size);
	if (!counter)
		return;
	text_copy(counter->process, sizeof(counter->process), sample->process);
	counter->message.value = sample->value;
	counter->stale_ns = UINT64_MAX;
	if (sample->kind == SOURCE_INTERVAL) {
		counter->weighted_sum += sample->value * (double)length_ns;
		counter->covered_ns += length_ns;
		counter->stale_ns = sample->at_ns + length_ns + DELIVERY_NS;
	}
}

int
top_counters_describe(struct top_counters *counters, uint64_t now_ns, Control__Top *top)
{
	struct top_counter *counter, *next;

	counters->messages.count = 0;
	HASH_ITER (hh, counters->table, counter, next) {
		/* Its client has gone, or its GPU sleeps. */
		if (counter->covered_ns == 0 && now_ns > counter->stale_ns) {
			remove_counter(counters, counter);
			continue;
		}
		if (counter->covered_ns > 0)
			counter->message.value =
				counter->weighted_sum / (double)counter->covered_ns;
		counter->weighted_sum = 0;
		counter->covered_ns = 0;
		if (ARRAY_APPEND(&counters->messages, &counter->message) < 0)
			return -ENOMEM;
	}
	top->counters = counters->messages.items;
	top->n_counters = counters->messages.count;
	return 0;
}

void
top_counters_clear(struct top_counters *counters)
{
	struct top_counter *counter = counters->table;

	HASH_CLEAR(hh, counters->table);
	for (struct top_counter *next; counter; counter = next) {
		next = counter->hh.next;
		free(counter);
	}
	free(counters->messages.items);
	*counters = (struct top_counters){ 0 };
}
