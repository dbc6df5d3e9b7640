/* Which of a surface's frames a round can write, and which the next one must see again. */
#include "metrics/annotator/parts.h"

/* By then the sources have said what they measured, and the app's other threads are drained. */
#define SETTLING_NS (2 * (int64_t)NS_PER_S)
/* By then it has all its facts, and so have the frames that its verdict depends on. */
#define SETTLING_FRAMES (FRAME_WINDOW + 32)
/* A surface that slow, or at rest, is not waited for. */
#define PATIENCE_NS (60 * (int64_t)NS_PER_S)
/* Of all surfaces together. */
#define MAX_CARRIED_EVENTS 65536

size_t
settling_share(const struct round *round)
{
	size_t low = 0, high = MAX_CARRIED_EVENTS;

	while (low < high) {
		size_t share = high - (high - low) / 2, total = 0;

		for (const struct indexed_surface *surface = round->index.surfaces; surface;
		     surface = surface->hh.next)
			total += MIN(surface->events.count, share);
		if (total <= MAX_CARRIED_EVENTS)
			low = share;
		else
			high = share - 1;
	}
	return low;
}

static size_t
count_from(const struct indexed_surface *surface, uint64_t first)
{
	size_t count = 0;

	ARRAY_FOR_EACH (entry, &surface->events)
		count += entry->frame >= first;
	return count;
}

uint64_t
settling_fit(const struct indexed_surface *surface, uint64_t first, size_t max_events)
{
	uint64_t enough = surface->newest + 1;

	if (count_from(surface, first) <= max_events)
		return first;
	while (first + 1 < enough) {
		uint64_t middle = first + (enough - first) / 2;

		*(count_from(surface, middle) <= max_events ? &enough : &first) = middle;
	}
	return enough;
}

uint64_t
settling_first_unsettled(const struct round *round, const struct indexed_surface *surface,
			 uint64_t *out_end)
{
	uint64_t end = 0, first_recent = UINT64_MAX, first_awaited = UINT64_MAX;

	ARRAY_FOR_EACH (entry, &surface->events) {
		const struct timeline_event *event = &round->timeline->events.items[entry->index];
		int64_t age_ns = round->annotator->now_ns - (event->ts_ns + event->duration_ns);

		if (role_of(&round->trace, event) != ROLE_FRAME)
			continue;
		end = MAX(end, entry->frame + 1);
		if (age_ns < SETTLING_NS)
			first_recent = MIN(first_recent, entry->frame);
		if (age_ns < PATIENCE_NS)
			first_awaited = MIN(first_awaited, entry->frame);
	}
	*out_end = end;
	return MIN(MIN(first_recent, end), MAX(first_awaited, end - MIN(end, SETTLING_FRAMES)));
}
