/*
 * A merge sort that moves only the part of two halves that overlaps in time. Traces are nearly in
 * order, so that part is small; qsort() would copy the whole array, and promises no stability.
 */
#include "trace/timeline_store.h"

#define RUN_LENGTH 16

struct spare {
	ARRAY_OF(struct timeline_event) events;
};

static void
insertion_sort(struct timeline_event *events, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct timeline_event event;
		size_t at = i;

		if (events[i - 1].ts_ns <= events[i].ts_ns)
			continue;
		event = events[i];
		for (; at > 0 && events[at - 1].ts_ns > event.ts_ns; at--)
			events[at] = events[at - 1];
		events[at] = event;
	}
}

static struct timeline_event *
first_after(struct timeline_event *low, struct timeline_event *high, int64_t ts_ns)
{
	while (low < high) {
		struct timeline_event *middle = low + (high - low) / 2;

		if (middle->ts_ns <= ts_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int
merge(struct timeline_event *start, struct timeline_event *right, const struct timeline_event *end,
      struct spare *spare)
{
	struct timeline_event *out, *left, *left_end;
	size_t n_left;

	if (right[-1].ts_ns <= right->ts_ns)
		return 0;
	out = first_after(start, right - 1, right->ts_ns);
	n_left = (size_t)(right - out);
	if (ARRAY_RESERVE(&spare->events, n_left) < 0 || !spare->events.items)
		return -ENOMEM;
	left = memcpy(spare->events.items, out, n_left * sizeof(*out));
	left_end = left + n_left;
	while (left < left_end && right < end)
		*out++ = right->ts_ns < left->ts_ns ? *right++ : *left++;
	memcpy(out, left, (size_t)(left_end - left) * sizeof(*out));
	return 0;
}

static int /* NOLINTNEXTLINE(misc-no-recursion): as deep as the count's logarithm */
sort(struct timeline_event *events, size_t count, struct spare *spare)
{
	size_t half = count / 2;

	if (count <= RUN_LENGTH) {
		insertion_sort(events, count);
		return 0;
	}
	if (sort(events, half, spare) < 0 || sort(events + half, count - half, spare) < 0)
		return -ENOMEM;
	return merge(events, events + half, events + count, spare);
}

int
timeline_sort(struct timeline_event *events, size_t count)
{
	struct spare spare = { 0 };
	int r = sort(events, count, &spare);

	free(spare.events.items);
	return r;
}
