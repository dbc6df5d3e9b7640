#include "metrics/surface_index.h"

static bool
is_about_frame(enum role role, const struct timeline_event *event)
{
	if (role == ROLE_FRAME || role == ROLE_GPU_WORK)
		return event->kind == TIMELINE_SPAN ||
		       event->kind == (role == ROLE_FRAME ? TIMELINE_OPEN_SPAN : TIMELINE_INSTANT);
	return role >= ROLE_LATCHED && role <= ROLE_DROPPED && event->kind == TIMELINE_INSTANT;
}

static struct indexed_surface *
find_surface(struct surface_index *index, const struct surface_key *key, int32_t pid, int64_t ts_ns)
{
	struct indexed_surface *surface = index->last;

	if (surface && memcmp(&surface->key, key, sizeof(*key)) == 0)
		return surface;
	HASH_FIND(hh, index->surfaces, key, sizeof(*key), surface);
	if (surface)
		return index->last = surface;
	surface = calloc(1, sizeof(*surface));
	if (!surface)
		return NULL;
	memcpy(&surface->key, key, sizeof(*key));
	surface->pid = pid;
	surface->first_ns = surface->last_submit_ns = ts_ns;
	HASH_ADD(hh, index->surfaces, key, sizeof(*key), surface);
	if (surface->hh.tbl)
		return index->last = surface;
	free(surface);
	return NULL;
}

static int
note_frame(struct surface_index *index, struct indexed_surface *surface,
	   const struct timeline_event *event)
{
	const struct timeline *timeline = index->trace->timeline;
	int64_t tid;

	surface->last_submit_ns = MAX(surface->last_submit_ns, event->ts_ns + event->duration_ns);
	surface->open_frame = event->kind == TIMELINE_OPEN_SPAN ? event : NULL;
	if (!surface->open_frame && !has_flag(timeline, event, index->keys.cut))
		surface->last_closed_frame = event;
	if (!timeline_int_arg(timeline, event, index->keys.tid, &tid))
		return 0;
	return render_threads_add(&index->threads, (uint32_t)surface->key.process, tid);
}

static int
add_event(struct surface_index *index, const struct timeline_event *event, enum role role)
{
	const struct timeline *timeline = index->trace->timeline;
	const struct timeline_track *track = &timeline->tracks.items[event->track];
	struct indexed_surface *surface;
	struct frame_event entry = { .index = (uint32_t)(event - timeline->events.items) };
	struct surface_key key;
	int64_t number;

	memset(&key, 0, sizeof(key));
	key.process = track->process;
	key.name = timeline_string_arg(timeline, event, index->keys.surface);
	if (!key.name || !timeline_int_arg(timeline, event, index->keys.surface_id, &key.id) ||
	    !timeline_int_arg(timeline, event, index->keys.frame, &number) || number < 1) {
		index->n_without_args++;
		return 0;
	}
	surface = find_surface(index, &key, track->model.pid, event->ts_ns);
	if (!surface)
		return -ENOMEM;
	if (has_flag(timeline, event, index->keys.too_late)) {
		index->n_too_late++;
		surface->has_ignored_events = true;
		/* For a frame it is the submit that was late, and the begin stands. */
		if (role != ROLE_FRAME)
			return 0;
	}
	entry.frame = (uint64_t)number;
	if (ARRAY_APPEND(&surface->events, entry) < 0)
		return -ENOMEM;
	surface->newest = MAX(surface->newest, entry.frame);
	surface->needs_sorting |= surface->newest - entry.frame >= FRAME_WINDOW;
	surface->is_presented |= role == ROLE_PRESENTED;
	return role == ROLE_FRAME ? note_frame(index, surface, event) : 0;
}

struct namesake {
	struct id_entry entry;
	struct indexed_surface *latest;
};

static bool
replaces(const struct indexed_surface *later, const struct indexed_surface *earlier)
{
	return later->key.name == earlier->key.name && later->key.process == earlier->key.process &&
	       later->is_presented == earlier->is_presented &&
	       later->first_ns >= earlier->last_submit_ns;
}

static int
link_successors(struct surface_index *index)
{
	struct id_entry *namesakes = NULL;
	struct indexed_surface *surface;

	for (surface = index->surfaces; surface; surface = surface->hh.next) {
		uint64_t id = id_mix(surface->key.process, (uintptr_t)surface->key.name);
		struct namesake *found =
			id_map_find(namesakes, id) ?: id_map_add(&namesakes, id, sizeof(*found));

		if (!found)
			break;
		if (found->latest && replaces(surface, found->latest)) {
			found->latest->successor = surface;
			surface->is_successor = true;
		}
		found->latest = surface;
	}
	id_map_clear(&namesakes, NULL);
	return surface ? -ENOMEM : 0;
}

int
surface_index_init(struct surface_index *index, const struct labelled *trace,
		   const struct machine *machine)
{
	const struct timeline *timeline = trace->timeline;
	int r = render_threads_init(&index->threads, trace);

	index->trace = trace;
	index->machine = machine;
	index->keys.surface = timeline_key(timeline, "surface");
	index->keys.surface_id = timeline_key(timeline, "surface_id");
	index->keys.frame = timeline_key(timeline, "frame");
	index->keys.tid = timeline_key(timeline, "tid");
	index->keys.output = timeline_key(timeline, "output");
	index->keys.target = timeline_key(timeline, "target_at_ns");
	index->keys.cpu = timeline_key(timeline, "cpu_ns");
	index->keys.cancelled = timeline_key(timeline, "cancelled");
	index->keys.cut = timeline_key(timeline, ARG_CUT);
	index->keys.refresh = timeline_key(timeline, "refresh_ns");
	index->keys.variable_refresh = timeline_key(timeline, "variable_refresh");
	index->keys.estimated = timeline_key(timeline, "estimated");
	index->keys.too_late = timeline_key(timeline, ARG_TOO_LATE);
	index->keys.lead = timeline_key(timeline, ARG_LEAD);
	index->keys.api = timeline_key(timeline, ARG_API);
	index->keys.gpu_source = timeline_key(timeline, ARG_GPU_SOURCE);
	index->keys.display_source = timeline_key(timeline, ARG_DISPLAY_SOURCE);
	index->keys.run_queue = timeline_key(timeline, ARG_RUN_QUEUE);
	index->keys.driver_wait = timeline_key(timeline, ARG_DRIVER_WAIT);
	index->keys.prior_cpu = timeline_key(timeline, ARG_PRIOR_CPU);
	index->keys.prior_run_queue = timeline_key(timeline, ARG_PRIOR_RUN_QUEUE);

	for (size_t i = 0; r == 0 && i < timeline->events.count; i++) {
		const struct timeline_event *event = &timeline->events.items[i];
		enum role role = role_of(trace, event);

		if (is_about_frame(role, event))
			r = add_event(index, event, role);
	}
	if (r == 0)
		r = link_successors(index);
	return r < 0 ? r : render_threads_index(&index->threads);
}

void
surface_index_deinit(struct surface_index *index)
{
	struct indexed_surface *surface = index->surfaces, *next;

	HASH_CLEAR(hh, index->surfaces);
	for (; surface; surface = next) {
		next = surface->hh.next;
		free(surface->events.items);
		free(surface);
	}
	render_threads_deinit(&index->threads);
}

struct frame_sources
surface_index_sources(const struct surface_index *index, const struct indexed_surface *surface)
{
	const struct timeline *timeline = index->trace->timeline;
	const struct timeline_event *event = surface->last_closed_frame;

	if (!event || !index->keys.api)
		return (struct frame_sources){ .api = API_UNKNOWN };
	return frame_sources_from_ids(
		timeline_string_arg(timeline, event, index->keys.api),
		timeline_string_arg(timeline, event, index->keys.gpu_source),
		timeline_string_arg(timeline, event, index->keys.display_source));
}

static int64_t
next_begin(const struct surface_index *index, const struct indexed_surface *surface,
	   const struct frame_event *entry)
{
	while (++entry < surface->events.items + surface->events.count) {
		const struct timeline_event *event =
			&index->trace->timeline->events.items[entry->index];

		if (role_of(index->trace, event) == ROLE_FRAME)
			return event->ts_ns;
	}
	return INT64_MAX;
}

static int
feed_thread_times(const struct surface_index *index, const struct timeline_event *event,
		  uint64_t frame, struct frame_engine *engine)
{
	const struct timeline *timeline = index->trace->timeline;
	struct frame_fact fact = {
		.type = FACT_THREAD_TIMES,
		.frame = frame,
		.thread_times = { amount_arg(timeline, event, index->keys.run_queue, UNKNOWN_NS),
				  amount_arg(timeline, event, index->keys.driver_wait, UNKNOWN_NS),
				  amount_arg(timeline, event, index->keys.prior_cpu, UNKNOWN_NS),
				  amount_arg(timeline, event, index->keys.prior_run_queue,
					     UNKNOWN_NS) },
	};

	return frame_engine_add(engine, &fact);
}

static int
feed_frame(struct surface_index *index, const struct indexed_surface *surface,
	   const struct frame_event *entry, struct frame_engine *engine)
{
	const struct timeline *timeline = index->trace->timeline;
	const struct timeline_event *event = &timeline->events.items[entry->index];
	struct frame_fact fact = { .type = FACT_BEGIN,
				   .frame = entry->frame,
				   .at_ns = event->ts_ns };
	int64_t tid;
	int r;

	fact.target_ns = amount_arg(timeline, event, index->keys.target, UNKNOWN_NS);
	if (index->keys.output)
		fact.name = machine_output_number(
			index->machine, timeline_string_arg(timeline, event, index->keys.output));
	r = frame_engine_add(engine, &fact);
	fact.type = FACT_LEAD;
	fact.lead_ns = amount_arg(timeline, event, index->keys.lead, UNKNOWN_NS);
	if (r == 0 && is_known(fact.lead_ns))
		r = frame_engine_add(engine, &fact);
	if (r == 0)
		r = feed_thread_times(index, event, entry->frame, engine);
	if (r < 0 || event->kind == TIMELINE_OPEN_SPAN ||
	    has_flag(timeline, event, index->keys.cut) ||
	    has_flag(timeline, event, index->keys.too_late))
		return r;
	fact.type = has_flag(timeline, event, index->keys.cancelled) ? FACT_CANCEL : FACT_SUBMIT;
	fact.at_ns += event->duration_ns;
	fact.cpu_ns = amount_arg(timeline, event, index->keys.cpu, UNKNOWN_NS);
	r = frame_engine_add(engine, &fact);
	if (r < 0 || fact.type == FACT_CANCEL ||
	    !timeline_int_arg(timeline, event, index->keys.tid, &tid))
		return r;
	return render_threads_feed(&index->threads, event, tid, entry->frame,
				   next_begin(index, surface, entry), engine);
}

static int
feed_event(struct surface_index *index, const struct indexed_surface *surface,
	   const struct frame_event *entry, struct frame_engine *engine)
{
	const struct timeline *timeline = index->trace->timeline;
	const struct timeline_event *event = &timeline->events.items[entry->index];
	struct frame_fact fact = { .frame = entry->frame, .at_ns = event->ts_ns };

	switch (role_of(index->trace, event)) {
	case ROLE_FRAME:
		return feed_frame(index, surface, entry, engine);
	case ROLE_LATCHED:
		fact.type = FACT_LATCHED;
		break;
	case ROLE_PRESENTED:
		fact.type = FACT_PRESENTED;
		fact.refresh_ns = amount_arg(timeline, event, index->keys.refresh, 0);
		fact.has_variable_refresh = has_flag(timeline, event, index->keys.variable_refresh);
		index->n_estimated += has_flag(timeline, event, index->keys.estimated);
		break;
	case ROLE_DROPPED:
		fact.type = FACT_DROPPED;
		break;
	default:
		fact.type = event->kind == TIMELINE_INSTANT ? FACT_GPU_FINISHED : FACT_GPU_INTERVAL;
		fact.end_ns = event->ts_ns + event->duration_ns;
		fact.name = name_of(index->trace, event);
	}
	return frame_engine_add(engine, &fact);
}

static int
by_frame(const void *a, const void *b)
{
	const struct frame_event *first = a, *second = b;

	return COMPARE(first->frame, second->frame) ?: COMPARE(first->index, second->index);
}

int
surface_index_feed(struct surface_index *index, struct indexed_surface *surface,
		   struct frame_engine *engine)
{
	/* An event's time is not when it was reported. The producer has marked what came too late.
	 */
	if (surface->needs_sorting)
		ARRAY_SORT(&surface->events, by_frame);
	ARRAY_FOR_EACH (entry, &surface->events)
		if (feed_event(index, surface, entry, engine) < 0)
			return -ENOMEM;
	return frame_engine_finish(engine);
}
