/*
 * Which tracks of different sources are one. A process is known by its boot, pid and name, and any
 * other track by its parent and what it is called. Tracks of one source always stay apart.
 */
#include <string.h>

#include "base/frame_events.h"
#include "trace/id_map.h"
#include "trace/merge_private.h"

/* Added to a pid that an unrelated process has. Linux's pids stay below it. */
#define PID_STEP 10000000

#define NONE UINT32_MAX

struct frame_mark {
	int64_t ts_ns, number;
};

/* What a source shows of a track; for a process, on all its tracks. */
struct life {
	bool has_events, has_frames;
	int64_t first_ns, last_ns;
	const char *category; /* of the first event */
	int64_t surface_id;   /* the lowest, which the frames below are of */
	struct frame_mark first_frame, last_frame;
};

/* What is known of a merged track. */
struct identity {
	struct life life;
	size_t last_source, flow_scope;
	uint32_t next; /* with the same key */
};

/* The merged tracks that have one key, and how far the source at hand has used them up. */
struct chain {
	struct id_entry entry;
	uint32_t first, last, cursor;
	size_t cursor_source;
};

struct pid_choice {
	struct id_entry entry;
	int32_t pid;
};

struct joining {
	struct merge *merge;
	ARRAY_OF(struct identity) identities;
	struct id_entry *chains, *pids_in_use;
	int32_t next_spare_pid;

	size_t index; /* of the source at hand */
	struct merge_source *source;
	struct id_entry *pid_choices;
};

static void
see_event(struct life *life, int64_t ts_ns, const char *category)
{
	if (!life->has_events) {
		life->has_events = true;
		life->first_ns = ts_ns;
		life->category = category;
	}
	life->last_ns = ts_ns;
}

static void
see_frame(struct life *life, int64_t surface_id, struct frame_mark mark)
{
	if (!life->has_frames || surface_id < life->surface_id) {
		life->has_frames = true;
		life->surface_id = surface_id;
		life->first_frame = mark;
	}
	if (surface_id == life->surface_id)
		life->last_frame = mark;
}

static void
find_lives(const struct merge_source *source, struct life *lives)
{
	const struct timeline *timeline = source->timeline;
	uint32_t surface_key = timeline_key(timeline, "surface_id");
	uint32_t frame_key = timeline_key(timeline, "frame");

	ARRAY_FOR_EACH (event, &timeline->events) {
		const char *category = timeline->labels.items[event->label].category;
		uint32_t process = timeline->tracks.items[event->track].process;
		struct frame_mark mark = { .ts_ns = event->ts_ns + source->shift_ns };
		int64_t surface_id;

		see_event(&lives[event->track], mark.ts_ns, category);
		if (process == TIMELINE_NO_TRACK)
			continue;
		see_event(&lives[process], mark.ts_ns, category);
		if (surface_key && event->kind == TIMELINE_SPAN &&
		    strcmp(category, CATEGORY_FRAME) == 0 &&
		    timeline_int_arg(timeline, event, surface_key, &surface_id) &&
		    timeline_int_arg(timeline, event, frame_key, &mark.number))
			see_frame(&lives[process], surface_id, mark);
	}
}

/* A second run of a program may get the first one's pid, but it counts its frames afresh. */
static bool
restarts(const struct life *earlier, const struct life *later)
{
	return earlier->has_frames && later->has_frames &&
	       earlier->surface_id == later->surface_id &&
	       later->first_frame.ts_ns > earlier->last_frame.ts_ns &&
	       later->first_frame.number <= earlier->last_frame.number;
}

/* Without clock snapshots, being of one boot is only a guess, which a name has to bear out. */
static uint64_t
key_of(const struct joining *joining, const struct trace_track *model, const struct life *life)
{
	const struct merge_source *source = joining->source;
	bool is_named_process = model->kind == TRACE_TRACK_PROCESS && model->name[0];
	bool is_sure = source->timeline->clocks.count > 0 || source->is_judders || is_named_process;
	uint64_t key = id_mix(model->kind, model->parent_id);

	if (!model->parent_id)
		key = id_mix(id_mix(key, (uint32_t)model->pid),
			     is_sure ? source->boot : ~joining->index);
	if (model->kind == TRACE_TRACK_THREAD)
		return id_mix(key, (uint32_t)model->tid);
	if (model->kind == TRACE_TRACK_COUNTER)
		key = id_mix_text(id_mix_text(key, model->unit),
				  life->has_events ? life->category : "");
	return id_mix_text(key, model->name);
}

/* Keeps the work linear for a process that execs itself without end. */
#define MAX_HOLDERS_TRIED 1024

/* Of the holders of a pid that have one name, the closest in time. */
static uint32_t
find_process(const struct joining *joining, const struct chain *chain, const struct life *life)
{
	int64_t least_ns = INT64_MAX;
	uint32_t best = NONE;

	for (uint32_t at = chain->cursor, n_tried = 0; at != NONE && n_tried++ < MAX_HOLDERS_TRIED;
	     at = joining->identities.items[at].next) {
		const struct identity *other = &joining->identities.items[at];
		int64_t ns = MAX(life->first_ns, other->life.first_ns) -
			     MIN(life->last_ns, other->life.last_ns);

		if (other->last_source != joining->index && ns < least_ns &&
		    !restarts(life, &other->life) && !restarts(&other->life, life)) {
			least_ns = ns;
			best = at;
		}
	}
	return best;
}

static uint32_t
find_match(struct joining *joining, struct chain *chain, enum trace_track_kind kind,
	   const struct life *life)
{
	if (chain->cursor_source != joining->index) {
		chain->cursor_source = joining->index;
		chain->cursor = chain->first;
	}
	while (chain->cursor != NONE &&
	       joining->identities.items[chain->cursor].last_source == joining->index)
		chain->cursor = joining->identities.items[chain->cursor].next;
	return kind == TRACE_TRACK_PROCESS ? find_process(joining, chain, life) : chain->cursor;
}

static int32_t
free_pid(struct joining *joining, int32_t wanted)
{
	int64_t pid = wanted;

	while (pid <= INT32_MAX && id_map_find(joining->pids_in_use, (uint32_t)pid))
		pid += PID_STEP;
	if (pid <= INT32_MAX)
		return (int32_t)pid;
	while (id_map_find(joining->pids_in_use, (uint32_t)joining->next_spare_pid))
		joining->next_spare_pid++;
	return joining->next_spare_pid;
}

/* The holders of one pid in a source go on sharing theirs. */
static int
choose_pid(struct joining *joining, struct trace_track *model, uint32_t match)
{
	struct pid_choice *choice = id_map_find(joining->pid_choices, (uint32_t)model->pid);

	if (!choice) {
		choice = id_map_add(&joining->pid_choices, (uint32_t)model->pid, sizeof(*choice));
		if (!choice)
			return -ENOMEM;
		choice->pid = match == NONE ? free_pid(joining, model->pid)
					    : joining->merge->tracks.items[match].model.pid;
		if (match == NONE && !id_map_add(&joining->pids_in_use, (uint32_t)choice->pid,
						 sizeof(struct id_entry)))
			return -ENOMEM;
		if (choice->pid != model->pid)
			trace_note(joining->source->notes,
				   "pid %d becomes %d, as another input has an unrelated process "
				   "with it",
				   model->pid, choice->pid);
	}
	model->pid = choice->pid;
	return 0;
}

static int
add_track(struct joining *joining, struct chain *chain, struct trace_track model,
	  const struct life *life, uint32_t *out)
{
	struct merge *merge = joining->merge;
	uint32_t index = *out = (uint32_t)merge->tracks.count;

	if (chain->first == NONE)
		chain->first = index;
	else
		joining->identities.items[chain->last].next = index;
	chain->last = index;
	model.id = index + 1;
	if (ARRAY_APPEND(&joining->identities,
			 (struct identity){ *life, joining->index, joining->source->flow_scope,
					    NONE }) < 0)
		return -ENOMEM;
	return ARRAY_APPEND(&merge->tracks,
			    (struct merge_track){ .model = model,
						  .family = model.kind == TRACE_TRACK_LANE
								    ? chain->first
								    : index });
}

static void
extend_track(struct joining *joining, uint32_t index, const struct trace_track *model,
	     const struct life *life)
{
	struct trace_track *merged = &joining->merge->tracks.items[index].model;
	struct identity *identity = &joining->identities.items[index];

	identity->last_source = joining->index;
	merged->ts_ns = MIN(merged->ts_ns, model->ts_ns);
	if (life->last_ns > identity->life.last_ns) {
		identity->life = *life;
		if (model->name[0])
			merged->name = model->name;
	}
	if (model->kind == TRACE_TRACK_PROCESS)
		joining->source->flow_scope =
			MIN(joining->source->flow_scope, identity->flow_scope);
}

/* The track as it is among the merged ones, but for its id and a process's pid. */
static struct trace_track
move_track(const struct joining *joining, struct trace_track model, const struct life *life)
{
	const struct merge_source *source = joining->source;
	int64_t ts_ns = (int64_t)MIN(model.ts_ns, (uint64_t)TIMELINE_MAX_NS) + source->shift_ns;

	model.ts_ns = (uint64_t)MAX(0, life->has_events ? MIN(ts_ns, life->first_ns) : ts_ns);
	if (model.parent_id) {
		const struct trace_track *parent =
			&joining->merge->tracks.items[source->track_map[model.parent_id - 1]].model;

		model.parent_id = parent->id;
		model.pid = parent->pid;
		model.ts_ns = MAX(model.ts_ns, parent->ts_ns);
	}
	return model;
}

static int
join_track(struct joining *joining, struct trace_track model, const struct life *life,
	   uint32_t *out)
{
	uint64_t key = key_of(joining, &model, life);
	struct chain *chain = id_map_find(joining->chains, key);

	if (!chain) {
		chain = id_map_add(&joining->chains, key, sizeof(*chain));
		if (!chain)
			return -ENOMEM;
		chain->first = chain->cursor = NONE;
	}
	*out = find_match(joining, chain, model.kind, life);
	if (model.kind == TRACE_TRACK_PROCESS && choose_pid(joining, &model, *out) < 0)
		return -ENOMEM;
	if (*out == NONE)
		return add_track(joining, chain, model, life, out);
	extend_track(joining, *out, &model, life);
	return 0;
}

static int
join_source(struct joining *joining)
{
	struct merge_source *source = joining->source;
	const struct timeline *timeline = source->timeline;
	autofree struct life *lives = calloc(timeline->tracks.count + 1, sizeof(*lives));

	source->flow_scope = joining->index;
	source->track_map = calloc(timeline->tracks.count + 1, sizeof(*source->track_map));
	if (!lives || !source->track_map)
		return -ENOMEM;
	find_lives(source, lives);
	for (size_t i = 0; i < timeline->tracks.count; i++) {
		struct merge_track *merged;

		if (join_track(joining,
			       move_track(joining, timeline->tracks.items[i].model, &lives[i]),
			       &lives[i], &source->track_map[i]) < 0)
			return -ENOMEM;
		merged = &joining->merge->tracks.items[source->track_map[i]];
		merged->seen_until_ns =
			MAX(merged->seen_until_ns, timeline->end_ns + source->shift_ns);
	}
	return 0;
}

int
merge_join_tracks(struct merge *merge)
{
	struct joining joining = { .merge = merge, .next_spare_pid = PID_STEP / 2 };
	int r = array_grow(&joining.identities.items, &joining.identities.capacity, 1,
			   sizeof(struct identity));

	for (; r == 0 && joining.index < merge->sources.count; joining.index++) {
		joining.source = &merge->sources.items[joining.index];
		r = join_source(&joining);
		id_map_clear(&joining.pid_choices, NULL);
	}
	id_map_clear(&joining.chains, NULL);
	id_map_clear(&joining.pids_in_use, NULL);
	free(joining.identities.items);
	return r;
}
