/* The sink, which gathers each round's timeline. */
#include <string.h>
#include <utlist.h>

#include "metrics/annotator/parts.h"
#include "metrics/measure.h"

static struct annotator *
annotator_of(struct trace_sink *sink)
{
	return CONTAINER_OF(sink, struct annotator, sink);
}

static void
ignore_note(void *context, const char *text)
{
}

static void
drop_timeline(struct annotator *annotator)
{
	if (annotator->gatherer)
		annotator->gatherer->free(annotator->gatherer);
	annotator->gatherer = NULL;
	timeline_builder_free(STEAL(annotator->builder));
}

static int
start_round(struct annotator *annotator)
{
	int r = timeline_builder_new(annotator->arg_names,
				     (struct trace_notes){ .add = ignore_note },
				     &annotator->builder);

	annotator->round++;
	annotator->n_gathered = 0;
	return r < 0 ? r : timeline_sink_new(annotator->builder, &annotator->gatherer);
}

static void
round_deinit(struct round *round)
{
	surface_index_deinit(&round->index);
	machine_deinit(&round->machine);
	labelled_deinit(&round->trace);
	timeline_free(round->timeline);
	free(round->tracks);
}

static void
release_track(void *entry)
{
	struct known_track *track = entry;

	free((char *)track->model.name);
	free((char *)track->model.unit);
}

static void
forget_if_unneeded(struct annotator *annotator, struct known_track *track)
{
	if (!track->is_retired || track->round == annotator->round)
		return;
	if (track->is_muted)
		LL_DELETE2(track->parent->next_muted, track, next_muted);
	annotator->last_track = NULL;
	HASH_DELETE(hh, annotator->tracks, &track->entry);
	release_track(track);
	free(track);
}

static int
end_round(struct annotator *annotator, bool is_last)
{
	CLEANUP(round_deinit) struct round round = { .annotator = annotator, .is_last = is_last };
	int r = timeline_builder_finish(annotator->builder, &round.timeline);

	drop_timeline(annotator);
	round.tracks = annotator->gathered_tracks.items;
	memset(&annotator->gathered_tracks, 0, sizeof(annotator->gathered_tracks));
	if (r < 0 || labelled_init(&round.trace, round.timeline) < 0 ||
	    machine_init(&round.machine, &round.trace) < 0 ||
	    surface_index_init(&round.index, &round.trace, &round.machine) < 0)
		return -ENOMEM;
	if (!is_last && annotator->foresee)
		annotator->foresee(annotator->foresee_context, round.machine.surroundings);
	r = verdicts_write(&round);
	if (r < 0 || is_last)
		return r;
	if (start_round(annotator) < 0 || carry_over(&round) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < round.timeline->tracks.count; i++)
		forget_if_unneeded(annotator, round.tracks[i]);
	annotator->n_carried = annotator->n_gathered;
	annotator->n_gathered = 0;
	return 0;
}

int
annotator_end_chunk(struct trace_sink *sink, size_t round_events)
{
	struct annotator *annotator = annotator_of(sink);

	annotator->has_chunk_time = false;
	return annotator->n_gathered < MAX(round_events, 2 * annotator->n_carried)
		       ? 0
		       : end_round(annotator, false);
}

void
annotator_foresee(struct trace_sink *sink,
		  void (*add)(void *context, struct surroundings *surroundings), void *context)
{
	annotator_of(sink)->foresee = add;
	annotator_of(sink)->foresee_context = context;
}

/* A round's timeline has only the tracks that it needs. */
static NOINLINE int
gather_track(struct annotator *annotator, struct known_track *track)
{
	while (track->round != annotator->round) {
		struct known_track *top = track;

		while (top->parent && top->parent->round != annotator->round)
			top = top->parent;
		top->round = annotator->round;
		top->n_events = 0;
		if (ARRAY_APPEND(&annotator->gathered_tracks, top) < 0 ||
		    annotator->gatherer->track(annotator->gatherer, &top->model) < 0)
			return -ENOMEM;
	}
	return 0;
}

int
annotator_gather(struct annotator *annotator, struct known_track *track,
		 const struct trace_event *event)
{
	if (UNLIKELY(track->round != annotator->round) && gather_track(annotator, track) < 0)
		return -ENOMEM;
	track->n_events++;
	annotator->n_gathered++;
	return annotator->gatherer->event(annotator->gatherer, event);
}

static bool
is_in_family(const char *category, const char *family)
{
	size_t length = strlen(family);

	return category[0] == family[0] && strncmp(category, family, length) == 0 &&
	       (category[length] == '\0' || category[length] == '.');
}

static void
unmute_drawer(struct known_track *process, const struct trace_event *frame)
{
	for (size_t i = 0; i < frame->n_args; i++) {
		struct known_track **link = &process->next_muted;

		if (strcmp(frame->args[i].key, "tid") != 0)
			continue;
		while (*link && (*link)->model.tid != frame->args[i].int_value)
			link = &(*link)->next_muted;
		if (*link) {
			(*link)->is_muted = false;
			*link = (*link)->next_muted;
		}
	}
}

/* An app's own instants and counters have no bearing on a verdict. */
static bool
is_wanted(struct known_track *track, const struct trace_event *event)
{
	if (event->type == TRACE_COUNTER)
		return !track->parent || is_in_family(event->category, "gpu");
	if (event->type == TRACE_INSTANT)
		return !track->parent || is_in_family(event->category, CATEGORY_FRAME) ||
		       is_in_family(event->category, CATEGORY_JUDDER);
	if (track->model.kind == TRACE_TRACK_THREAD) {
		/* A swap can come before its frame does. */
		if (track->is_muted && is_in_family(event->category, CATEGORY_FRAME)) {
			LL_DELETE2(track->parent->next_muted, track, next_muted);
			track->is_muted = false;
		}
		return !track->is_muted;
	}
	if (track->parent && track->parent->model.kind == TRACE_TRACK_PROCESS &&
	    track->parent->next_muted && strcmp(event->category, CATEGORY_FRAME) == 0)
		unmute_drawer(track->parent, event);
	return true;
}

static int
take_event(struct trace_sink *sink, const struct trace_event *event)
{
	struct annotator *annotator = annotator_of(sink);
	struct known_track *track = annotator->last_track;
	int r = annotator->next->event(annotator->next, event);

	if (UNLIKELY(!track || track->entry.id != event->track_id))
		track = annotator->last_track = id_map_find(annotator->tracks, event->track_id);
	if (r < 0 || !track)
		return r < 0 ? r : -EINVAL;
	/* An app gives the times of its GPU work and its frames' fates itself, right or wrong. */
	if (UNLIKELY(!annotator->has_chunk_time) && !event->is_whole &&
	    (event->type != TRACE_INSTANT || !is_in_family(event->category, CATEGORY_FRAME))) {
		annotator->now_ns = (int64_t)MIN(event->ts_ns, (uint64_t)TIMELINE_MAX_NS);
		annotator->has_chunk_time = true;
	}
	return is_wanted(track, event) ? annotator_gather(annotator, track, event) : 0;
}

static int
take_track(struct trace_sink *sink, const struct trace_track *model)
{
	struct annotator *annotator = annotator_of(sink);
	struct known_track *track = id_map_find(annotator->tracks, model->id);
	struct known_track *parent = id_map_find(annotator->tracks, model->parent_id);
	int r = annotator->next->track(annotator->next, model);

	if (r < 0)
		return r;
	if (!track) {
		track = id_map_add(&annotator->tracks, model->id, sizeof(*track));
		if (!track)
			return -ENOMEM;
		track->parent = parent;
	}
	release_track(track);
	track->model = *model;
	track->model.name = strdup(model->name);
	track->model.unit = strdup(model->unit ?: "");
	if (!track->model.name || !track->model.unit)
		return -ENOMEM;
	return track->round == annotator->round
		       ? annotator->gatherer->track(annotator->gatherer, model)
		       : 0;
}

static void
retire_track(struct trace_sink *sink, uint64_t id)
{
	struct known_track *track = id_map_find(annotator_of(sink)->tracks, id);

	if (track) {
		track->is_retired = true;
		forget_if_unneeded(annotator_of(sink), track);
	}
}

static int
take_header(struct trace_sink *sink, const struct trace_header *header)
{
	struct trace_sink *next = annotator_of(sink)->next;

	return next->header(next, header);
}

static int
take_clocks(struct trace_sink *sink, const struct trace_clocks *clocks)
{
	struct trace_sink *next = annotator_of(sink)->next;

	return next->clocks(next, clocks);
}

static int
flush(struct trace_sink *sink)
{
	struct trace_sink *next = annotator_of(sink)->next;

	return next->flush(next);
}

static int
finish(struct trace_sink *sink)
{
	struct annotator *annotator = annotator_of(sink);
	int r = end_round(annotator, true);

	return r < 0 ? r : annotator->next->finish(annotator->next);
}

static void
annotator_free(struct trace_sink *sink)
{
	struct annotator *annotator = annotator_of(sink);

	annotator->next->free(annotator->next);
	drop_timeline(annotator);
	id_map_clear(&annotator->tracks, release_track);
	id_map_clear(&annotator->surfaces, NULL);
	id_map_clear(&annotator->pids, NULL);
	free(annotator->gathered_tracks.items);
	free(annotator->arg_names);
	free(annotator);
}

int
annotator_new(struct trace_sink *next, const char *continuous, struct trace_sink **out)
{
	struct annotator *annotator = malloc(sizeof(*annotator));

	if (!annotator) {
		next->free(next);
		return -ENOMEM;
	}
	*annotator = (struct annotator){ .sink = { .header = take_header,
						   .clocks = take_clocks,
						   .track = take_track,
						   .event = take_event,
						   .retire_track = retire_track,
						   .flush = flush,
						   .finish = finish,
						   .free = annotator_free },
					 .next = next,
					 .continuous = continuous,
					 .arg_names = measure_arg_names() };
	if (!annotator->arg_names || start_round(annotator) < 0) {
		annotator_free(&annotator->sink);
		return -ENOMEM;
	}
	*out = &annotator->sink;
	return 0;
}
