/*
 * Binds the points of flows to events, and joins them into the model's flows. When all is kept,
 * every span and instant has a record, so the indexes of records tell the order of reading.
 */
#include "trace/timeline_store.h"

#define NONE SIZE_MAX

struct track_state {
	size_t top;     /* the latest event that may be open */
	size_t waiting; /* the latest point that waits for the next event */
};

struct sweep {
	const struct timeline_event *events;
	struct placed_point *points;
	struct track_state *tracks;
	size_t *below; /* for each event, its track's `top` before it */
};

static int
by_time(const void *left, const void *right)
{
	const struct placed_point *a = left, *b = right;

	if (a->point.ts_ns != b->point.ts_ns)
		return COMPARE(a->point.ts_ns, b->point.ts_ns);
	return COMPARE(a->serial, b->serial);
}

static int
by_flow_and_time(const void *left, const void *right)
{
	const struct placed_point *a = left, *b = right;

	return a->point.id != b->point.id ? COMPARE(a->point.id, b->point.id) : by_time(a, b);
}

static int
by_record(const void *left, const void *right)
{
	const struct stored_flow *a = left, *b = right;

	return a->record != b->record ? COMPARE(a->record, b->record) : COMPARE(a->id, b->id);
}

static bool
begins_before(const struct timeline_event *event, const struct placed_point *placed)
{
	return event->ts_ns < placed->point.ts_ns ||
	       (event->ts_ns == placed->point.ts_ns && event->details < placed->next_record);
}

static bool
lasts_until(const struct timeline_event *event, const struct placed_point *placed)
{
	int64_t end_ns = event->ts_ns + event->duration_ns;

	if (event->kind == TIMELINE_OPEN_SPAN || end_ns != placed->point.ts_ns)
		return event->kind == TIMELINE_OPEN_SPAN || end_ns > placed->point.ts_ns;
	return event->scratch ? event->scratch >= placed->next_record : event->duration_ns == 0;
}

static void
pass_event(struct sweep *sweep, size_t index)
{
	struct track_state *track = &sweep->tracks[sweep->events[index].track];

	if (sweep->events[index].kind == TIMELINE_COUNTER)
		return;
	sweep->below[index] = track->top;
	track->top = index;
	for (; track->waiting != NONE; track->waiting = sweep->points[track->waiting].next_waiting)
		sweep->points[track->waiting].event = index;
}

static void
pass_point(struct sweep *sweep, size_t index)
{
	struct placed_point *placed = &sweep->points[index];
	struct track_state *track = &sweep->tracks[placed->point.track];

	if (placed->point.binds_to_next) {
		placed->event = NONE;
		placed->next_waiting = track->waiting;
		track->waiting = index;
		return;
	}
	while (track->top != NONE && !lasts_until(&sweep->events[track->top], placed))
		track->top = sweep->below[track->top];
	placed->event = track->top;
}

static int
bind_points(const struct timeline *timeline, struct placed_point *points, size_t n_points)
{
	autofree struct track_state *tracks = calloc(timeline->tracks.count, sizeof(*tracks));
	autofree size_t *below = calloc(timeline->events.count + 1, sizeof(*below));
	struct sweep sweep = { timeline->events.items, points, tracks, below };
	size_t next = 0;

	if (!tracks || !below)
		return -ENOMEM;
	for (size_t i = 0; i < timeline->tracks.count; i++)
		tracks[i] = (struct track_state){ NONE, NONE };
	for (size_t i = 0; i < n_points; i++) {
		while (next < timeline->events.count &&
		       begins_before(&sweep.events[next], &points[i]))
			pass_event(&sweep, next++);
		pass_point(&sweep, i);
	}
	while (next < timeline->events.count)
		pass_event(&sweep, next++);
	return 0;
}

static int
add_passage(struct timeline *timeline, size_t event, uint64_t id, bool ends)
{
	uint32_t record = timeline->events.items[event].details;

	timeline->store->words.items[record] |= RECORD_HAS_FLOWS;
	return ARRAY_APPEND(&timeline->store->flows, (struct stored_flow){ id, record, ends });
}

struct chain {
	uint64_t id;
	struct placed_point *source; /* where the next arrow starts */
	bool is_open;                /* the flow `id` has got to the source */
};

/*
 * The model's flows neither fork nor go back in time. So a second arrow from one source is a flow
 * of its own, and so is one to an event that began earlier, which is drawn from there.
 */
static int
add_arrow(struct timeline *timeline, struct chain *chain, struct placed_point *target)
{
	bool is_forward = target->event > chain->source->event;
	bool ends = target->point.role == FLOW_END;

	if ((!chain->is_open || !is_forward) &&
	    add_passage(timeline, chain->source->event, ++chain->id, !is_forward) < 0)
		return -ENOMEM;
	chain->is_open = is_forward && !ends;
	chain->source->is_drawn = target->is_drawn = true;
	if (!ends)
		chain->source = target;
	return add_passage(timeline, target->event, chain->id, is_forward && ends);
}

static int
join_points(struct timeline *timeline, struct placed_point *points, size_t n_points)
{
	struct chain chain = { 0 };

	for (struct placed_point *at = points; at < points + n_points; at++) {
		if (at->point.role == FLOW_START ||
		    (chain.source && chain.source->point.id != at->point.id))
			chain = (struct chain){ .id = chain.id };
		if (at->event == NONE)
			continue;
		if (!chain.source)
			chain.source = at->point.role == FLOW_END ? NULL : at;
		else if (chain.source->event != at->event && add_arrow(timeline, &chain, at) < 0)
			return -ENOMEM;
	}
	return 0;
}

int
timeline_bind_flows(struct timeline *timeline, struct placed_point *points, size_t n_points,
		    uint64_t *out_n_unused)
{
	qsort(points, n_points, sizeof(*points), by_time);
	if (bind_points(timeline, points, n_points) < 0)
		return -ENOMEM;
	qsort(points, n_points, sizeof(*points), by_flow_and_time);
	if (join_points(timeline, points, n_points) < 0)
		return -ENOMEM;
	ARRAY_SORT(&timeline->store->flows, by_record);
	*out_n_unused = 0;
	for (size_t i = 0; i < n_points; i++)
		*out_n_unused += !points[i].is_drawn;
	return 0;
}
