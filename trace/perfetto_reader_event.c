/* Track events, with their flows and counter values. */
#include <math.h>

#include "base/clock.h"
#include "trace/perfetto_reader_private.h"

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

int
event_add_flow(struct draft *draft, uint64_t id, bool ends)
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

/* It is on the monotonic clock, which a trace without a snapshot has for its own. */
static void
set_legacy_time(struct draft *draft, uint64_t us)
{
	draft->event.ts_ns = us * NS_PER_US + draft->reader->clocks[CLOCK_ID_MONOTONIC].offset_ns;
	draft->has_time = true;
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
		draft->has_track_uuid = true;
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
		return arg_read(draft, field->data, (size_t)field->value);
	case FIXED64_FIELD(EVENT_FLOW):
	case VARINT_FIELD(EVENT_OLD_FLOW):
		return event_add_flow(draft, field->value, false);
	case FIXED64_FIELD(EVENT_FLOW_END):
	case VARINT_FIELD(EVENT_OLD_FLOW_END):
		return event_add_flow(draft, field->value, true);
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
	case VARINT_FIELD(EVENT_THREAD_TIME_DELTA_US):
		draft->sequence->thread.thread_time_us += field->value;
		event->thread_time_ns = draft->sequence->thread.thread_time_us * NS_PER_US;
		event->has_thread_time = draft->sequence->thread.is_known;
		return 0;
	case VARINT_FIELD(EVENT_DELTA_US):
		draft->sequence->thread.ts_us += field->value;
		set_legacy_time(draft, draft->sequence->thread.ts_us);
		draft->has_time = draft->sequence->thread.is_known;
		return 0;
	case VARINT_FIELD(EVENT_ABSOLUTE_US):
		if (field->value)
			set_legacy_time(draft, field->value);
		return 0;
	case BYTES_FIELD(EVENT_LEGACY):
		draft->legacy = wire_enter(message, field);
		return 0;
	case BYTES_FIELD(EVENT_GPU_CORRELATION):
		stage_read_correlation(draft, wire_enter(message, field));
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

int
event_send(struct reader *reader, struct track *track, struct trace_event *event)
{
	int r = 0;

	if (track->is_thread_time ||
	    (track->model.kind == TRACE_TRACK_COUNTER) != (event->type == TRACE_COUNTER))
		return reader_skip(reader, SKIP_NO_TRACK);
	if (UNLIKELY(!track->is_declared))
		r = track_declare(reader, track);
	/* For a trace without a snapshot, the sink gets clocks that are all 0. */
	if (UNLIKELY(r == 0 && !reader->has_sent_clocks)) {
		reader->has_unsent_clocks = true;
		r = reader_start(reader);
	}
	if (r < 0)
		return r;
	event->track_id = track->model.id;
	event->has_thread_time &=
		track->model.kind == TRACE_TRACK_THREAD && event->type != TRACE_INSTANT;
	if (event->type == TRACE_END)
		event->category = "";
	if (event->type == TRACE_END || event->type == TRACE_COUNTER) {
		event->name = "";
		reader->skipped[SKIP_DETAIL] += event->n_flows;
		event->n_flows = 0;
	}
	return reader->sink->event(reader->sink, event);
}

static NOINLINE int
deliver_without_track(struct draft *draft)
{
	struct trace_track model = { .kind = TRACE_TRACK_LANE, .name = "Default Track" };
	struct track *track;
	int r;

	if (draft->track_uuid)
		return held_add(draft->reader, draft->track_uuid, &draft->event);
	r = track_make(draft->reader, id_mix(MADE_DEFAULT, 0), NULL, model, &track);
	return r < 0 ? r : event_send(draft->reader, track, &draft->event);
}

int
event_deliver(struct draft *draft, struct track *track)
{
	if (draft->event.type != TRACE_COUNTER)
		draft->event.value = 0;
	else if (track && track->model.kind == TRACE_TRACK_COUNTER)
		finish_counter(draft, track);
	else
		return reader_skip(draft->reader, SKIP_NO_TRACK);
	draft->reader->skipped[SKIP_DETAIL] += draft->n_details;
	return LIKELY(track) ? event_send(draft->reader, track, &draft->event)
			     : deliver_without_track(draft);
}

static int
deliver(struct draft *draft)
{
	if (!draft->has_time)
		return reader_skip(draft->reader, SKIP_NO_TIME);
	/* An event that names no track is on its writer's thread, as a legacy one is. */
	if (UNLIKELY(draft->legacy.at || (!draft->track_uuid && !draft->has_track_uuid)) &&
	    draft->type != EVENT_TYPE_COUNTER)
		return legacy_deliver(draft);
	if (draft->type < EVENT_TYPE_BEGIN || draft->type > EVENT_TYPE_COUNTER)
		return reader_skip(draft->reader, SKIP_OTHER_EVENT);
	draft->event.type = event_type_of(draft->type);
	return event_deliver(draft, reader_find_track(draft->reader, draft->track_uuid));
}

FLATTEN int
event_read(struct reader *reader, struct sequence *sequence, const uint64_t *ts_ns,
	   const uint8_t *data, size_t size)
{
	struct wire_message message = { data, data + size, &reader->broken };
	struct draft draft = reader->blank_draft;
	struct wire_field field;

	draft.sequence = sequence;
	draft.event.ts_ns = ts_ns ? *ts_ns : 0;
	draft.has_time = ts_ns != NULL;
	draft.track_uuid = sequence->defaults.track_uuid;
	if (UNLIKELY(reader->nested_keys.count > 0))
		args_forget_keys(reader);
	while (wire_next(&message, &field)) {
		int r = read_field(&draft, &message, &field);

		if (r < 0)
			return r;
	}
	if (UNLIKELY(reader->repetition_left < 0))
		return -EMSGSIZE;
	if (reader->broken)
		return 0;
	if (draft.n_extra_values > 0)
		read_extra_counters(&draft);
	return deliver(&draft);
}
