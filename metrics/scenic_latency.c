/* Follows each update of each Scenic client from its scheduling to the vsync that shows it. */
#include <inttypes.h>
#include <string.h>

#include "metrics/foreign_private.h"

/* A sign and a size, since an id may be any signed or unsigned integer. */
struct client {
	const char *name;
	uint64_t id;
	bool is_negative;
};

/* Where it is scheduled, or where it is applied. */
struct update {
	struct client client;
	int64_t requested_ns;
	int64_t ts_ns;
	const struct timeline_event *event;
	const struct timeline_event *vsync; /* that shows an applied one, or NULL */
};

typedef ARRAY_OF(struct update) update_list;

struct latencies {
	const struct foreign *foreign;
	update_list scheduled, applied;
	size_t last_apply;
	uint64_t n_without_args, n_untraced;
};

enum latency {
	REQUESTED_TO_DISPLAY,
	SCHEDULE_TO_APPLY,
	APPLY_TO_DISPLAY,
	N_LATENCIES
};

static const char *const latency_names[N_LATENCIES] = {
	[REQUESTED_TO_DISPLAY] = "requested_presentation_time_to_display_latency",
	[SCHEDULE_TO_APPLY] = "schedule_update_to_apply_update_latency",
	[APPLY_TO_DISPLAY] = "apply_update_to_display_latency",
};

static void
latencies_deinit(struct latencies *latencies)
{
	free(latencies->scheduled.items);
	free(latencies->applied.items);
}

/* Either arg may be absent, but not of another type. */
static bool
read_client(const struct timeline *timeline, const struct timeline_event *event, uint32_t name_key,
	    uint32_t id_key, struct client *out)
{
	struct trace_arg name, id;

	if (!timeline_arg(timeline, event, name_key, &name))
		name = TRACE_STRING(ARG_SESSION_NAME, "");
	if (!timeline_arg(timeline, event, id_key, &id))
		id = TRACE_UINT(ARG_SESSION_ID, 0);
	if (name.type != TRACE_ARG_STRING ||
	    (id.type != TRACE_ARG_INT && id.type != TRACE_ARG_UINT))
		return false;
	out->name = name.string_value;
	out->is_negative = id.type == TRACE_ARG_INT && id.int_value < 0;
	out->id = out->is_negative ? -id.uint_value : id.uint_value;
	return true;
}

static int
collect(struct latencies *latencies, enum foreign_role role, update_list *out)
{
	const struct foreign *foreign = latencies->foreign;
	const struct timeline *timeline = foreign->timeline;
	uint32_t name_key = timeline_key(timeline, ARG_SESSION_NAME);
	uint32_t id_key = timeline_key(timeline, ARG_SESSION_ID);
	uint32_t requested_key = timeline_key(timeline, ARG_REQUESTED_TIME);

	ARRAY_FOR_EACH (event, &foreign->events[role]) {
		struct update update = { .ts_ns = (*event)->ts_ns, .event = *event };

		if (!read_client(timeline, *event, name_key, id_key, &update.client) ||
		    !timeline_int_arg(timeline, *event, requested_key, &update.requested_ns))
			latencies->n_without_args += foreign_covers(foreign, update.ts_ns);
		else if (ARRAY_APPEND(out, update) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int
compare_clients(const struct client *a, const struct client *b)
{
	int order = a->name == b->name ? 0 : strcmp(a->name, b->name);

	if (order == 0)
		order = COMPARE(b->is_negative, a->is_negative);
	return order ? order : COMPARE(a->id, b->id);
}

static int
compare_requests(const struct update *a, const struct update *b)
{
	int order = compare_clients(&a->client, &b->client);

	return order ? order : COMPARE(a->requested_ns, b->requested_ns);
}

static int
by_client_and_order(const void *a, const void *b)
{
	const struct update *first = a, *second = b;
	int order = compare_clients(&first->client, &second->client);

	return order ? order : COMPARE(first->event, second->event);
}

static int
by_request_and_order(const void *a, const void *b)
{
	const struct update *first = a, *second = b;
	int order = compare_requests(first, second);

	return order ? order : COMPARE(first->event, second->event);
}

static bool
is_before(const struct update *a, const struct update *b)
{
	int order = compare_requests(a, b);

	return order ? order < 0 : a->ts_ns < b->ts_ns;
}

static const struct update *
find_apply(struct latencies *latencies, const struct update *update)
{
	const update_list *applied = &latencies->applied;
	size_t index = ARRAY_COUNT_BEFORE_FROM(applied, latencies->last_apply, apply,
					       is_before(apply, update));

	latencies->last_apply = index;
	if (index == applied->count || compare_requests(update, &applied->items[index]) != 0)
		return NULL;
	return &applied->items[index];
}

#define N_STEPS 4

/* `places` has where each step ended for the update before. */
static const struct timeline_event *
find_vsync(const struct foreign *foreign, const struct timeline_event *apply,
	   size_t places[N_STEPS])
{
	static const struct {
		enum foreign_role role;
		bool follows_end; /* of the step before; or else its start */
	} steps[N_STEPS] = {
		{ SCENIC_PRESENT_CALL, true },
		{ SCENIC_COMPOSITOR, true },
		{ SCENIC_RETIRE, false },
		{ SCENIC_DRIVER_VSYNC, false },
	};
	const struct timeline_event *event = apply;

	for (size_t i = 0; i < N_STEPS; i++) {
		const event_list *events = &foreign->events[steps[i].role];
		int64_t from_ns = steps[i].follows_end ? event_end(event) : event->ts_ns;

		places[i] = ARRAY_COUNT_BEFORE_FROM(events, places[i], at, (*at)->ts_ns < from_ns);
		if (places[i] == events->count)
			return NULL;
		event = events->items[places[i]];
	}
	return event;
}

static bool
trace_update(struct latencies *latencies, const struct update *update, double ms[N_LATENCIES])
{
	const struct update *apply = find_apply(latencies, update);
	const struct timeline_event *vsync = apply ? apply->vsync : NULL;
	int64_t wanted_ns = MAX(update->ts_ns, update->requested_ns), wait_ns;

	if (!vsync)
		return false;
	if (__builtin_sub_overflow(vsync->ts_ns, wanted_ns, &wait_ns))
		ms[REQUESTED_TO_DISPLAY] = ns_to_ms(vsync->ts_ns) - ns_to_ms(wanted_ns);
	else
		ms[REQUESTED_TO_DISPLAY] = ns_to_ms(wait_ns);
	ms[SCHEDULE_TO_APPLY] = ns_to_ms(event_end(apply->event) - update->ts_ns);
	ms[APPLY_TO_DISPLAY] = ns_to_ms(vsync->ts_ns - apply->ts_ns);
	return true;
}

static struct metric *
get_metric(struct metric_set *set, const char *client, enum latency latency)
{
	struct metric *metric;
	char *name;

	if (asprintf(&name, "%s_%s", client, latency_names[latency]) < 0)
		return NULL;
	metric = metric_get(set, name, METRIC_MS);
	free(name);
	return metric;
}

static bool
is_chosen(const struct foreign *foreign, const char *name, const char *name_and_id)
{
	const char *wanted = foreign->options->surface;

	if (!wanted)
		return true;
	report_add_choice(foreign->report, "%s", name_and_id);
	if (strcmp(wanted, name) != 0 && strcmp(wanted, name_and_id) != 0)
		return false;
	foreign->report->has_chosen = true;
	return true;
}

static int
measure_client(struct latencies *latencies, const struct update *updates, size_t count)
{
	const struct foreign *foreign = latencies->foreign;
	const struct client *client = &updates[0].client;
	struct metric_set *set = &foreign->report->set;
	struct metric *metrics[N_LATENCIES] = { 0 };
	char *name;

	if (asprintf(&name, "%s_%s%" PRIu64, client->name, client->is_negative ? "-" : "",
		     client->id) < 0)
		return -ENOMEM;
	if (!is_chosen(foreign, client->name, name))
		count = 0;
	for (size_t i = 0; i < count; i++) {
		double ms[N_LATENCIES];

		if (!foreign_covers(foreign, updates[i].ts_ns))
			continue;
		if (!trace_update(latencies, &updates[i], ms)) {
			latencies->n_untraced++;
			continue;
		}
		for (enum latency latency = 0; latency < N_LATENCIES; latency++) {
			if (!metrics[latency])
				metrics[latency] = get_metric(set, name, latency);
			metric_append(set, metrics[latency], ms[latency]);
		}
	}
	free(name);
	return 0;
}

int
scenic_measure_latencies(const struct foreign *foreign)
{
	CLEANUP(latencies_deinit) struct latencies latencies = { .foreign = foreign };
	update_list *scheduled = &latencies.scheduled;
	size_t places[N_STEPS] = { 0 };

	if (collect(&latencies, SCENIC_SCHEDULE, scheduled) < 0 ||
	    collect(&latencies, SCENIC_APPLY, &latencies.applied) < 0)
		return -ENOMEM;
	ARRAY_FOR_EACH (apply, &latencies.applied)
		apply->vsync = find_vsync(foreign, apply->event, places);
	ARRAY_SORT(scheduled, by_client_and_order);
	ARRAY_SORT(&latencies.applied, by_request_and_order);

	for (size_t first = 0, end = 0; first < scheduled->count; first = end) {
		const struct update *updates = &scheduled->items[first];

		while (end < scheduled->count &&
		       compare_clients(&updates->client, &scheduled->items[end].client) == 0)
			end++;
		if (measure_client(&latencies, updates, end - first) < 0)
			return -ENOMEM;
	}
	report_note_count(foreign->report,
			  "update events left out, for lack of a client or a requested time",
			  latencies.n_without_args);
	report_note_count(foreign->report,
			  "updates left out, since they cannot be followed to the display",
			  latencies.n_untraced);
	return 0;
}
