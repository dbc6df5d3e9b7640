#include <math.h>
#include <string.h>

#include "base/frame_events.h"
#include "trace/id_map.h"
#include "trace/merge_private.h"

bool
timeline_is_judders(const struct timeline *timeline)
{
	/* A stream that was cut short lacks the marks at its end, but seldom all of these. */
	ARRAY_FOR_EACH (label, &timeline->labels)
		if (strcmp(label->category, CATEGORY_JUDDER) == 0 ||
		    strcmp(label->category, CATEGORY_STATE) == 0 ||
		    (strcmp(label->category, CATEGORY_VBLANK) == 0 &&
		     strcmp(label->name, "vsync") == 0) ||
		    (strcmp(label->category, CATEGORY_FRAME) == 0 &&
		     timeline_key(timeline, "surface_id")))
			return true;
	return false;
}

static void
make_header(struct merge *merge)
{
	struct trace_header *header = &merge->header;

	*header = (struct trace_header){ .system_name = "",
					 .kernel_release = "",
					 .kernel_version = "",
					 .machine = "",
					 .is_from_json = true };
	ARRAY_FOR_EACH (source, &merge->sources) {
		const struct trace_header *own = &source->timeline->header;
		struct trace_header before = *header;

		if (!header->system_name[0] && own->system_name && own->system_name[0])
			*header = *own;
		header->is_from_json = before.is_from_json && own->is_from_json;
		for (size_t i = 0; i < ARRAY_SIZE(header->uuid); i++)
			header->uuid[i] = source == merge->sources.items
						  ? own->uuid[i]
						  : id_mix(before.uuid[i], own->uuid[i]);
	}
}

static int
add_items(struct merge *merge, uint32_t index)
{
	const struct merge_source *source = &merge->sources.items[index];
	const struct timeline *timeline = source->timeline;
	/* By track, and from its end: how long before the source's end the next sample comes. */
	autofree int64_t *next_ns = calloc(timeline->tracks.count + 1, sizeof(*next_ns));
	size_t first = merge->items.count;

	if (!next_ns || timeline->events.count > UINT32_MAX ||
	    ARRAY_RESERVE(&merge->items, first + timeline->events.count) < 0)
		return -ENOMEM;
	merge->items.count += timeline->events.count;
	for (uint32_t i = (uint32_t)timeline->events.count; i-- > 0;) {
		const struct timeline_event *event = &timeline->events.items[i];
		struct merge_item item = { .ts_ns = event->ts_ns + source->shift_ns,
					   .end_ns = INT64_MAX,
					   .begin = { index, i },
					   .end = { index, i },
					   .track = source->track_map[event->track] };

		if (event->kind == TIMELINE_COUNTER) {
			item.end_ns = timeline->end_ns + source->shift_ns - next_ns[event->track];
			next_ns[event->track] = timeline->end_ns - event->ts_ns;
		} else if (event->kind != TIMELINE_OPEN_SPAN) {
			item.end_ns = item.ts_ns + event->duration_ns;
		}
		merge->items.items[first + i] = item;
	}
	return 0;
}

static int
by_time(const void *left, const void *right)
{
	const struct merge_item *a = left, *b = right;

	if (a->ts_ns != b->ts_ns)
		return COMPARE(a->ts_ns, b->ts_ns);
	if (a->begin.source != b->begin.source)
		return COMPARE(a->begin.source, b->begin.source);
	return COMPARE(a->begin.event, b->begin.event);
}

static void
find_stranded_spans(struct merge *merge)
{
	ARRAY_FOR_EACH (item, &merge->items) {
		const struct merge_source *source = &merge->sources.items[item->end.source];
		int64_t end_ns = source->timeline->end_ns + source->shift_ns;

		item->is_stranded = item->end_ns == INT64_MAX &&
				    merge->tracks.items[item->track].seen_until_ns > end_ns;
	}
}

typedef ARRAY_OF(uint32_t) track_list;

/* `latest` has each track's last sample, as its index plus one. */
static int
add_gaps(struct merge *merge, track_list *sampled, size_t *latest, int64_t at_ns)
{
	while (sampled->count > 0) {
		uint32_t track = sampled->items[--sampled->count];
		struct merge_item gap = merge->items.items[latest[track] - 1];

		latest[track] = 0;
		gap.ts_ns = gap.end_ns = at_ns;
		gap.is_added_gap = true;
		if (isfinite(merge_event(merge, gap.begin)->value) &&
		    ARRAY_APPEND(&merge->items, gap) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* No level is known over a time that none of the sources covers. */
static int
end_levels_at_holes(struct merge *merge)
{
	autofree size_t *latest = calloc(merge->tracks.count + 1, sizeof(*latest));
	size_t count = merge->items.count;
	track_list sampled = { 0 };
	int64_t covered_ns = INT64_MIN;
	int r = latest ? 0 : -ENOMEM;

	for (size_t i = 0; r == 0 && i < count; i++) {
		struct merge_item item = merge->items.items[i];
		const struct merge_source *source = &merge->sources.items[item.begin.source];

		if (item.ts_ns > covered_ns + 1)
			r = add_gaps(merge, &sampled, latest, covered_ns + 1);
		covered_ns = MAX(covered_ns, source->timeline->end_ns + source->shift_ns);
		if (r < 0 || item.is_dropped ||
		    merge_event(merge, item.begin)->kind != TIMELINE_COUNTER)
			continue;
		if (!latest[item.track])
			r = ARRAY_APPEND(&sampled, item.track);
		latest[item.track] = i + 1;
	}
	free(sampled.items);
	if (merge->items.count > count)
		ARRAY_SORT(&merge->items, by_time);
	return r;
}

int
merge_run(struct merge *merge)
{
	int r;

	ARRAY_FOR_EACH (source, &merge->sources)
		source->is_judders = timeline_is_judders(source->timeline);
	make_header(merge);
	r = merge_place(merge);
	if (r == 0)
		r = merge_join_tracks(merge);
	for (uint32_t i = 0; r == 0 && i < merge->sources.count; i++)
		r = add_items(merge, i);
	if (r < 0 || merge->sources.count == 1)
		return r;
	ARRAY_SORT(&merge->items, by_time);
	r = merge_drop_duplicates(merge);
	if (r < 0)
		return r;
	find_stranded_spans(merge);
	return end_levels_at_holes(merge);
}

void
merge_deinit(struct merge *merge)
{
	ARRAY_FOR_EACH (source, &merge->sources) {
		timeline_free(source->timeline);
		free(source->track_map);
	}
	free(merge->sources.items);
	free(merge->clocks.items);
	free(merge->tracks.items);
	free(merge->items.items);
}
