/*
 * Most ends directly follow their begins. While every stack is in order, those are paired at once,
 * which spares much memory; they are parted again if an edge turns up that may belong between them.
 */
#include "trace/timeline_pairing.h"

#include <inttypes.h>

#include "trace/timeline_store.h"

#define NO_EVENT (-1)

static void
join_last_two(struct pairing *pairing, struct timeline *timeline)
{
	const struct timeline_event *end = &timeline->events.items[--timeline->events.count];
	struct timeline_event *begin = &timeline->events.items[timeline->events.count - 1];

	begin->kind = TIMELINE_SPAN;
	begin->scratch = end->details;
	begin->duration_ns = end->ts_ns - begin->ts_ns;
	pairing->n_joined++;
}

int
pairing_take_edge(struct pairing *pairing, struct timeline *timeline, uint32_t group)
{
	struct timeline_event *edge = &timeline->events.items[timeline->events.count - 1];
	size_t stack = group ? 2 * (size_t)group - 1 : 2 * (size_t)edge->track;

	while (UNLIKELY(stack >= pairing->stacks.count))
		if (ARRAY_APPEND(&pairing->stacks, INT64_MIN) < 0)
			return -ENOMEM;
	if (UNLIKELY(edge->ts_ns < pairing->stacks.items[stack]))
		pairing->has_unordered_stack = true;
	pairing->stacks.items[stack] = edge->ts_ns;
	edge->duration_ns = (int64_t)stack;
	if (edge->scratch && !group && !pairing->has_unordered_stack &&
	    timeline->events.count > 1 && edge[-1].kind == TIMELINE_OPEN_SPAN &&
	    !edge[-1].scratch && edge[-1].duration_ns == edge->duration_ns)
		join_last_two(pairing, timeline);
	return 0;
}

static int
part_joined(const struct pairing *pairing, struct timeline *timeline)
{
	size_t from = timeline->events.count, to = from + pairing->n_joined;

	if (ARRAY_RESERVE(&timeline->events, to) < 0)
		return -ENOMEM;
	timeline->events.count = to;
	while (to > from) {
		struct timeline_event begin = timeline->events.items[--from], end = begin;

		if (begin.kind == TIMELINE_SPAN && begin.scratch != PAIRING_WHOLE_SPAN) {
			end.ts_ns += begin.duration_ns;
			end.details = begin.scratch;
			end.scratch = 1;
			begin.scratch = 0;
			begin.kind = end.kind = TIMELINE_OPEN_SPAN;
			begin.duration_ns = end.duration_ns = 2 * (int64_t)begin.track;
			timeline->events.items[--to] = end;
		}
		timeline->events.items[--to] = begin;
	}
	return 0;
}

/*
 * Drops the ends, having given each to its begin. From here on a stack is the index of its top
 * event, whose `duration_ns` is that of the one below.
 */
static void
pair_edges(struct pairing *pairing, struct timeline *timeline, struct trace_notes notes)
{
	struct timeline_event *events = timeline->events.items;
	size_t count = timeline->events.count, n_kept = 0;
	uint64_t n_lone_ends = 0, n_open = 0;

	ARRAY_FOR_EACH (top, &pairing->stacks)
		*top = NO_EVENT;
	for (size_t i = 0; i < count; i++) {
		const struct timeline_event *event = &events[i];
		struct timeline_event *begin;
		int64_t *top;

		if (event->kind != TIMELINE_OPEN_SPAN) {
			events[n_kept] = *event;
			if (event->scratch == PAIRING_WHOLE_SPAN)
				events[n_kept].scratch = 0;
			n_kept++;
			continue;
		}
		top = &pairing->stacks.items[event->duration_ns];
		if (!event->scratch) {
			events[n_kept] = *event;
			events[n_kept].duration_ns = *top;
			*top = (int64_t)n_kept++;
		} else if (*top == NO_EVENT) {
			n_lone_ends++;
		} else {
			begin = &events[*top];
			*top = begin->duration_ns;
			begin->kind = TIMELINE_SPAN;
			begin->duration_ns = event->ts_ns - begin->ts_ns;
			begin->scratch = event->details;
		}
	}
	ARRAY_FOR_EACH (top, &pairing->stacks)
		for (int64_t at = *top, below; at != NO_EVENT; at = below, n_open++) {
			below = events[at].duration_ns;
			events[at].duration_ns = 0;
		}
	timeline->events.count = n_kept;
	if (n_lone_ends)
		trace_note(notes, "ends of spans skipped for having no begin: %" PRIu64,
			   n_lone_ends);
	if (n_open)
		trace_note(notes,
			   "spans still open when the trace ends, which have no length: %" PRIu64,
			   n_open);
}

/* Returns the memory that the ends took. */
static void
shrink_events(struct timeline *timeline)
{
	size_t capacity = timeline->events.count + 1;
	struct timeline_event *events =
		reallocarray(timeline->events.items, capacity, sizeof(*events));

	if (events) {
		timeline->events.items = events;
		timeline->events.capacity = capacity;
	}
}

int
pairing_finish(struct pairing *pairing, struct timeline *timeline, struct trace_notes notes)
{
	/* Pairing needs only each stack's edges in order, and leaves half as much to sort. */
	bool sorts_first = pairing->has_unordered_stack;

	if (sorts_first && (part_joined(pairing, timeline) < 0 ||
			    timeline_sort(timeline->events.items, timeline->events.count) < 0))
		return -ENOMEM;
	pair_edges(pairing, timeline, notes);
	shrink_events(timeline);
	return sorts_first ? 0 : timeline_sort(timeline->events.items, timeline->events.count);
}
