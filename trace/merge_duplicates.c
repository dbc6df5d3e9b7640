/*
 * Overlapping snapshots repeat events, though not always alike: a span may be open in one and have
 * lost its begin's args in the other, and a counter's last interval ends in a gap that the next
 * snapshot fills. Twins have one time, so each run of equal times is looked at alone.
 */
#include <math.h>

#include "base/frame_events.h"
#include "trace/id_map.h"
#include "trace/merge_private.h"
#include "trace/timeline_details.h"

/* How many spans of one name, track and start an unfinished one is compared with. */
#define MAX_CANDIDATES 64

/* From best to worst. */
enum ending {
	ENDING_TRUE,
	ENDING_CUT,
	ENDING_OPEN,
};

struct twin {
	uint64_t key; /* of all that twins share */
	enum ending ending;
	int64_t end_ns; /* spans */
	uint32_t source;
	struct merge_item *item;
	unsigned taken; /* a bit for each ending */
};

struct search {
	struct merge *merge;
	ARRAY_OF(struct twin) twins;
	struct timeline_details details;
	int64_t *covered_until_ns; /* by counter track: how long some source knows a value */
};

static uint64_t
mix_double(uint64_t key, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return id_mix(key, bits);
}

/* Not by type: an unsigned integer comes back from JSON as a signed one. */
static uint64_t
mix_arg(uint64_t key, const struct trace_arg *arg)
{
	key = id_mix_text(key, arg->key);
	if (arg->type == TRACE_ARG_STRING)
		return id_mix_text(key, arg->string_value);
	return id_mix(key, arg->type == TRACE_ARG_BOOL ? arg->bool_value : arg->uint_value);
}

static bool
has_arg(const struct merge *merge, struct merge_ref ref, const char *name)
{
	const struct timeline *timeline = merge_timeline(merge, ref);
	struct trace_arg arg;

	return timeline_arg(timeline, merge_event(merge, ref), timeline_key(timeline, name), &arg);
}

static int
get_begin(struct search *search, struct merge_ref ref)
{
	return timeline_get_details(merge_timeline(search->merge, ref),
				    merge_event(search->merge, ref), TIMELINE_BEGIN,
				    &search->details);
}

static int
add_twin(struct search *search, struct merge_item *item)
{
	const struct merge *merge = search->merge;
	const struct timeline_event *event = merge_event(merge, item->begin);
	const struct timeline_label *label =
		&merge_timeline(merge, item->begin)->labels.items[event->label];
	struct twin twin = { .source = item->begin.source, .item = item };

	twin.key = id_mix_text(merge->tracks.items[item->track].family, label->category);
	twin.key = id_mix_text(twin.key, label->name);
	if (event->kind == TIMELINE_COUNTER) {
		twin.key = mix_double(twin.key, isnan(event->value) ? INFINITY : event->value);
	} else if (event->kind == TIMELINE_INSTANT) {
		if (get_begin(search, item->begin) < 0)
			return -ENOMEM;
		twin.key = id_mix(twin.key, TIMELINE_INSTANT);
		ARRAY_FOR_EACH (arg, &search->details.args)
			twin.key = mix_arg(twin.key, arg);
	} else {
		twin.end_ns = item->end_ns;
		if (event->kind == TIMELINE_OPEN_SPAN)
			twin.ending = ENDING_OPEN;
		else if (has_arg(merge, item->begin, ARG_CUT))
			twin.ending = ENDING_CUT;
	}
	return ARRAY_APPEND(&search->twins, twin);
}

static int
compare_content(const struct twin *a, const struct twin *b)
{
	if (a->key != b->key)
		return COMPARE(a->key, b->key);
	return a->ending != b->ending ? COMPARE(a->ending, b->ending)
				      : COMPARE(b->end_ns, a->end_ns);
}

static int
by_content_and_place(const void *left, const void *right)
{
	const struct twin *a = left, *b = right;
	int order = compare_content(a, b);

	return order ? order : COMPARE(a->item, b->item);
}

/* More for a begin that says more. Negative on failure. */
static int64_t
rate_begin(struct search *search, struct merge_ref ref)
{
	if (has_arg(search->merge, ref, ARG_RESTORED))
		return 0;
	if (get_begin(search, ref) < 0)
		return -ENOMEM;
	return 1 + (int64_t)(search->details.args.count + search->details.flows.count) +
	       search->details.has_thread_time;
}

static int64_t
source_end_ns(const struct merge *merge, struct merge_ref ref)
{
	return merge_timeline(merge, ref)->end_ns + merge->sources.items[ref.source].shift_ns;
}

/* Makes one event of two, in the place of the earlier. The end of `kept` is no worse. */
static int
fold(struct search *search, struct twin *kept, const struct twin *other)
{
	struct merge_item both = *kept->item;
	int64_t kept_rating = rate_begin(search, both.begin);
	int64_t other_rating = rate_begin(search, other->item->begin);

	if (kept_rating < 0 || other_rating < 0)
		return -ENOMEM;
	if (other_rating > kept_rating)
		both.begin = other->item->begin;
	if (compare_content(kept, other) == 0) {
		both.end_ns = MAX(both.end_ns, other->item->end_ns);
		/* An open span is known to last as long as the later source. */
		if (kept->ending == ENDING_OPEN && source_end_ns(search->merge, other->item->end) >
							   source_end_ns(search->merge, both.end))
			both.end = other->item->end;
	}
	kept->item->is_dropped = other->item->is_dropped = true;
	kept->item = MIN(kept->item, other->item);
	both.track = kept->item->track;
	*kept->item = both;
	search->merge->n_duplicates++;
	return 0;
}

/* A source may have equal events too: its nth is the twin of another's nth. */
static int
fold_equal(struct search *search)
{
	struct twin *twins = search->twins.items;
	size_t n_kept = 0, first = 0, nth = 0;
	uint32_t source = 0;

	for (size_t i = 0; i < search->twins.count; i++, nth++) {
		struct twin twin = twins[i];

		if (n_kept == 0 || compare_content(&twins[first], &twin) != 0) {
			first = n_kept;
			nth = 0;
		} else if (twin.source != source) {
			nth = 0;
		}
		source = twin.source;
		if (first + nth == n_kept)
			twins[n_kept++] = twin;
		else if (fold(search, &twins[first + nth], &twin) < 0)
			return -ENOMEM;
	}
	search->twins.count = n_kept;
	return 0;
}

static int
fold_unfinished(struct search *search)
{
	struct twin *twins = search->twins.items;

	for (size_t i = 0, first = 0; i < search->twins.count; i++) {
		if (twins[i].key != twins[first].key)
			first = i;
		if (twins[i].ending == ENDING_TRUE)
			continue;
		for (size_t j = first; j < MIN(i, first + MAX_CANDIDATES); j++) {
			if (twins[j].source == twins[i].source || !twins[j].item ||
			    twins[j].taken & 1U << twins[i].ending)
				continue;
			if (fold(search, &twins[j], &twins[i]) < 0)
				return -ENOMEM;
			twins[j].taken |= 1U << twins[i].ending;
			twins[i].item = NULL;
			break;
		}
	}
	return 0;
}

static int
fold_run(struct search *search, struct merge_item *items, size_t count)
{
	if (items[0].begin.source == items[count - 1].begin.source)
		return 0;
	search->twins.count = 0;
	for (size_t i = 0; i < count; i++)
		if (add_twin(search, &items[i]) < 0)
			return -ENOMEM;
	ARRAY_SORT(&search->twins, by_content_and_place);
	return fold_equal(search) < 0 ? -ENOMEM : fold_unfinished(search);
}

static void
drop_filled_gaps(struct search *search, struct merge_item *items, size_t count)
{
	for (int is_gap = 0; is_gap <= 1; is_gap++) {
		for (struct merge_item *item = items; item < items + count; item++) {
			const struct timeline_event *event =
				merge_event(search->merge, item->begin);
			int64_t *covered_ns = &search->covered_until_ns[item->track];

			if (event->kind != TIMELINE_COUNTER || (bool)isnan(event->value) != is_gap)
				continue;
			if (is_gap)
				item->is_dropped |= *covered_ns > item->ts_ns;
			else
				*covered_ns = MAX(*covered_ns, item->end_ns);
		}
	}
}

int
merge_drop_duplicates(struct merge *merge)
{
	autofree int64_t *covered_until_ns = calloc(merge->tracks.count + 1, sizeof(int64_t));
	struct search search = { .merge = merge, .covered_until_ns = covered_until_ns };
	struct merge_item *items = merge->items.items;
	size_t n_kept = 0;
	int r = covered_until_ns ? 0 : -ENOMEM;

	for (size_t first = 0, end = 0; r == 0 && first < merge->items.count; first = end) {
		while (end < merge->items.count && items[end].ts_ns == items[first].ts_ns)
			end++;
		r = fold_run(&search, items + first, end - first);
		drop_filled_gaps(&search, items + first, end - first);
		for (size_t i = first; i < end; i++)
			if (!items[i].is_dropped)
				items[n_kept++] = items[i];
	}
	merge->items.count = n_kept;
	free(search.twins.items);
	timeline_details_deinit(&search.details);
	return r;
}
