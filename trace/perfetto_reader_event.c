/* Track events, with their args, flows and counter values. */
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "trace/perfetto_reader_private.h"

/* An event as far as it has been read. */
struct draft {
	struct reader *reader;
	struct sequence *sequence;
	struct trace_event event;
	uint64_t type, track_uuid;
	bool has_value, has_legacy_time;
	size_t n_details; /* that the event model has no place for */
	size_t n_extra_tracks, n_extra_values;
	uint64_t *extra_tracks, *extra_values;
};

static void
add_category(struct draft *draft, const char *category)
{
	char *joined = draft->reader->categories;
	size_t size = sizeof(draft->reader->categories), length;

	if (LIKELY(draft->event.category[0] == '\0')) {
		draft->event.category = category;
		return;
	}
	length = strnlen(draft->event.category, size);
	if (length + 1 + strnlen(category, size) >= size) {
		draft->n_details++;
		return;
	}
	memmove(joined, draft->event.category, length);
	joined[length] = ',';
	text_copy(joined + length + 1, size - length - 1, category);
	draft->event.category = joined;
}

/* False for a field that holds no plain value. */
static bool
read_arg_value(struct draft *draft, const struct wire_field *field, struct trace_arg *arg)
{
	const char *key = arg->key;

	switch (field->tag) {
	case VARINT_FIELD(ARG_BOOL):
		*arg = TRACE_BOOL(key, field->value != 0);
		return true;
	case VARINT_FIELD(ARG_INT):
		*arg = TRACE_INT(key, (int64_t)field->value);
		return true;
	case VARINT_FIELD(ARG_UINT):
	case VARINT_FIELD(ARG_POINTER):
		*arg = TRACE_UINT(key, field->value);
		return true;
	case FIXED64_FIELD(ARG_DOUBLE):
		arg->type = TRACE_ARG_DOUBLE;
		arg->double_value = wire_double(field);
		return true;
	case BYTES_FIELD(ARG_STRING):
		*arg = TRACE_STRING(key, reader_text(draft->reader, field));
		return true;
	case VARINT_FIELD(ARG_STRING_ID):
		*arg = TRACE_STRING(key, sequence_string(draft->reader, draft->sequence,
							 STRINGS_ARG_VALUES, field->value));
		return true;
	default:
		return false;
	}
}

static int
add_arg(struct draft *draft, struct wire_message message)
{
	struct reader *reader = draft->reader;
	struct trace_arg arg = { .key = "" };
	struct wire_field field;
	bool has_value = false;
	int r;

	while (wire_next(&message, &field)) {
		if (field.tag == VARINT_FIELD(ARG_KEY_ID))
			arg.key = sequence_string(reader, draft->sequence, STRINGS_ARG_KEYS,
						  field.value);
		else if (field.tag == BYTES_FIELD(ARG_KEY))
			arg.key = reader_text(reader, &field);
		else
			has_value |= read_arg_value(draft, &field, &arg);
	}
	if (!has_value) {
		draft->n_details++;
		return 0;
	}
	r = reader_make_room(reader, &reader->args, (draft->event.n_args + 1) * sizeof(arg));
	if (r < 0)
		return r;
	((struct trace_arg *)reader->args.data)[draft->event.n_args++] = arg;
	draft->event.args = reader->args.data;
	return 0;
}

static int
add_flow(struct draft *draft, uint64_t id, bool ends)
{
	struct room *flows = &draft->reader->flows;
	struct trace_flow flow = { id, ends };
	int r = reader_make_room(draft->reader, flows, (draft->event.n_flows + 1) * sizeof(flow));

	if (r < 0)
		return r;
	((struct trace_flow *)flows->data)[draft->event.n_flows++] = flow;
	draft->event.flows = flows->data;
	return 0;
}

static void
add_extra(struct draft *draft, uint64_t *list, size_t *count, uint64_t value)
{
	if (*count < MAX_EXTRA_COUNTERS)
		list[(*count)++] = value;
	else
		draft->n_details++;
}

static ALWAYS_INLINE int
read_field(struct draft *draft, const struct wire_message *message, const struct wire_field *field)
{
	struct reader *reader = draft->reader;
	struct trace_event *event = &draft->event;

	switch (field->tag) {
	case VARINT_FIELD(EVENT_TYPE):
		draft->type = field->value;
		return 0;
	case VARINT_FIELD(EVENT_TRACK):
		draft->track_uuid = field->value;
		return 0;
	case VARINT_FIELD(EVENT_CATEGORY_ID):
		add_category(draft, sequence_string(reader, draft->sequence, STRINGS_CATEGORIES,
						    field->value));
		return 0;
	case BYTES_FIELD(EVENT_CATEGORY):
		add_category(draft, reader_text(reader, field));
		return 0;
	case VARINT_FIELD(EVENT_NAME_ID):
		event->name = sequence_string(reader, draft->sequence, STRINGS_NAMES, field->value);
		return 0;
	case BYTES_FIELD(EVENT_NAME):
		event->name = reader_text(reader, field);
		return 0;
	case BYTES_FIELD(EVENT_ARG):
		return add_arg(draft, wire_enter(message, field));
	case FIXED64_FIELD(EVENT_FLOW):
	case VARINT_FIELD(EVENT_OLD_FLOW):
		return add_flow(draft, field->value, false);
	case FIXED64_FIELD(EVENT_FLOW_END):
	case VARINT_FIELD(EVENT_OLD_FLOW_END):
		return add_flow(draft, field->value, true);
	case VARINT_FIELD(EVENT_INT_VALUE):
		event->value = (double)(int64_t)field->value;
		draft->has_value = true;
		return 0;
	case FIXED64_FIELD(EVENT_DOUBLE_VALUE):
		event->value = wire_double(field);
		draft->has_value = true;
		return 0;
	case VARINT_FIELD(EVENT_EXTRA_TRACK):
		add_extra(draft, draft->extra_tracks, &draft->n_extra_tracks, field->value);
		return 0;
	case VARINT_FIELD(EVENT_EXTRA_VALUE):
		add_extra(draft, draft->extra_values, &draft->n_extra_values, field->value);
		return 0;
	case VARINT_FIELD(EVENT_THREAD_TIME_US):
		event->thread_time_ns = field->value * NS_PER_US;
		event->has_thread_time = true;
		return 0;
	case VARINT_FIELD(EVENT_DELTA_US):
	case VARINT_FIELD(EVENT_ABSOLUTE_US):
		draft->has_legacy_time = true;
		return 0;
	default:
		draft->n_details++;
		return 0;
	}
}

static double
counter_value(const struct draft *draft, struct track *counter, double value)
{
	value *= (double)counter->multiplier;
	if (!counter->is_incremental)
		return value;
	if (counter->total_generation != draft->sequence->generation)
		counter->total = 0;
	counter->total_generation = draft->sequence->generation;
	counter->total += value;
	return counter->total;
}

static void
set_thread_time(struct draft *draft, struct track *clock, uint64_t value)
{
	double total = counter_value(draft, clock, (double)(int64_t)value);

	draft->event.has_thread_time = !clock->is_incremental || (total >= 0 && total < 0x1p64);
	if (draft->event.has_thread_time)
		draft->event.thread_time_ns =
			clock->is_incremental ? (uint64_t)total : value * clock->multiplier;
}

/* Also for events that are skipped, since an incremental counter needs every step. */
static void
read_extra_counters(struct draft *draft)
{
	const uint64_t *uuids = draft->extra_tracks;
	size_t n_uuids = draft->n_extra_tracks;

	if (n_uuids == 0) {
		uuids = draft->sequence->defaults.extra_tracks;
		n_uuids = draft->sequence->defaults.n_extra_tracks;
	}
	for (size_t i = 0; i < draft->n_extra_values; i++) {
		struct track *counter =
			i < n_uuids ? id_map_find(draft->reader->tracks, uuids[i]) : NULL;

		if (counter && counter->is_thread_time) {
			set_thread_time(draft, counter, draft->extra_values[i]);
			continue;
		}
		if (counter)
			counter_value(draft, counter, (double)(int64_t)draft->extra_values[i]);
		draft->n_details++;
	}
}

static void
finish_counter(struct draft *draft, struct track *counter)
{
	struct trace_event *event = &draft->event;

	event->value = counter_value(draft, counter, event->value);
	event->is_gap = !draft->has_value || !isfinite(event->value);
	for (size_t i = 0; i < event->n_args; i++) {
		const struct trace_arg *arg = &event->args[i];

		if (arg->type == TRACE_ARG_BOOL && strcmp(arg->key, PERFETTO_GAP_ARG) == 0)
			event->is_gap |= arg->bool_value;
		else
			draft->n_details++;
	}
	if (event->is_gap)
		event->value = 0;
	event->n_args = 0;
}

/* Leaves only what the event model allows for this type of event on this track. */
static void
fit_to_model(struct draft *draft, struct track *track)
{
	static const enum trace_event_type types[] = {
		[EVENT_TYPE_BEGIN] = TRACE_BEGIN,
		[EVENT_TYPE_END] = TRACE_END,
		[EVENT_TYPE_INSTANT] = TRACE_INSTANT,
		[EVENT_TYPE_COUNTER] = TRACE_COUNTER,
	};
	struct trace_event *event = &draft->event;

	event->type = types[draft->type];
	event->track_id = track->model.id;
	event->has_thread_time &=
		track->model.kind == TRACE_TRACK_THREAD && event->type != TRACE_INSTANT;
	if (event->type == TRACE_COUNTER)
		finish_counter(draft, track);
	else
		event->value = 0;
	if (event->type == TRACE_END)
		event->category = "";
	if (event->type == TRACE_END || event->type == TRACE_COUNTER) {
		event->name = "";
		draft->n_details += event->n_flows;
		event->n_flows = 0;
	}
}

static int
deliver(struct draft *draft)
{
	struct reader *reader = draft->reader;
	struct track *track = id_map_find(reader->tracks, draft->track_uuid);
	int r = 0;

	if (draft->type < EVENT_TYPE_BEGIN || draft->type > EVENT_TYPE_COUNTER ||
	    draft->has_legacy_time) {
		reader->skipped[SKIP_OTHER_EVENT]++;
		return 0;
	}
	if (!track || track->is_thread_time ||
	    (track->model.kind == TRACE_TRACK_COUNTER) != (draft->type == EVENT_TYPE_COUNTER)) {
		reader->skipped[SKIP_NO_TRACK]++;
		return 0;
	}
	if (UNLIKELY(!track->is_declared))
		r = track_declare(reader, track);
	/* For a trace without a snapshot, the sink gets clocks that are all 0. */
	if (UNLIKELY(r == 0 && !reader->has_sent_clocks)) {
		reader->has_unsent_clocks = true;
		r = reader_start(reader);
	}
	if (r < 0)
		return r;
	fit_to_model(draft, track);
	reader->skipped[SKIP_DETAIL] += draft->n_details;
	return reader->sink->event(reader->sink, &draft->event);
}

int
event_read(struct reader *reader, struct sequence *sequence, uint64_t ts_ns,
	   struct wire_message message)
{
	uint64_t extra_tracks[MAX_EXTRA_COUNTERS], extra_values[MAX_EXTRA_COUNTERS];
	struct draft draft = {
		.reader = reader,
		.sequence = sequence,
		.event = { .ts_ns = ts_ns, .category = "", .name = "" },
		.track_uuid = sequence->defaults.track_uuid,
		.extra_tracks = extra_tracks,
		.extra_values = extra_values,
	};
	struct wire_field field;

	while (wire_next(&message, &field)) {
		int r = read_field(&draft, &message, &field);

		if (r < 0)
			return r;
	}
	if (reader->broken)
		return 0;
	if (draft.n_extra_values > 0)
		read_extra_counters(&draft);
	return deliver(&draft);
}
