#include "metrics/machine.h"

#include <string.h>

#include "base/frame_events.h"

struct keys {
	uint32_t output, refresh, sequence, variable, count, continuous;
};

/* A display's real period differs from its mode's by less than one part in this many. */
#define REFRESH_TOLERANCE 100

/*
 * A jump in the kernel's count is of refreshes that went unrecorded, if there was time for them.
 * Without a counter in the hardware, the kernel works it out from the time and the mode's period,
 * which takes one long interval of a variable refresh for several.
 */
static int64_t
refreshes_between(const struct machine *machine, const struct vsync *earlier,
		  const struct vsync *later)
{
	int64_t jump = later->sequence - earlier->sequence;
	int64_t refresh_ns = MIN(earlier->refresh_ns, later->refresh_ns), awake_ns, room;

	if (jump <= 1 || refresh_ns == 0 || earlier->is_variable || later->is_variable)
		return 1;
	awake_ns = later->ts_ns - earlier->ts_ns -
		   machine_slept_ns(machine, earlier->ts_ns, later->ts_ns);
	room = (awake_ns + refresh_ns / 2) / refresh_ns;
	return jump <= room + room / REFRESH_TOLERANCE ? jump : 1;
}

static int
add_vsync(struct machine *machine, const char *name, struct vsync vsync)
{
	uint32_t number = machine_output_number(machine, name);
	struct display_output *output;

	if (number > MACHINE_MAX_OUTPUTS)
		return 0;
	output = &machine->outputs[number - 1];
	output->name = name;
	machine->n_outputs = MAX(machine->n_outputs, number);
	if (output->vsyncs.count > 0) {
		const struct vsync *last = &output->vsyncs.items[output->vsyncs.count - 1];

		vsync.number = last->number + refreshes_between(machine, last, &vsync);
	}
	return ARRAY_APPEND(&output->vsyncs, vsync);
}

static int
add_suspend(struct machine *machine, const struct timeline_event *event)
{
	struct suspend suspend = { event->ts_ns, event->ts_ns + event->duration_ns, 0 };

	if (machine->suspends.count > 0) {
		struct suspend *last = &machine->suspends.items[machine->suspends.count - 1];

		/* Merged traces can each have it. */
		if (suspend.start_ns <= last->end_ns) {
			last->end_ns = MAX(last->end_ns, suspend.end_ns);
			return 0;
		}
		suspend.earlier_ns = last->earlier_ns + (last->end_ns - last->start_ns);
	}
	return ARRAY_APPEND(&machine->suspends, suspend);
}

static int
add_event(struct machine *machine, const struct labelled *trace, const struct keys *keys,
	  const struct timeline_event *event)
{
	const struct timeline *timeline = trace->timeline;
	const struct timeline_track *track = &timeline->tracks.items[event->track];

	switch (role_of(trace, event)) {
	case ROLE_VSYNC:
		return add_vsync(
			machine,
			timeline_string_arg(timeline, event, keys->output) ?: track->model.name,
			(struct vsync){ .ts_ns = event->ts_ns,
					.refresh_ns = amount_arg(timeline, event, keys->refresh, 0),
					.sequence = amount_arg(timeline, event, keys->sequence, 0),
					.is_variable = has_flag(timeline, event, keys->variable) });
	case ROLE_SUSPEND:
		return event->kind == TIMELINE_SPAN ? add_suspend(machine, event) : 0;
	case ROLE_LOSS:
		machine->n_lost_events += (uint64_t)amount_arg(timeline, event, keys->count, 1);
		if (track->process != TIMELINE_NO_TRACK)
			machine->has_lost_events[track->process] = true;
		return 0;
	case ROLE_INCIDENT:
		return ARRAY_APPEND(&machine->incidents, event);
	case ROLE_STATE:
		return ARRAY_APPEND(&machine->states, (struct app_state){ track->process, event });
	case ROLE_JUDDER_WORK:
		surroundings_add_work(machine->surroundings,
				      timeline->labels.items[event->label].name, event->ts_ns,
				      event->kind == TIMELINE_OPEN_SPAN
					      ? INT64_MAX
					      : event->ts_ns + event->duration_ns);
		return 0;
	case ROLE_SNAPSHOT:
		machine->is_snapshot = true;
		machine->continuous = timeline_string_arg(timeline, event, keys->continuous)
					      ?: machine->continuous;
		return 0;
	default:
		return 0;
	}
}

static void
find_gpu_counters(struct machine *machine, const struct timeline *timeline,
		  struct gpu_series **by_track)
{
	ARRAY_FOR_EACH (track, &timeline->tracks) {
		bool has_process = track->process != TIMELINE_NO_TRACK;

		if (track->model.kind == TRACE_TRACK_COUNTER)
			by_track[track - timeline->tracks.items] = surroundings_series(
				machine->surroundings, has_process ? track->model.pid : 0,
				has_process ? timeline->tracks.items[track->process].model.name
					    : "",
				track->model.name);
	}
}

static int
by_process_and_time(const void *a, const void *b)
{
	const struct app_state *first = a, *second = b;

	return COMPARE(first->process, second->process) ?: COMPARE(first->event, second->event);
}

int
machine_init(struct machine *machine, const struct labelled *trace)
{
	const struct timeline *timeline = trace->timeline;
	struct keys keys = { .output = timeline_key(timeline, "output"),
			     .refresh = timeline_key(timeline, "refresh_ns"),
			     .sequence = timeline_key(timeline, "sequence"),
			     .variable = timeline_key(timeline, "variable_refresh"),
			     .count = timeline_key(timeline, "count"),
			     .continuous = timeline_key(timeline, ARG_CONTINUOUS) };
	autofree struct gpu_series **gpu_counters =
		calloc(timeline->tracks.count + 1, sizeof(struct gpu_series *));

	machine->has_lost_events = calloc(timeline->tracks.count + 1, sizeof(bool));
	machine->surroundings = surroundings_new(0);
	if (!machine->has_lost_events || !machine->surroundings || !gpu_counters)
		return -ENOMEM;
	find_gpu_counters(machine, timeline, gpu_counters);
	ARRAY_FOR_EACH (event, &timeline->events) {
		if (event->kind == TIMELINE_COUNTER)
			surroundings_add_value(machine->surroundings, gpu_counters[event->track],
					       event->ts_ns, event->value);
		else if (trace->meanings[event->label].role != ROLE_NONE &&
			 add_event(machine, trace, &keys, event) < 0)
			return -ENOMEM;
	}
	ARRAY_SORT(&machine->states, by_process_and_time);
	return 0;
}

void
machine_deinit(struct machine *machine)
{
	for (size_t i = 0; i < machine->n_outputs; i++)
		free(machine->outputs[i].vsyncs.items);
	free(machine->suspends.items);
	free(machine->incidents.items);
	free(machine->states.items);
	free(machine->has_lost_events);
	surroundings_free(machine->surroundings);
}

const char *
machine_app_state(const struct machine *machine, const struct labelled *trace, uint32_t process,
		  int64_t at_ns)
{
	size_t count = ARRAY_COUNT_BEFORE(&machine->states, item,
					  item->process < process || (item->process == process &&
								      item->event->ts_ns <= at_ns));
	const char *label;

	if (count == 0 || machine->states.items[count - 1].process != process)
		return NULL;
	label = trace->timeline->labels.items[machine->states.items[count - 1].event->label].name;
	return label[0] ? label : NULL;
}

static int64_t
slept_before(const struct machine *machine, int64_t at_ns)
{
	size_t n_started = ARRAY_COUNT_BEFORE(&machine->suspends, item, item->start_ns < at_ns);
	const struct suspend *last;

	if (n_started == 0)
		return 0;
	last = &machine->suspends.items[n_started - 1];
	return last->earlier_ns + (MIN(last->end_ns, at_ns) - last->start_ns);
}

int64_t
machine_slept_ns(const struct machine *machine, int64_t from_ns, int64_t to_ns)
{
	return MAX(slept_before(machine, to_ns) - slept_before(machine, from_ns), 0);
}

uint32_t
machine_output_number(const struct machine *machine, const char *name)
{
	uint32_t index = 0;

	if (!name)
		return 0;
	while (index < machine->n_outputs && strcmp(machine->outputs[index].name, name) != 0)
		index++;
	return index + 1;
}

const struct display_output *
machine_output(const struct machine *machine, uint32_t number)
{
	if (number == 0)
		return machine->n_outputs == 1 ? &machine->outputs[0] : NULL;
	return number <= machine->n_outputs ? &machine->outputs[number - 1] : NULL;
}

static size_t
vsync_from(const struct display_output *output, int64_t at_ns)
{
	return ARRAY_COUNT_BEFORE(&output->vsyncs, item, item->ts_ns < at_ns);
}

const struct vsync *
output_nearest_vsync(const struct display_output *output, int64_t at_ns)
{
	size_t index = MIN(vsync_from(output, at_ns), output->vsyncs.count - 1);
	const struct vsync *next = &output->vsyncs.items[index];

	return index > 0 && at_ns - next[-1].ts_ns <= next->ts_ns - at_ns ? next - 1 : next;
}

int64_t
output_refreshes_before(const struct display_output *output, int64_t at_ns)
{
	size_t index = vsync_from(output, at_ns);
	const struct vsync *next = &output->vsyncs.items[index];

	if (index == output->vsyncs.count)
		return next[-1].number + 1;
	if (index == 0 || next->refresh_ns == 0)
		return next->number;
	return MAX(next->number - (next->ts_ns - at_ns) / next->refresh_ns, next[-1].number + 1);
}
