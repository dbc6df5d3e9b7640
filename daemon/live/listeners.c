/* The list of listeners, and their slots in each surface. */
#include <utlist.h>

#include "daemon/live/live_private.h"

struct listener_slot {
	struct live_listener *listener;
	void *data;
	uint64_t state_serial;
	struct listener_slot *next;
};

/* A surface and those that replaced it, which are one to listeners. */
struct lineage {
	size_t n_surfaces;
	struct listener_slot *slots;
};

static struct heard_surface
describe(const struct live_surface *surface, void **slot)
{
	const struct producer_identity *identity = &surface->producer->identity;

	return (struct heard_surface){ .app = identity->name,
				       .name = surface->name,
				       .output = surface->output,
				       .pid = identity->pid,
				       .uid = identity->uid,
				       .slot = slot };
}

/* NULL if memory is short. */
static struct lineage *
lineage_of(struct live_surface *surface)
{
	if (!surface->lineage && (surface->lineage = calloc(1, sizeof(*surface->lineage))))
		surface->lineage->n_surfaces = 1;
	return surface->lineage;
}

static struct listener_slot *
slot_for(struct lineage *lineage, struct live_listener *listener)
{
	struct listener_slot *slot;

	LL_SEARCH_SCALAR(lineage->slots, slot, listener, listener);
	if (!slot && (slot = malloc(sizeof(*slot)))) {
		*slot = (struct listener_slot){ .listener = listener, .state_serial = UINT64_MAX };
		LL_PREPEND(lineage->slots, slot);
	}
	return slot;
}

static void
end_slot(struct live_surface *surface, struct listener_slot **link)
{
	struct listener_slot *slot = *link;
	struct heard_surface heard = describe(surface, &slot->data);

	if (slot->listener->end_surface)
		slot->listener->end_surface(slot->listener, &heard);
	*link = slot->next;
	free(slot);
}

static void
end_slot_of(struct live_surface *surface, const struct live_listener *listener)
{
	struct listener_slot **link = &surface->lineage->slots;

	while (*link && (*link)->listener != listener)
		link = &(*link)->next;
	if (*link)
		end_slot(surface, link);
}

void
listeners_continue_surface(struct live_surface *later, struct live_surface *earlier)
{
	later->lineage = lineage_of(earlier);
	if (later->lineage)
		later->lineage->n_surfaces++;
}

void
listeners_release_surface(struct live_surface *surface)
{
	if (surface->lineage && --surface->lineage->n_surfaces == 0) {
		while (surface->lineage->slots)
			end_slot(surface, &surface->lineage->slots);
		free(surface->lineage);
	}
	surface->lineage = NULL;
}

static struct app_state
state_of(const struct live_surface *surface, const struct frame *frame)
{
	return app_state_at(surface->producer, is_known(frame->begin_ns)
						       ? frame->begin_ns
						       : MAX(frame->tick_ns, frame->dropped_ns));
}

void
listeners_take_frame(struct live_surface *surface, const struct frame *frame,
		     const struct evidence *evidence)
{
	struct live_listener *listener = surface->producer->daemon->live->listeners;
	struct lineage *lineage = listener ? lineage_of(surface) : NULL;
	struct app_state state = state_of(surface, frame);

	surface->last_heard = MAX(surface->last_heard, frame->number);
	for (; lineage && listener; listener = listener->next) {
		struct listener_slot *slot =
			listener->take_frame ? slot_for(lineage, listener) : NULL;
		struct heard_frame heard = { frame, evidence, state.label, false };
		struct heard_surface where;

		if (!slot)
			continue;
		where = describe(surface, &slot->data);
		heard.has_new_state = slot->state_serial != state.serial;
		slot->state_serial = state.serial;
		listener->take_frame(listener, &where, &heard);
	}
}

struct foresight {
	struct frame_owner owner;
	struct live_surface *surface;
	struct live_listener *listener;
};

static void
on_foreseen(struct frame_owner *owner, const struct frame *frame, const struct evidence *evidence)
{
	struct foresight *foresight = CONTAINER_OF(owner, struct foresight, owner);
	struct heard_surface where = describe(foresight->surface, NULL);
	struct heard_frame heard = { frame, evidence, state_of(foresight->surface, frame).label,
				     true };

	foresight->listener->take_frame(foresight->listener, &where, &heard);
}

static const char *
foreseen_name(struct frame_owner *owner, uint32_t name)
{
	return pass_names_text(&CONTAINER_OF(owner, struct foresight, owner)->surface->passes,
			       name);
}

void
live_foresee_frames(struct daemon *daemon, struct live_listener *listener)
{
	struct live_surface *surface;

	DL_FOREACH (daemon->live->surfaces, surface) {
		struct foresight foresight = { { .take_explained = on_foreseen,
						 .name_text = foreseen_name,
						 .surroundings = surface->owner.surroundings,
						 .pid = surface->owner.pid },
					       surface,
					       listener };

		frame_engine_foresee(surface->engine, &foresight.owner);
	}
}

static struct surface_sight
sight_of(const struct live_surface *surface, int64_t now_ns)
{
	uint64_t submitted = surface->last_submitted.number;
	struct surface_sight sight = {
		.state = surface->producer->state,
		.is_presented = surface->owner.is_presented,
		.n_waiting = submitted - MIN(surface->last_heard, submitted),
		.unfinished_ns = frame_watch_unfinished(surface, now_ns).age_ns,
	};

	if (surface->owner.is_continuous)
		sight.unfinished_ns = MAX(sight.unfinished_ns, now_ns - surface->last_submit_ns);
	return sight;
}

void
live_visit_surfaces(struct daemon *daemon, struct live_listener *listener, surface_visitor *visit)
{
	int64_t now_ns = (int64_t)boottime_ns();
	struct live_surface *surface;

	DL_FOREACH (daemon->live->surfaces, surface) {
		struct lineage *lineage = surface->successor ? NULL : lineage_of(surface);
		struct listener_slot *slot = lineage ? slot_for(lineage, listener) : NULL;
		struct surface_sight sight = sight_of(surface, now_ns);
		struct heard_surface where;

		if (!slot)
			continue;
		where = describe(surface, &slot->data);
		visit(listener, &where, &sight);
	}
}

void
live_add_listener(struct daemon *daemon, struct live_listener *listener)
{
	LL_APPEND(daemon->live->listeners, listener);
}

void
live_remove_listener(struct daemon *daemon, struct live_listener *listener)
{
	struct live_surface *surface;

	DL_FOREACH (daemon->live->surfaces, surface)
		if (surface->lineage)
			end_slot_of(surface, listener);
	LL_DELETE(daemon->live->listeners, listener);
	live_forget_unwanted_surfaces(daemon);
}

struct unjudged_frames
live_unjudged_frames(const struct daemon *daemon)
{
	return daemon->live->unjudged;
}
