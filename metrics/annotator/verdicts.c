/* Runs the frame engine over a round's timeline, and writes the verdicts that are settled. */
#include "metrics/annotator/parts.h"

/* Perfetto names a slice after its token, so that ends in the frame's number. */
#define TOKENS_PER_SURFACE UINT64_C(1000000000)
/* How many frames that were in time the next round sees again, to learn what is usual. */
#define HISTORY_FRAMES 64

struct known_pid {
	struct id_entry entry;
	uint64_t n_surfaces;
};

struct judging {
	struct recorded_owner recorded;
	struct trace_sink *sink;
	struct known_surface *known;
	struct judged_frame common;
	uint64_t first_unsettled;
	uint64_t history[HISTORY_FRAMES], n_drawn;
	int error;
};

static struct known_track *
process_of(const struct round *round, const struct indexed_surface *surface)
{
	return surface->key.process == TIMELINE_NO_TRACK ? NULL
							 : round->tracks[surface->key.process];
}

static uint64_t
surface_id(const struct round *round, const struct indexed_surface *surface)
{
	const struct known_track *process = process_of(round, surface);

	return id_mix_text(id_mix(process ? process->entry.id : 0, (uint64_t)surface->key.id),
			   surface->key.name);
}

struct known_surface *
verdicts_surface(const struct round *round, const struct indexed_surface *surface)
{
	return id_map_find(round->annotator->surfaces, surface_id(round, surface));
}

static struct known_surface *
add_surface(const struct round *round, const struct indexed_surface *surface)
{
	struct annotator *annotator = round->annotator;
	struct known_pid *pid =
		id_map_find(annotator->pids, (uint32_t)surface->pid)
			?: id_map_add(&annotator->pids, (uint32_t)surface->pid, sizeof(*pid));
	struct known_surface *known =
		pid ? id_map_add(&annotator->surfaces, surface_id(round, surface), sizeof(*known))
		    : NULL;

	if (known)
		known->first_token = pid->n_surfaces++ * TOKENS_PER_SURFACE;
	return known;
}

static enum frame_fault
fault_of(enum cause cause)
{
	if (cause == CAUSE_UNKNOWN)
		return FAULT_UNKNOWN;
	return cause == CAUSE_COMPOSITOR ? FAULT_COMPOSITOR : FAULT_APP;
}

static int
write_frame(struct judging *judging, const struct frame *frame, const struct evidence *evidence)
{
	struct judged_frame judged = judging->common;
	struct evidence_line line;

	judged.token += frame->number % TOKENS_PER_SURFACE;
	judged.is_estimate = frame->timing == TIMING_SUBMIT;
	slices_place(frame, &judging->known->overrun_end_ns, &judged);
	if (frame->outcome == FRAME_DRAWN)
		return judging->sink->frame(judging->sink, &judged);
	line = evidence_describe(evidence);
	judged.showing = frame->outcome == FRAME_DROPPED ? SHOWN_NEVER : SHOWN_LATE;
	judged.number = frame->number;
	judged.missed_refreshes = frame->missed_refreshes;
	judged.late_by_ns = (uint64_t)MAX(frame->late_by_ns, 0);
	judged.fault = fault_of(evidence->cause);
	judged.cause = cause_name(evidence->cause);
	judged.explanation = line.text;
	return judging->sink->frame(judging->sink, &judged);
}

static void
take_explained(struct frame_owner *owner, const struct frame *frame,
	       const struct evidence *evidence)
{
	struct judging *judging = CONTAINER_OF(owner, struct judging, recorded.owner);

	/* One that gave way was never due, and of one with no fate nothing can be said. */
	if (frame->number >= judging->first_unsettled || frame->outcome == FRAME_SUPERSEDED ||
	    frame->outcome == FRAME_UNKNOWN)
		return;
	if (frame->outcome == FRAME_DRAWN)
		judging->history[judging->n_drawn++ % HISTORY_FRAMES] = frame->number;
	if (frame->number >= judging->known->first_unwritten && judging->error == 0)
		judging->error = write_frame(judging, frame, evidence);
}

/* A report knows these of the whole trace, and a round of all the rounds so far. */
static void
recall(struct round *round, struct indexed_surface *surface, struct known_surface *known)
{
	surface->is_presented = known->is_presented |= surface->is_presented;
	surface->has_ignored_events = known->has_ignored_events |= surface->has_ignored_events;
}

static int
judge(struct round *round, struct indexed_surface *surface, struct judging *judging)
{
	CLEANUP(frame_engine_freep) struct frame_engine *engine = NULL;
	const struct known_track *process = process_of(round, surface);

	recorded_owner_init(&judging->recorded, &round->index, surface,
			    round->annotator->continuous);
	judging->recorded.owner.take_explained = take_explained;
	judging->common =
		(struct judged_frame){ .pid = surface->pid,
				       .token = judging->known->first_token,
				       .surface = surface->key.name,
				       .process_track_id = process ? process->entry.id : 0,
				       .lane_id = &judging->known->lane_id };
	engine = frame_engine_new(&judging->recorded.owner);
	if (!engine || surface_index_feed(&round->index, surface, engine) < 0)
		return -ENOMEM;
	return judging->error;
}

static int
write_surface(struct round *round, struct indexed_surface *surface, size_t share)
{
	struct known_surface *known =
		verdicts_surface(round, surface) ?: add_surface(round, surface);
	struct judging judging = { .sink = round->annotator->next,
				   .known = known,
				   .first_unsettled = UINT64_MAX };
	uint64_t end = 0;
	int r = 0;

	if (!known)
		return -ENOMEM;
	recall(round, surface, known);
	if (!round->is_last)
		judging.first_unsettled = settling_fit(
			surface, settling_first_unsettled(round, surface, &end), share / 2);
	if (judging.first_unsettled > known->first_unwritten) {
		r = judge(round, surface, &judging);
		known->first_unwritten = judging.first_unsettled;
	}
	if (judging.n_drawn >= HISTORY_FRAMES)
		known->first_carried = judging.history[judging.n_drawn % HISTORY_FRAMES];
	known->first_carried = settling_fit(surface, known->first_carried, share);
	known->is_resting = known->first_unwritten >= end;
	return r;
}

int
verdicts_write(struct round *round)
{
	size_t share = round->is_last ? SIZE_MAX : settling_share(round);
	int r = 0;

	for (size_t i = 0; i < round->timeline->tracks.count; i++)
		round->machine.has_lost_events[i] = round->tracks[i]->has_lost_events |=
			round->machine.has_lost_events[i];
	for (struct indexed_surface *surface = round->index.surfaces; r == 0 && surface;
	     surface = surface->hh.next)
		r = write_surface(round, surface, share);
	return r;
}
