/*
 * Begins go out in the order of the items, which keeps ties. An end goes out when its track is
 * next needed, since a sink takes events in any order but for those of equal time.
 */
#include "trace/replay.h"

#include <math.h>
#include <string.h>

#include "base/frame_events.h"
#include "trace/id_map.h"
#include "trace/timeline_details.h"

/* Perfetto drops what nests deeper than 512. */
#define MAX_DEPTH 500

/* A lane for the spans that do not fit a track, one at a time. */
struct spare {
	uint64_t track_id;
	const struct merge_item *item;
};

struct track_state {
	ARRAY_OF(const struct merge_item *) open;
	ARRAY_OF(struct spare) spares; /* a heap, with the first to end on top */
};

struct replay {
	const struct merge *merge;
	struct trace_sink *sink;
	struct track_state *tracks;
	uint64_t n_tracks;
	struct timeline_details details;
};

static bool
is_time_arg(const struct merge_source *source, const char *key)
{
	static const char *const scenics[] = { "requested time", "presentation time",
					       "Expected presentation time", "Timestamp" };
	static const char suffix[] = "_at_ns";
	size_t length = strlen(key);

	for (size_t i = 0; source->timeline->header.is_from_json && i < ARRAY_SIZE(scenics); i++)
		if (strcmp(key, scenics[i]) == 0)
			return true;
	return length >= strlen(suffix) && strcmp(key + length - strlen(suffix), suffix) == 0;
}

static void
move_time_arg(const struct merge_source *source, struct trace_arg *arg)
{
	int64_t ns;

	if ((arg->type == TRACE_ARG_INT || (arg->type == TRACE_ARG_UINT && arg->int_value >= 0)) &&
	    is_time_arg(source, arg->key) &&
	    !__builtin_add_overflow(arg->int_value, source->shift_ns, &ns))
		*arg = TRACE_INT(arg->key, ns);
}

/*
 * Snapshots of one app give a flow one large id. Small ones are serial numbers, as in JSON, and
 * mean something else in each file.
 */
static uint64_t
scope_flow(const struct merge_source *source, size_t index, uint64_t id)
{
	size_t scope = id > UINT32_MAX ? source->flow_scope : index;

	return scope == 0 ? id : id_mix(id, scope);
}

static int
get_details(struct replay *replay, struct merge_ref ref, enum timeline_side side)
{
	const struct merge_source *source = &replay->merge->sources.items[ref.source];
	int r = timeline_get_details(source->timeline, merge_event(replay->merge, ref), side,
				     &replay->details);

	if (source->shift_ns != 0)
		ARRAY_FOR_EACH (arg, &replay->details.args)
			move_time_arg(source, arg);
	ARRAY_FOR_EACH (flow, &replay->details.flows)
		flow->id = scope_flow(source, ref.source, flow->id);
	return r;
}

static bool
is_thread(const struct replay *replay, uint64_t track_id)
{
	return track_id <= replay->merge->tracks.count &&
	       replay->merge->tracks.items[track_id - 1].model.kind == TRACE_TRACK_THREAD;
}

/* 1 if the item is GPU work of which a stage can say everything, else 0; or -ENOMEM. */
static ALWAYS_INLINE int
check_stage(struct replay *replay, const struct merge_item *item)
{
	const struct merge *merge = replay->merge;
	const struct timeline_event *own = merge_event(merge, item->begin);
	int64_t cpu_ns;

	if (merge->tracks.items[item->track].model.kind != TRACE_TRACK_LANE ||
	    own->kind == TIMELINE_INSTANT || item->end_ns == INT64_MAX ||
	    strcmp(merge_timeline(merge, item->begin)->labels.items[own->label].category,
		   CATEGORY_FRAME_GPU) != 0 ||
	    timeline_thread_time(merge_timeline(merge, item->end), merge_event(merge, item->end),
				 &cpu_ns))
		return 0;
	if (get_details(replay, item->end, TIMELINE_END) < 0)
		return -ENOMEM;
	return replay->details.args.count == 0;
}

static int
send_with_details(struct replay *replay, struct trace_event *event)
{
	event->args = replay->details.args.items;
	event->n_args = replay->details.args.count;
	event->flows = replay->details.flows.items;
	event->n_flows = replay->details.flows.count;
	return replay->sink->event(replay->sink, event);
}

static int
send_start(struct replay *replay, const struct merge_item *item, uint64_t track_id)
{
	const struct timeline_event *own = merge_event(replay->merge, item->begin);
	const struct timeline_label *label =
		&merge_timeline(replay->merge, item->begin)->labels.items[own->label];
	struct trace_event event = { .type = TRACE_BEGIN,
				     .ts_ns = (uint64_t)item->ts_ns,
				     .track_id = track_id,
				     .category = label->category,
				     .name = label->name };
	int is_stage = check_stage(replay, item);

	if (is_stage < 0 || get_details(replay, item->begin, TIMELINE_BEGIN) < 0)
		return -ENOMEM;
	if (is_stage) {
		event.is_whole = true;
		event.duration_ns = (uint64_t)(item->end_ns - item->ts_ns);
		event.gpu_queue = &replay->merge->tracks.items[item->track].model;
	} else if (own->kind == TIMELINE_COUNTER) {
		event.type = TRACE_COUNTER;
		event.is_gap = item->is_added_gap || !isfinite(own->value);
		event.value = event.is_gap ? 0 : own->value;
	} else if (own->kind == TIMELINE_INSTANT) {
		event.type = TRACE_INSTANT;
	} else if (is_thread(replay, track_id)) {
		event.has_thread_time = replay->details.has_thread_time;
		event.thread_time_ns = replay->details.thread_time_ns;
	}
	return send_with_details(replay, &event);
}

static int
send_end(struct replay *replay, const struct merge_item *item, uint64_t track_id)
{
	struct timeline_details *details = &replay->details;
	struct trace_event event = { .type = TRACE_END,
				     .ts_ns = (uint64_t)item->end_ns,
				     .track_id = track_id,
				     .category = "",
				     .name = "" };
	int64_t cpu_ns;
	bool has_cpu_time = timeline_thread_time(merge_timeline(replay->merge, item->end),
						 merge_event(replay->merge, item->end), &cpu_ns);
	int is_stage = check_stage(replay, item);

	if (item->end_ns == INT64_MAX || is_stage != 0)
		return MIN(is_stage, 0);
	if (has_cpu_time && is_thread(replay, track_id)) {
		if (get_details(replay, item->begin, TIMELINE_BEGIN) < 0)
			return -ENOMEM;
		event.has_thread_time = details->has_thread_time;
		event.thread_time_ns = details->thread_time_ns + (uint64_t)cpu_ns;
	}
	if (get_details(replay, item->end, TIMELINE_END) < 0)
		return -ENOMEM;
	if (!has_cpu_time && is_thread(replay, track_id)) {
		event.has_thread_time = details->has_thread_time;
		event.thread_time_ns = details->thread_time_ns;
	}
	if (has_cpu_time && !event.has_thread_time &&
	    ARRAY_APPEND(&details->args, TRACE_INT(TIMELINE_THREAD_TIME_ARG, cpu_ns)) < 0)
		return -ENOMEM;
	return send_with_details(replay, &event);
}

static int
end_spans(struct replay *replay, uint32_t track, int64_t until_ns)
{
	struct track_state *state = &replay->tracks[track];
	int r = 0;

	while (r == 0 && state->open.count > 0 &&
	       state->open.items[state->open.count - 1]->end_ns <= until_ns)
		r = send_end(replay, state->open.items[--state->open.count], track + 1);
	return r;
}

static int
declare_spare(struct replay *replay, const struct trace_track *crowded, uint64_t *out)
{
	struct trace_track lane = *crowded;
	char name[32];

	lane.id = *out = ++replay->n_tracks;
	lane.kind = TRACE_TRACK_LANE;
	lane.tid = 0;
	if (crowded->kind == TRACE_TRACK_PROCESS)
		lane.parent_id = crowded->id;
	if (crowded->kind == TRACE_TRACK_THREAD && !crowded->name[0]) {
		snprintf(name, sizeof(name), "thread %d", crowded->tid);
		lane.name = name;
	}
	return replay->sink->track(replay->sink, &lane);
}

/* Puts `spare` into a heap that has a hole at the top or at the end. */
static void
fill_heap(struct spare *heap, size_t count, size_t hole, struct spare spare)
{
	for (; hole > 0 && heap[(hole - 1) / 2].item->end_ns > spare.item->end_ns;
	     hole = (hole - 1) / 2)
		heap[hole] = heap[(hole - 1) / 2];
	for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
		if (child + 1 < count && heap[child + 1].item->end_ns < heap[child].item->end_ns)
			child++;
		if (heap[child].item->end_ns >= spare.item->end_ns)
			break;
		heap[hole] = heap[child];
	}
	heap[hole] = spare;
}

static int
begin_on_spare(struct replay *replay, const struct merge_item *item)
{
	struct track_state *state = &replay->tracks[item->track];
	struct spare spare = { .item = item };
	size_t hole = 0;
	int r;

	if (state->spares.count > 0 && state->spares.items[0].item->end_ns <= item->ts_ns) {
		spare.track_id = state->spares.items[0].track_id;
		r = send_end(replay, state->spares.items[0].item, spare.track_id);
	} else {
		hole = state->spares.count;
		if (ARRAY_APPEND(&state->spares, spare) < 0)
			return -ENOMEM;
		r = declare_spare(replay, &replay->merge->tracks.items[item->track].model,
				  &spare.track_id);
	}
	if (r < 0)
		return r;
	fill_heap(state->spares.items, state->spares.count, hole, spare);
	return send_start(replay, item, spare.track_id);
}

static int
send_item(struct replay *replay, const struct merge_item *item)
{
	unsigned kind = merge_event(replay->merge, item->begin)->kind;
	struct track_state *state = &replay->tracks[item->track];
	int r = end_spans(replay, item->track, item->ts_ns);
	size_t depth = state->open.count;

	if (r < 0)
		return r;
	if (kind == TIMELINE_SPAN || kind == TIMELINE_OPEN_SPAN) {
		/* A stranded span would seem to hold all that follows it. */
		if (item->is_stranded || depth == MAX_DEPTH ||
		    (depth > 0 && state->open.items[depth - 1]->end_ns < item->end_ns))
			return begin_on_spare(replay, item);
		if (ARRAY_APPEND(&state->open, item) < 0)
			return -ENOMEM;
	}
	return send_start(replay, item, item->track + 1);
}

static int
send_preamble(const struct merge *merge, struct trace_sink *sink)
{
	int r = sink->header(sink, &merge->header);

	if (r == 0 && merge->clocks.count == 0)
		r = sink->clocks(sink, &(struct trace_clocks){ 0 });
	for (size_t i = 0; r == 0 && i < merge->clocks.count; i++)
		r = sink->clocks(sink, &merge->clocks.items[i]);
	for (size_t i = 0; r == 0 && i < merge->tracks.count; i++)
		r = sink->track(sink, &merge->tracks.items[i].model);
	return r;
}

static int
finish_track(struct replay *replay, uint32_t track)
{
	const struct track_state *state = &replay->tracks[track];
	int r = end_spans(replay, track, INT64_MAX);

	for (size_t i = 0; r == 0 && i < state->spares.count; i++)
		r = send_end(replay, state->spares.items[i].item, state->spares.items[i].track_id);
	return r;
}

int
replay(const struct merge *merge, struct trace_sink *sink)
{
	autofree struct track_state *tracks = calloc(merge->tracks.count + 1, sizeof(*tracks));
	struct replay state = {
		.merge = merge, .sink = sink, .tracks = tracks, .n_tracks = merge->tracks.count
	};
	int r;

	if (!tracks)
		return -ENOMEM;
	r = send_preamble(merge, sink);
	for (size_t i = 0; r == 0 && i < merge->items.count; i++)
		r = send_item(&state, &merge->items.items[i]);
	for (uint32_t i = 0; i < merge->tracks.count; i++) {
		if (r == 0)
			r = finish_track(&state, i);
		free(tracks[i].open.items);
		free(tracks[i].spares.items);
	}
	timeline_details_deinit(&state.details);
	return r;
}
