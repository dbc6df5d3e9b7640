/* Counts Scenic's frames, and the vsyncs that they missed. */
#include "base/clock.h"
#include "metrics/foreign_private.h"

#define LATE_MARGIN_NS (2 * NS_PER_MS)

/* An event's args, for a list that is searched by `key`. */
struct entry {
	int64_t key;
	size_t position; /* in time order */
	int64_t ts_ns, value;
};

typedef ARRAY_OF(struct entry) entry_list;

struct totals {
	const struct foreign *foreign;
	entry_list renders;   /* frame number and expected time, in time order */
	entry_list presented; /* by frame number, with the presentation time */
	entry_list dropped;   /* by frame number */
	entry_list vsyncs;    /* timestamp, in time order */
	entry_list vsyncs_by_timestamp;
	uint64_t n_without_args;
};

static void
totals_deinit(struct totals *totals)
{
	free(totals->renders.items);
	free(totals->presented.items);
	free(totals->dropped.items);
	free(totals->vsyncs.items);
	free(totals->vsyncs_by_timestamp.items);
}

static int
by_key_and_position(const void *a, const void *b)
{
	const struct entry *first = a, *second = b;

	return first->key != second->key ? COMPARE(first->key, second->key)
					 : COMPARE(first->position, second->position);
}

/* The first with a key not below `key`, leaving out those with that key before `position`. */
static const struct entry *
find_from(const entry_list *list, int64_t key, size_t position)
{
	struct entry wanted = { .key = key, .position = position };
	size_t index = ARRAY_COUNT_BEFORE(list, entry, by_key_and_position(entry, &wanted) < 0);

	return index < list->count ? &list->items[index] : NULL;
}

/* `value_name` may be NULL. */
static int
collect(struct totals *totals, enum foreign_role role, const char *key_name, const char *value_name,
	entry_list *out)
{
	const struct timeline *timeline = totals->foreign->timeline;
	const event_list *events = &totals->foreign->events[role];
	uint32_t key = timeline_key(timeline, key_name);
	uint32_t value_key = value_name ? timeline_key(timeline, value_name) : 0;

	for (size_t i = 0; i < events->count; i++) {
		const struct timeline_event *event = events->items[i];
		struct entry entry = { .position = i, .ts_ns = event->ts_ns };

		if (!timeline_int_arg(timeline, event, key, &entry.key) ||
		    (value_name && !timeline_int_arg(timeline, event, value_key, &entry.value)))
			totals->n_without_args += foreign_covers(totals->foreign, event->ts_ns);
		else if (ARRAY_APPEND(out, entry) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int
collect_all(struct totals *totals)
{
	if (collect(totals, SCENIC_RENDER_START, ARG_FRAME_NUMBER, ARG_EXPECTED_TIME,
		    &totals->renders) < 0 ||
	    collect(totals, SCENIC_PRESENTED, ARG_FRAME_NUMBER, ARG_PRESENTATION_TIME,
		    &totals->presented) < 0 ||
	    collect(totals, SCENIC_DROPPED, ARG_FRAME_NUMBER, NULL, &totals->dropped) < 0 ||
	    collect(totals, SCENIC_DISPLAY_VSYNC, ARG_VSYNC_TIME, NULL, &totals->vsyncs) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < totals->vsyncs.count; i++) {
		/* Vsyncs are counted by position, so those that were left out take none. */
		totals->vsyncs.items[i].position = i;
		if (ARRAY_APPEND(&totals->vsyncs_by_timestamp, totals->vsyncs.items[i]) < 0)
			return -ENOMEM;
	}
	ARRAY_SORT(&totals->presented, by_key_and_position);
	ARRAY_SORT(&totals->dropped, by_key_and_position);
	ARRAY_SORT(&totals->vsyncs_by_timestamp, by_key_and_position);
	return 0;
}

/* The vsyncs that passed between a render's start and the one that showed `shown`. */
static size_t
count_misses(const struct totals *totals, const struct entry *render, const struct entry *shown)
{
	const struct entry *vsync;
	size_t first;

	/* The difference of any two int64_t fits unsigned. */
	if (shown->value <= render->value ||
	    (uint64_t)shown->value - (uint64_t)render->value <= LATE_MARGIN_NS)
		return 0;
	first = ARRAY_COUNT_BEFORE(&totals->vsyncs, entry, entry->ts_ns < render->ts_ns);
	vsync = find_from(&totals->vsyncs_by_timestamp, shown->value, first);
	return vsync && vsync->key == shown->value ? vsync->position - first : 0;
}

static bool
add_misses(const struct totals *totals, bool *is_late)
{
	struct metric_set *set = &totals->foreign->report->set;
	uint64_t n_mispredicted = 0, n_delayed = 0;
	bool has_render = false;

	if (totals->presented.count == 0 || totals->vsyncs.count == 0)
		return false;
	ARRAY_FOR_EACH (render, &totals->renders) {
		const struct entry *shown = find_from(&totals->presented, render->key, 0);
		const struct entry *dropped = find_from(&totals->dropped, render->key, 0);
		size_t n_misses = shown ? count_misses(totals, render, shown) : 0;

		if (n_misses > 0 && shown->key == render->key)
			is_late[shown->position] = true;
		if (!foreign_covers(totals->foreign, render->ts_ns))
			continue;
		has_render = true;
		n_mispredicted += n_misses;
		if (!dropped || dropped->key != render->key)
			n_delayed += n_misses;
	}
	if (has_render) {
		metric_add(set, "scenic_total_mispredicted_frames", METRIC_COUNT,
			   (double)n_mispredicted);
		metric_add(set, "scenic_total_frames_delayed", METRIC_COUNT, (double)n_delayed);
	}
	return has_render;
}

/* A role's events in the window. */
struct stretch {
	size_t count;
	int64_t first_ns, last_ns;
};

static struct stretch
stretch_of(const struct foreign *foreign, enum foreign_role role)
{
	struct stretch stretch = { .first_ns = TIMELINE_MAX_NS, .last_ns = -TIMELINE_MAX_NS };

	ARRAY_FOR_EACH (event, &foreign->events[role]) {
		if (!foreign_covers(foreign, (*event)->ts_ns))
			continue;
		if (stretch.count++ == 0)
			stretch.first_ns = (*event)->ts_ns;
		stretch.last_ns = (*event)->ts_ns;
	}
	return stretch;
}

static size_t
count_between(const event_list *events, int64_t after_ns, int64_t until_ns)
{
	if (until_ns <= after_ns)
		return 0;
	return events_from(events, until_ns + 1) - events_from(events, after_ns + 1);
}

/* The period starts and ends with a frame, so no vsync is parted from the frame that it shows. */
static void
add_empty_vsyncs(const struct foreign *foreign, int64_t last_frame_ns)
{
	const event_list *events = foreign->events;
	int64_t after_ns = stretch_of(foreign, SCENIC_RENDER_START).first_ns;
	size_t n_vsyncs = count_between(&events[SCENIC_DISPLAY_VSYNC], after_ns, last_frame_ns);
	size_t n_frames = count_between(&events[SCENIC_PRESENTED], after_ns, last_frame_ns) +
			  count_between(&events[SCENIC_DROPPED], after_ns, last_frame_ns);

	if (n_vsyncs > 0 && n_frames > 0)
		metric_add(&foreign->report->set, "scenic_total_empty_vsync_intervals",
			   METRIC_COUNT, (double)(n_vsyncs - MIN(n_frames, n_vsyncs)));
}

int
scenic_measure_totals(const struct foreign *foreign, bool *is_late)
{
	CLEANUP(totals_deinit) struct totals totals = { .foreign = foreign };
	struct stretch presented = stretch_of(foreign, SCENIC_PRESENTED);
	struct stretch dropped = stretch_of(foreign, SCENIC_DROPPED);
	struct report *report = foreign->report;
	bool has_frames = presented.count + dropped.count > 0;

	if (has_frames) {
		metric_add(&report->set, "scenic_total_frames_drawn", METRIC_COUNT,
			   (double)presented.count);
		metric_add(&report->set, "scenic_total_frames_dropped", METRIC_COUNT,
			   (double)dropped.count);
		add_empty_vsyncs(foreign, MAX(presented.last_ns, dropped.last_ns));
	}
	if (collect_all(&totals) < 0)
		return -ENOMEM;
	if (!add_misses(&totals, is_late) && has_frames)
		report_note(report,
			    "no count of late frames, since that takes the events Render start, "
			    "FramePresented and Display::OnVsync, with their args");
	/* With no render to judge, no arg was needed. */
	if (foreign->events[SCENIC_RENDER_START].count > 0)
		report_note_count(report,
				  "events left out of the count of late frames, for lack of an arg",
				  totals.n_without_args);
	return 0;
}
