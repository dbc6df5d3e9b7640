/* Chooses what the next round needs of this one's timeline, and copies it there. */
#include <math.h>
#include <utlist.h>

#include "metrics/annotator/parts.h"
#include "trace/timeline_details.h"

#define MAX_RESTING_SURFACES 64
/* Of one process. The unsettled frames of any more go without a verdict. */
#define MAX_ACTIVE_SURFACES 256
#define BUSY_THREAD_EVENTS 1024

/* Past a group's limit, its oldest events are left behind. */
enum group {
	GROUP_NONE,
	GROUP_ALWAYS,
	GROUP_DRIVER_CALLS,
	GROUP_DRAWERS_SPANS,
	GROUP_OTHER_SPANS, /* of a thread that rests, or may yet turn out to draw */
	GROUP_KERNEL,
	GROUP_MARKS,
	GROUP_MACHINE, /* vsyncs and counters */
	N_GROUPS,
};

static const size_t limits[N_GROUPS] = {
	[GROUP_ALWAYS] = SIZE_MAX,  [GROUP_DRIVER_CALLS] = 65536, [GROUP_DRAWERS_SPANS] = 131072,
	[GROUP_OTHER_SPANS] = 8192, [GROUP_KERNEL] = 8192,        [GROUP_MARKS] = 4096,
	[GROUP_MACHINE] = 16384,
};

struct track_plan {
	/* A thread's first frame that is carried, and its first of a surface that is not at rest.
	 */
	const struct timeline_event *first_frame, *first_active_frame;
	bool has_later_event;
	uint32_t n_active_surfaces; /* of a process */
};

struct carry {
	struct round *round;
	uint8_t *groups; /* by event */
	struct track_plan *tracks;
	struct id_entry *threads;
	struct timeline_details details;
};

struct thread_entry {
	struct id_entry entry;
	uint32_t track;
};

static void
carry_deinit(struct carry *carry)
{
	free(carry->groups);
	free(carry->tracks);
	id_map_clear(&carry->threads, NULL);
	timeline_details_deinit(&carry->details);
}

static int
index_threads(struct carry *carry)
{
	const struct timeline *timeline = carry->round->timeline;

	ARRAY_FOR_EACH (track, &timeline->tracks) {
		uint64_t id = render_thread_id(track->process, track->model.tid);
		struct thread_entry *thread;

		if (track->model.kind != TRACE_TRACK_THREAD || id_map_find(carry->threads, id))
			continue;
		thread = id_map_add(&carry->threads, id, sizeof(*thread));
		if (!thread)
			return -ENOMEM;
		thread->track = (uint32_t)(track - timeline->tracks.items);
	}
	return 0;
}

static void
choose_frame_event(struct carry *carry, const struct timeline_event *event, bool is_resting)
{
	const struct round *round = carry->round;
	const struct timeline *timeline = round->timeline;
	const struct thread_entry *thread = NULL;
	struct track_plan *plan;
	int64_t tid;

	carry->groups[event - timeline->events.items] = GROUP_ALWAYS;
	if (role_of(&round->trace, event) == ROLE_FRAME &&
	    timeline_int_arg(timeline, event, round->index.keys.tid, &tid))
		thread = id_map_find(
			carry->threads,
			render_thread_id(timeline->tracks.items[event->track].process, tid));
	if (!thread)
		return;
	round->tracks[thread->track]->has_drawn = true;
	plan = &carry->tracks[thread->track];
	plan->first_frame = MIN(plan->first_frame ?: event, event);
	if (!is_resting)
		plan->first_active_frame = MIN(plan->first_active_frame ?: event, event);
}

static void
choose_frames(struct carry *carry)
{
	const struct round *round = carry->round;
	const struct indexed_surface *surface;
	size_t n_resting = 0;

	for (surface = round->index.surfaces; surface; surface = surface->hh.next)
		n_resting += verdicts_surface(round, surface)->is_resting;
	for (surface = round->index.surfaces; surface; surface = surface->hh.next) {
		struct known_surface *known = verdicts_surface(round, surface);

		if (known->is_resting && n_resting-- > MAX_RESTING_SURFACES)
			continue;
		if (!known->is_resting && surface->key.process != TIMELINE_NO_TRACK &&
		    carry->tracks[surface->key.process].n_active_surfaces++ >= MAX_ACTIVE_SURFACES)
			continue;
		known->round = round->annotator->round;
		ARRAY_FOR_EACH (entry, &surface->events)
			if (entry->frame >= known->first_carried)
				choose_frame_event(carry,
						   &round->timeline->events.items[entry->index],
						   known->is_resting);
	}
}

static void
forget_surfaces(struct annotator *annotator)
{
	struct id_entry *entry, *next;

	HASH_ITER (hh, annotator->surfaces, entry, next) {
		if (((struct known_surface *)entry)->round == annotator->round)
			continue;
		HASH_DELETE(hh, annotator->surfaces, entry);
		free(entry);
	}
}

static void
mute_busy_threads(const struct round *round)
{
	for (size_t i = 0; i < round->timeline->tracks.count; i++) {
		struct known_track *track = round->tracks[i];

		if (track->model.kind == TRACE_TRACK_THREAD && track->parent && !track->is_muted &&
		    !track->has_drawn && track->n_events >= BUSY_THREAD_EVENTS) {
			track->is_muted = true;
			LL_PREPEND2(track->parent->next_muted, track, next_muted);
		}
	}
}

static enum group
group_on_thread(const struct carry *carry, const struct timeline_event *event)
{
	const struct track_plan *plan = &carry->tracks[event->track];
	int64_t end_ns = event->ts_ns + event->duration_ns;

	if (carry->round->tracks[event->track]->is_muted || event->kind == TIMELINE_INSTANT)
		return GROUP_NONE;
	if (event->kind == TIMELINE_OPEN_SPAN)
		return GROUP_ALWAYS;
	if (plan->first_frame && end_ns < plan->first_frame->ts_ns)
		return GROUP_NONE;
	if (role_of(&carry->round->trace, event) != ROLE_NONE)
		return GROUP_DRIVER_CALLS;
	if (plan->first_active_frame)
		return end_ns < plan->first_active_frame->ts_ns ? GROUP_NONE : GROUP_DRAWERS_SPANS;
	return GROUP_OTHER_SPANS;
}

/* Of an event that is no frame's. Called for the newest first. */
static enum group
group_of(struct carry *carry, const struct timeline_event *event)
{
	const struct round *round = carry->round;
	const struct known_track *track = round->tracks[event->track];
	struct track_plan *plan = &carry->tracks[event->track];
	enum role role = role_of(&round->trace, event);
	bool is_latest = !plan->has_later_event;

	plan->has_later_event = true;
	if (event->kind == TIMELINE_COUNTER || role == ROLE_VSYNC)
		return is_latest && (event->kind != TIMELINE_COUNTER || !isnan(event->value))
			       ? GROUP_ALWAYS
			       : GROUP_MACHINE;
	if (track->model.kind == TRACE_TRACK_THREAD)
		return group_on_thread(carry, event);
	if (role == ROLE_KERNEL)
		return GROUP_KERNEL;
	if (role == ROLE_SUSPEND || role == ROLE_JUDDER_WORK)
		return GROUP_MARKS;
	return track->parent ? GROUP_NONE : GROUP_MACHINE;
}

static void
choose_others(struct carry *carry)
{
	const struct timeline *timeline = carry->round->timeline;
	size_t counts[N_GROUPS] = { 0 };

	for (size_t i = timeline->events.count; i-- > 0;) {
		enum group group = carry->groups[i] ?: group_of(carry, &timeline->events.items[i]);

		carry->groups[i] = counts[group]++ < limits[group] ? (uint8_t)group : GROUP_NONE;
	}
}

static int
copy_event(struct carry *carry, const struct timeline_event *old)
{
	const struct timeline *timeline = carry->round->timeline;
	struct known_track *track = carry->round->tracks[old->track];
	struct timeline_details *details = &carry->details;
	struct trace_event event = { .type = TRACE_BEGIN,
				     .ts_ns = (uint64_t)old->ts_ns,
				     .track_id = track->entry.id,
				     .category = timeline->labels.items[old->label].category,
				     .name = timeline->labels.items[old->label].name };
	int64_t cpu_ns = 0;

	if (timeline_get_details(timeline, old, TIMELINE_BEGIN, details) < 0 ||
	    timeline_add_end_args(timeline, old, details) < 0)
		return -ENOMEM;
	event.args = details->args.items;
	event.n_args = details->args.count;
	if (old->kind == TIMELINE_COUNTER) {
		event.type = TRACE_COUNTER;
		event.is_gap = isnan(old->value);
		event.value = event.is_gap ? 0 : old->value;
	} else if (old->kind == TIMELINE_INSTANT) {
		event.type = TRACE_INSTANT;
	} else if (old->kind == TIMELINE_OPEN_SPAN) {
		event.has_thread_time = details->has_thread_time;
		event.thread_time_ns = details->thread_time_ns;
	} else {
		event.is_whole = true;
		event.duration_ns = (uint64_t)old->duration_ns;
		event.has_thread_time = timeline_thread_time(timeline, old, &cpu_ns);
		event.thread_time_ns = (uint64_t)cpu_ns;
	}
	return annotator_gather(carry->round->annotator, track, &event);
}

int
carry_over(struct round *round)
{
	const struct timeline *timeline = round->timeline;
	CLEANUP(carry_deinit) struct carry carry = { .round = round };

	carry.groups = calloc(timeline->events.count + 1, sizeof(*carry.groups));
	carry.tracks = calloc(timeline->tracks.count + 1, sizeof(*carry.tracks));
	if (!carry.groups || !carry.tracks || index_threads(&carry) < 0)
		return -ENOMEM;
	choose_frames(&carry);
	forget_surfaces(round->annotator);
	mute_busy_threads(round);
	choose_others(&carry);
	for (size_t i = 0; i < timeline->events.count; i++)
		if (carry.groups[i] && copy_event(&carry, &timeline->events.items[i]) < 0)
			return -ENOMEM;
	return 0;
}
