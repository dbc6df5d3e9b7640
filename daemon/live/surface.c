/* A frame engine for each surface, in bounded memory, and the looks that hurry it. */
#include <utlist.h>

#include "base/clock.h"
#include "base/text.h"
#include "daemon/live/live_private.h"

/* An engine takes 160 KiB. Past a limit, the surface that has rested longest may give way. */
#define SURFACES_PER_PRODUCER 16
#define SURFACES_PER_USER 64
#define SURFACES_MAX 256
#define SHORTEST_REST_NS NS_PER_S
#define SHORTEST_REST_IF_REPLACED_NS (2 * (uint64_t)FRAME_PATIENCE_NS)
#define GPU_INTERVALS_PER_FRAME 256

#define FACTS_MAX 8192
#define FACTS_KEPT_ROOM 512
/* How long a loss keeps frames without a fate from counting as a long gap. */
#define LOSS_LASTS_NS (5 * NS_PER_S)
/* A window's first frame can take long to show, and its submits are then no estimate to act on. */
#define FIRST_PRESENTED_WAIT_NS ((int64_t)NS_PER_S)
/* One time that is far ahead would put all later ones out of order. */
#define LATEST_AHEAD_NS ((int64_t)NS_PER_S)
/* Frames are still waiting for their verdicts this long after the last news. */
#define BUSY_NS (2 * (uint64_t)FRAME_PATIENCE_NS)

static struct live_surface *
surface_of(struct frame_owner *owner)
{
	return CONTAINER_OF(owner, struct live_surface, owner);
}

static struct live *
live_of(const struct live_surface *surface)
{
	return surface->producer->daemon->live;
}

static void
count_lost_frames(struct live_surface *surface, const struct frame *frame)
{
	uint64_t accounted_for = surface->last_judged + 1 + (uint64_t)frame->n_cancelled;

	/* The numbers are the app's word, and must not make the count wrap. */
	if (frame->follows_loss && surface->last_judged && frame->number > accounted_for)
		live_of(surface)->unjudged.lost += MIN(frame->number - accounted_for, UINT32_MAX);
	surface->last_judged = MAX(surface->last_judged, frame->number);
}

static void
on_verdict(struct frame_owner *owner, const struct frame *frame)
{
	count_lost_frames(surface_of(owner), frame);
	frame_watch_take_verdict(surface_of(owner), frame);
}

static void
on_explained(struct frame_owner *owner, const struct frame *frame, const struct evidence *evidence)
{
	listeners_take_frame(surface_of(owner), frame, evidence);
	if (live_of(surface_of(owner))->watches_causes)
		frame_watch_take_settled(surface_of(owner), frame, evidence);
}

static const char *
pass_name(struct frame_owner *owner, uint32_t name)
{
	return pass_names_text(&surface_of(owner)->passes, name);
}

static void
on_change(struct frame_owner *owner, const struct frame *frame)
{
	frame_watch_take_change(surface_of(owner), frame);
}

static bool
was_suspended(struct frame_owner *owner, int64_t from_ns, int64_t to_ns)
{
	return live_slept_ns(live_of(surface_of(owner)), from_ns, to_ns) > 0;
}

static struct output_refresh
refresh_at(struct frame_owner *owner, uint32_t output, int64_t at_ns)
{
	return live_refresh_of(live_of(surface_of(owner)), surface_of(owner)->output);
}

/* Surfaces that took each other's places in turn would all go unjudged. */
static bool
evict_if_resting(struct live_surface *surface)
{
	uint64_t rest_ns = surface->successor ? SHORTEST_REST_IF_REPLACED_NS : SHORTEST_REST_NS;

	if (surface->facts.count > 0 || live_of(surface)->looked_ns < surface->active_ns + rest_ns)
		return false;
	live_surface_free(surface);
	return true;
}

static bool
make_room_for(const struct producer *producer)
{
	struct live_surface *surface, *oldest_own = NULL, *oldest_of_user = NULL;
	struct live *live = producer->daemon->live;
	size_t n_own = 0, n_of_user = 0, n_all = 0;

	/* Every record of every surface that has no room comes here. */
	if (!producer->surfaces && live->oldest_of_full_user &&
	    live->oldest_of_full_user->producer->identity.uid == producer->identity.uid)
		return evict_if_resting(live->oldest_of_full_user);
	DL_FOREACH (live->surfaces, surface) {
		n_all++;
		if (surface->producer == producer && n_own++ == 0)
			oldest_own = surface;
		if (surface->producer->identity.uid == producer->identity.uid && n_of_user++ == 0)
			oldest_of_user = surface;
	}
	if (n_own >= SURFACES_PER_PRODUCER)
		return evict_if_resting(oldest_own);
	if (n_of_user >= SURFACES_PER_USER) {
		live->oldest_of_full_user = oldest_of_user;
		return evict_if_resting(oldest_of_user);
	}
	return n_all < SURFACES_MAX || evict_if_resting(live->surfaces);
}

struct live_surface *
live_surface_find(const struct producer *producer, uint64_t id)
{
	struct live_surface *surface = producer->surfaces;

	while (surface && surface->id != id)
		surface = surface->next_sibling;
	return surface;
}

bool
live_has_surfaces(const struct daemon *daemon, int32_t pid)
{
	const struct live_surface *surface;

	LL_SEARCH_SCALAR(daemon->live->surfaces, surface, owner.pid, pid);
	return surface != NULL;
}

/* It may replace one of its name, as on a resize, in the middle of a frame. */
static void
follow_namesakes(struct live_surface *surface)
{
	struct live_surface *other, *latest = NULL;

	LL_FOREACH2 (surface->producer->surfaces, other, next_sibling) {
		if (strcmp(other->name, surface->name) == 0) {
			other->doubtful_until = other->newest;
			latest = other;
		}
	}
	if (latest && !latest->successor && latest->last_submit_ns <= surface->first_ns) {
		latest->successor = surface;
		listeners_continue_surface(surface, latest);
	}
}

struct live_surface *
live_surface_get(struct producer *producer, uint64_t id, const char *name, int64_t at_ns)
{
	struct live_surface *surface = live_surface_find(producer, id);

	if (surface)
		return surface;
	surface = make_room_for(producer) ? malloc(sizeof(*surface)) : NULL;
	if (!surface)
		return NULL;
	*surface = (struct live_surface){ .owner = { .take = on_verdict,
						     .take_explained = on_explained,
						     .take_change = on_change,
						     .was_suspended = was_suspended,
						     .refresh_at = refresh_at,
						     .name_text = pass_name,
						     .surroundings =
							     producer->daemon->live->surroundings,
						     .pid = producer->identity.pid,
						     .max_gpu_intervals = GPU_INTERVALS_PER_FRAME },
					  .producer = producer,
					  .id = id,
					  .first_ns = at_ns,
					  .last_submit_ns = at_ns,
					  .active_ns = producer->daemon->live->looked_ns,
					  .first_submit_ns = UNKNOWN_NS };
	text_copy(surface->name, sizeof(surface->name), name);
	surface->engine = frame_engine_new(&surface->owner);
	if (!surface->engine) {
		free(surface);
		return NULL;
	}
	follow_namesakes(surface);
	DL_APPEND(producer->daemon->live->surfaces, surface);
	LL_APPEND2(producer->surfaces, surface, next_sibling);
	return surface;
}

static void
note_missing_fact(struct live_surface *surface)
{
	surface->owner.has_lost_events = true;
	surface->lost_ns = boottime_ns();
}

static void
note_loss(struct live_surface *surface)
{
	note_missing_fact(surface);
	surface->doubtful_until = surface->newest;
}

void
live_note_loss(struct producer *producer)
{
	for (struct live_surface *surface = producer->surfaces; surface;
	     surface = surface->next_sibling)
		note_loss(surface);
}

static int
by_frame(const void *a, const void *b)
{
	return COMPARE(((const struct frame_fact *)a)->frame,
		       ((const struct frame_fact *)b)->frame);
}

static void
feed_fact(struct live_surface *surface, const struct frame_fact *fact, int64_t now_ns)
{
	int64_t end_ns = fact->type == FACT_GPU_INTERVAL ? fact->end_ns : fact->at_ns;

	if (end_ns - MAX(now_ns, surface->latest_edge_ns) > LATEST_AHEAD_NS) {
		note_missing_fact(surface);
		return;
	}
	/* A window that is hidden from the start has only drops, and its submits show nothing. */
	surface->owner.is_presented |= fact->type == FACT_PRESENTED ||
				       (fact->type == FACT_DROPPED && surface->expects_presented);
	if (frame_engine_add(surface->engine, fact) < 0)
		note_loss(surface);
}

/* One thread's facts come before another's, which in a fast app is more than a window apart. */
static void
feed_engine(struct live_surface *surface, uint64_t now_ns)
{
	const struct config *config = surface->producer->daemon->config;

	surface->owner.is_continuous = text_list_matches(config->continuous, surface->name);
	if (surface->needs_sorting)
		ARRAY_SORT(&surface->facts, by_frame);
	ARRAY_FOR_EACH (fact, &surface->facts)
		feed_fact(surface, fact, (int64_t)now_ns);
	surface->facts.count = 0;
	surface->needs_sorting = false;
	if (surface->facts.capacity > FACTS_KEPT_ROOM) {
		free(STEAL(surface->facts.items));
		surface->facts.capacity = 0;
	}
}

void
live_surface_free(struct live_surface *surface)
{
	struct live_surface *other;

	feed_engine(surface, boottime_ns());
	(void)frame_engine_finish(surface->engine);
	listeners_release_surface(surface);
	frame_watch_forget(surface, NULL);
	DL_DELETE(live_of(surface)->surfaces, surface);
	live_of(surface)->oldest_of_full_user = NULL;
	LL_DELETE2(surface->producer->surfaces, surface, next_sibling);
	LL_FOREACH2 (surface->producer->surfaces, other, next_sibling)
		if (other->successor == surface)
			other->successor = surface->successor;
	frame_engine_free(surface->engine);
	free(surface->facts.items);
	free(surface->history.drops.items);
	free(surface->settled_history.drops.items);
	pass_names_deinit(&surface->passes);
	free(surface);
}

static void
note_submit(struct live_surface *surface, int64_t at_ns)
{
	if (!is_known(surface->first_submit_ns))
		surface->first_submit_ns = MIN(at_ns, (int64_t)boottime_ns());
	surface->last_submit_ns = MAX(surface->last_submit_ns, at_ns);
	/* They are two windows of one name after all. */
	if (surface->successor && at_ns > surface->successor->first_ns)
		listeners_release_surface(STEAL(surface->successor));
}

void
live_surface_add(struct live_surface *surface, const struct frame_fact *fact)
{
	if (surface->facts.count == FACTS_MAX) {
		/* Frames now leave the window before the other threads have had their say. */
		note_loss(surface);
		feed_engine(surface, boottime_ns());
	}
	if (ARRAY_APPEND(&surface->facts, *fact) < 0)
		note_loss(surface);
	surface->newest = MAX(surface->newest, fact->frame);
	surface->needs_sorting |= surface->newest - fact->frame >= FRAME_WINDOW;
	if (fact->type == FACT_BEGIN || fact->type == FACT_SUBMIT || fact->type == FACT_CANCEL)
		surface->latest_edge_ns = MAX(surface->latest_edge_ns, fact->at_ns);
	if (fact->type == FACT_SUBMIT)
		note_submit(surface, fact->at_ns);
}

/* A report knows from the start whether a surface has presented times. */
static bool
may_yet_be_presented(const struct live_surface *surface, int64_t now_ns)
{
	int64_t wait_ns = surface->is_captured ? FIRST_PRESENTED_WAIT_NS : FRAME_PATIENCE_NS;

	return !surface->owner.is_presented && is_known(surface->first_submit_ns) &&
	       now_ns - surface->first_submit_ns < wait_ns;
}

static void
look_at(struct live_surface *surface, uint64_t now_ns)
{
	struct live *live = live_of(surface);

	if (surface->facts.count > 0) {
		feed_engine(surface, now_ns);
		surface->active_ns = now_ns;
		DL_DELETE(live->surfaces, surface);
		DL_APPEND(live->surfaces, surface);
		if (live->oldest_of_full_user == surface)
			live->oldest_of_full_user = NULL;
	}
	if (may_yet_be_presented(surface, (int64_t)now_ns))
		surface->active_ns = now_ns;
	else
		frame_engine_hurry(surface->engine, (int64_t)now_ns);
	live->busy_until_ns = MAX(live->busy_until_ns, surface->active_ns + BUSY_NS);
	/* Listeners can wait for the slower looks that follow, but a trigger should not. */
	if (live->watches_causes && frame_engine_is_settling(surface->engine))
		live->busy_until_ns =
			MAX(live->busy_until_ns, now_ns + (uint64_t)FRAME_PATIENCE_NS);
	if (surface->active_ns - MIN(surface->lost_ns, surface->active_ns) > LOSS_LASTS_NS)
		surface->owner.has_lost_events = false;
	if (live_watches(live, CONDITION_UNFINISHED_FRAME))
		frame_watch_check_unfinished(surface, (int64_t)now_ns);
}

void
live_look(struct producer *producer, uint64_t drained_ns)
{
	producer->daemon->live->looked_ns = drained_ns;
	for (struct live_surface *surface = producer->surfaces; surface;
	     surface = surface->next_sibling)
		look_at(surface, drained_ns);
}
