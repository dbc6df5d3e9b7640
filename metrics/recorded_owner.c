#include "metrics/recorded_owner.h"

#include "base/text.h"

static const struct recorded_owner *
recorded_of(struct frame_owner *owner)
{
	return CONTAINER_OF(owner, struct recorded_owner, owner);
}

static bool
was_suspended(struct frame_owner *owner, int64_t from_ns, int64_t to_ns)
{
	return machine_slept_ns(recorded_of(owner)->machine, from_ns, to_ns) > 0;
}

static struct output_refresh
refresh_at(struct frame_owner *owner, uint32_t number, int64_t at_ns)
{
	const struct display_output *output = machine_output(recorded_of(owner)->machine, number);
	const struct vsync *vsync = output ? output_nearest_vsync(output, at_ns) : NULL;

	return vsync ? (struct output_refresh){ vsync->refresh_ns, vsync->is_variable }
		     : (struct output_refresh){ 0 };
}

static const char *
pass_name(struct frame_owner *owner, uint32_t name)
{
	return name_text(recorded_of(owner)->trace, name);
}

void
recorded_owner_init(struct recorded_owner *recorded, const struct surface_index *index,
		    const struct indexed_surface *surface, const char *continuous)
{
	const struct machine *machine = index->machine;

	recorded->trace = index->trace;
	recorded->machine = machine;
	recorded->owner = (struct frame_owner){
		.was_suspended = was_suspended,
		.refresh_at = refresh_at,
		.name_text = pass_name,
		.surroundings = machine->surroundings,
		.pid = surface->pid,
		.is_continuous = text_list_matches(continuous, surface->key.name) ||
				 text_list_matches(machine->continuous, surface->key.name),
		.has_lost_events = surface->key.process != TIMELINE_NO_TRACK &&
				   machine->has_lost_events[surface->key.process],
		.has_ignored_events = surface->has_ignored_events,
		.is_presented = surface->is_presented,
	};
}
