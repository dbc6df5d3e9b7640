#include "metrics/render_threads.h"

/* How many frames in progress may share each span, on average. It keeps the work linear. */
#define MAX_SHARERS 64

struct thread {
	struct id_entry entry;
	ARRAY_OF(uint32_t) spans; /* indexes of events */
	size_t cursor; /* after the last frame's spans, where the next one's tend to be */
	uint64_t n_visits;
};

struct name_total {
	bool is_used;
	int64_t cost_ns, length_ns, covered_until_ns;
};

int
render_threads_init(struct render_threads *threads, const struct labelled *trace)
{
	threads->trace = trace;
	threads->cut_key = timeline_key(trace->timeline, ARG_CUT);
	threads->totals = calloc(trace->timeline->labels.count + 1, sizeof(*threads->totals));
	return threads->totals ? 0 : -ENOMEM;
}

static void
release_thread(void *thread)
{
	free(((struct thread *)thread)->spans.items);
}

void
render_threads_deinit(struct render_threads *threads)
{
	id_map_clear(&threads->threads, release_thread);
	free(threads->totals);
	free(threads->names.items);
}

int
render_threads_add(struct render_threads *threads, uint32_t process, int64_t tid)
{
	uint64_t id = render_thread_id(process, tid);

	return id_map_find(threads->threads, id) ||
			       id_map_add(&threads->threads, id, sizeof(struct thread))
		       ? 0
		       : -ENOMEM;
}

int
render_threads_index(struct render_threads *threads)
{
	const struct timeline *timeline = threads->trace->timeline;
	autofree struct thread **by_track = NULL;

	if (!threads->threads)
		return 0;
	by_track = calloc(timeline->tracks.count, sizeof(struct thread *));
	if (!by_track)
		return -ENOMEM;
	ARRAY_FOR_EACH (track, &timeline->tracks)
		if (track->model.kind == TRACE_TRACK_THREAD)
			by_track[track - timeline->tracks.items] =
				id_map_find(threads->threads,
					    render_thread_id(track->process, track->model.tid));
	for (uint32_t i = 0; i < timeline->events.count; i++) {
		const struct timeline_event *event = &timeline->events.items[i];
		struct thread *thread = by_track[event->track];

		/* A driver call's length is mostly a wait, and no CPU time. */
		if (thread && event->kind == TIMELINE_SPAN &&
		    role_of(threads->trace, event) != ROLE_DRIVER_CALL &&
		    !has_flag(timeline, event, threads->cut_key) &&
		    ARRAY_APPEND(&thread->spans, i) < 0)
			return -ENOMEM;
	}
	return 0;
}

static size_t
first_span_from(const struct thread *thread, const struct timeline_event *events, int64_t from_ns)
{
	const uint32_t *spans = thread->spans.items;

	for (size_t at = thread->cursor; at < MIN(thread->cursor + 2, thread->spans.count); at++)
		if (at > 0 && events[spans[at - 1]].ts_ns < from_ns &&
		    events[spans[at]].ts_ns >= from_ns)
			return at;
	return ARRAY_COUNT_BEFORE(&thread->spans, index, events[*index].ts_ns < from_ns);
}

static int
add_to_total(struct render_threads *threads, const struct timeline_event *span, int64_t submit_ns)
{
	uint32_t name = name_of(threads->trace, span);
	struct name_total *total = &threads->totals[name];
	int64_t end_ns = span->ts_ns + span->duration_ns, cost_ns;

	if (!total->is_used) {
		if (ARRAY_APPEND(&threads->names, name) < 0)
			return -ENOMEM;
		*total = (struct name_total){ .is_used = true, .covered_until_ns = span->ts_ns };
	}
	/* A span inside one of its own name has been counted. */
	if (span->ts_ns < total->covered_until_ns)
		return 0;
	total->covered_until_ns = end_ns;
	if (!timeline_thread_time(threads->trace->timeline, span, &cost_ns)) {
		cost_ns = span->duration_ns;
		threads->has_used_lengths = true;
	}
	total->cost_ns += MIN(cost_ns, MIN(end_ns, submit_ns) - span->ts_ns);
	total->length_ns += MIN(end_ns, submit_ns) - span->ts_ns;
	return 0;
}

static int
feed_totals(struct render_threads *threads, uint64_t frame, struct frame_engine *engine)
{
	int r = 0;

	while (r == 0 && threads->names.count > 0) {
		uint32_t name = threads->names.items[--threads->names.count];
		struct name_total *total = &threads->totals[name];

		total->is_used = false;
		r = frame_engine_add(engine, &(struct frame_fact){ .type = FACT_CPU_PASS,
								   .frame = frame,
								   .name = name,
								   .cpu_ns = total->cost_ns,
								   .length_ns = total->length_ns });
	}
	return r;
}

static bool
starts_before(const struct timeline_event *span, int64_t submit_ns)
{
	return span->ts_ns < submit_ns - FRAME_CLOCK_ERROR_NS ||
	       span->ts_ns + span->duration_ns <= submit_ns;
}

int
render_threads_feed(struct render_threads *threads, const struct timeline_event *event, int64_t tid,
		    uint64_t frame, int64_t next_begin_ns, struct frame_engine *engine)
{
	const struct timeline *timeline = threads->trace->timeline;
	const struct timeline_event *events = timeline->events.items, *span = NULL;
	struct thread *thread =
		id_map_find(threads->threads,
			    render_thread_id(timeline->tracks.items[event->track].process, tid));
	int64_t submit_ns = event->ts_ns + event->duration_ns;
	size_t at;

	if (!thread)
		return 0;
	if (thread->n_visits > MAX_SHARERS * (uint64_t)thread->spans.count) {
		threads->n_crowded_frames++;
		return 0;
	}
	for (at = first_span_from(thread, events, event->ts_ns); at < thread->spans.count; at++) {
		span = &events[thread->spans.items[at]];
		if (!starts_before(span, submit_ns))
			break;
		thread->n_visits++;
		if (add_to_total(threads, span, submit_ns) < 0)
			return -ENOMEM;
	}
	thread->cursor = at;
	if (at < thread->spans.count && role_of(threads->trace, span) == ROLE_SWAP &&
	    span->ts_ns < MIN(next_begin_ns, submit_ns + FRAME_LATEST_SWAP_NS) &&
	    frame_engine_add(engine,
			     &(struct frame_fact){ .type = FACT_SWAP_END,
						   .frame = frame,
						   .at_ns = span->ts_ns + span->duration_ns }) < 0)
		return -ENOMEM;
	return feed_totals(threads, frame, engine);
}
