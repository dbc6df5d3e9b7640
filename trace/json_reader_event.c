/* Gives the event that has been collected to the builder. */
#include <math.h>

#include "trace/json_number.h"
#include "trace/json_reader_private.h"

static int
skip(struct json_reader *reader, enum json_skip reason)
{
	reader->skipped[reason]++;
	return 0;
}

static int
keep_field(struct json_reader *reader, enum field field, uint32_t *out)
{
	return json_keep_text(reader, event_field(&reader->event, field), out);
}

static int
find_label(struct json_reader *reader, struct slice name_text, uint32_t *name, uint32_t *out)
{
	uint32_t category;

	if (keep_field(reader, FIELD_CATEGORY, &category) < 0 ||
	    json_keep_text(reader, name_text, name) < 0)
		return -ENOMEM;
	return timeline_builder_label(reader->builder, category, *name, out);
}

static enum field
id_field(const struct raw_event *event)
{
	if (event_has(event, FIELD_ID))
		return FIELD_ID;
	return event_has(event, FIELD_GLOBAL_ID) ? FIELD_GLOBAL_ID : FIELD_LOCAL_ID;
}

/* Gives one number to the events that have equal labels and ids. */
static int
number_id(struct json_reader *reader, struct text_table *table, uint32_t label, enum field field,
	  uint32_t *out)
{
	const struct raw_event *event = &reader->event;
	struct slice id = event_field(event, field);
	uint32_t prefix[] = { label, TIMELINE_NO_TRACK };

	if (field == FIELD_LOCAL_ID && event_has(event, field) &&
	    json_track_of_process(reader, &prefix[1]) < 0)
		return -ENOMEM;
	if (ARRAY_RESERVE(&reader->group_key, sizeof(prefix) + id.length) < 0)
		return -ENOMEM;
	memcpy(mempcpy(reader->group_key.items, prefix, sizeof(prefix)), event_text(event, id),
	       id.length);
	return text_table_add(table, reader->group_key.items, sizeof(prefix) + id.length, out);
}

static int
add_arg(struct json_reader *reader, const struct raw_arg *raw)
{
	const struct raw_event *event = &reader->event;
	struct trace_arg arg = { .type = TRACE_ARG_BOOL, .uint_value = raw->type == VALUE_TRUE };
	uint32_t key, text;

	if (raw->type == VALUE_NULL)
		return skip(reader, JSON_SKIP_ARG);
	if (reader->keeps_all)
		text_make_utf8(event_text(event, raw->key), raw->key.length);
	if (timeline_builder_key(reader->builder, event_text(event, raw->key), raw->key.length,
				 &key) < 0)
		return -ENOMEM;
	if (key == 0)
		return 0;
	if (raw->type == VALUE_NUMBER)
		json_number_to_arg(event_text(event, raw->value), raw->value.length, &arg);
	if (raw->type != VALUE_STRING)
		return timeline_builder_arg(reader->builder, key, arg.type, arg.uint_value);
	if (json_keep_text(reader, raw->value, &text) < 0)
		return -ENOMEM;
	return timeline_builder_arg(reader->builder, key, TRACE_ARG_STRING, text);
}

/* A flow that an event declares itself, with `bind_id`. */
static int
add_bound_flow(struct json_reader *reader, const struct timeline_draft *draft)
{
	bool arrives = event_has(&reader->event, FIELD_FLOW_IN);
	bool leaves = event_has(&reader->event, FIELD_FLOW_OUT);
	struct timeline_flow_point point = {
		.ts_ns = draft->ts_ns,
		.track = draft->track,
		.role = !arrives ? FLOW_START
			: leaves ? FLOW_STEP
				 : FLOW_END,
	};

	if (!reader->keeps_all || draft->type == DRAFT_END || (!arrives && !leaves))
		return skip(reader, JSON_SKIP_FIELD);
	if (number_id(reader, &reader->flow_ids, UINT32_MAX, FIELD_BIND_ID, &point.id) < 0)
		return -ENOMEM;
	return timeline_builder_flow_point(reader->builder, &point);
}

/* Completes a draft that has its type, its track, its label and what pairs it. */
static int
add_draft(struct json_reader *reader, struct timeline_draft *draft)
{
	const struct raw_event *event = &reader->event;

	draft->ts_ns = event->fields[FIELD_TS].ns;
	draft->has_thread_clock = draft->type != DRAFT_INSTANT && event_has(event, FIELD_TTS) &&
				  (reader->keeps_all || draft->type != DRAFT_SPAN);
	draft->thread_clock_ns = event->fields[FIELD_TTS].ns;
	draft->has_thread_length = draft->type == DRAFT_SPAN && event_has(event, FIELD_TDUR);
	draft->thread_length_ns = event->fields[FIELD_TDUR].ns;
	draft->duration_ns = event->fields[FIELD_DUR].ns;
	ARRAY_FOR_EACH (arg, &event->args)
		if (add_arg(reader, arg) < 0)
			return -ENOMEM;
	if (timeline_builder_add(reader->builder, draft) < 0)
		return -ENOMEM;
	return event_has(event, FIELD_BIND_ID) ? add_bound_flow(reader, draft) : 0;
}

static int
find_instant_track(struct json_reader *reader, uint32_t *out)
{
	struct slice scope = event_field(&reader->event, FIELD_SCOPE);

	if (event_text_is(&reader->event, scope, "p"))
		return json_track_of_process(reader, out);
	if (event_text_is(&reader->event, scope, "g"))
		return json_track_of_machine(reader, out);
	return json_track_of_thread(reader, out);
}

static int
add_on_thread(struct json_reader *reader, enum timeline_draft_type type)
{
	const struct raw_event *event = &reader->event;
	struct timeline_draft draft = { .type = type };
	uint32_t name;

	if (type == DRAFT_SPAN && (!event_has(event, FIELD_DUR) || event->fields[FIELD_DUR].ns < 0))
		return skip(reader, JSON_SKIP_NO_LENGTH);
	if (type != DRAFT_END &&
	    find_label(reader, event_field(event, FIELD_NAME), &name, &draft.label) < 0)
		return -ENOMEM;
	if ((type == DRAFT_INSTANT ? find_instant_track : json_track_of_thread)(reader,
										&draft.track) < 0)
		return -ENOMEM;
	return add_draft(reader, &draft);
}

static int
add_async(struct json_reader *reader, enum timeline_draft_type type)
{
	const struct raw_event *event = &reader->event;
	struct timeline_draft draft = { .type = type };
	uint32_t name;

	if (find_label(reader, event_field(event, FIELD_NAME), &name, &draft.label) < 0 ||
	    (type != DRAFT_END && json_track_of_async(reader, name, &draft.track) < 0))
		return -ENOMEM;
	if (type == DRAFT_INSTANT)
		return add_draft(reader, &draft);
	if (number_id(reader, &reader->groups, draft.label, id_field(event), &draft.group) < 0 ||
	    (event_has(event, FIELD_TTS) && json_track_of_thread(reader, &draft.thread) < 0))
		return -ENOMEM;
	draft.group++;
	return add_draft(reader, &draft);
}

/* Some writers quote their numbers. NAN is a gap. */
static bool
read_sample(const struct raw_event *event, const struct raw_arg *arg, double *out)
{
	const char *text = event_text(event, arg->value);
	char *end = NULL;

	if (arg->is_nested || arg->type == VALUE_TRUE || arg->type == VALUE_FALSE)
		return false;
	if (arg->type == VALUE_STRING)
		*out = strtod(text, &end);
	else
		*out = arg->type == VALUE_NUMBER ? json_double(text, arg->value.length) : NAN;
	if (!isfinite(*out) || event_has(event, FIELD_GAP))
		*out = NAN;
	return !end || (end > text && end == text + arg->value.length);
}

static int
add_counter(struct json_reader *reader)
{
	const struct raw_event *event = &reader->event;
	struct timeline_draft draft = { .type = DRAFT_COUNTER,
					.ts_ns = event->fields[FIELD_TS].ns };
	bool has_id = event_has(event, id_field(event));
	uint32_t name, id = 0;

	if (find_label(reader, (struct slice){ 0, 0 }, &name, &draft.label) < 0 ||
	    keep_field(reader, FIELD_NAME, &name) < 0 ||
	    (has_id && keep_field(reader, id_field(event), &id) < 0))
		return -ENOMEM;
	ARRAY_FOR_EACH (arg, &event->args) {
		bool has_series = !event_text_is(event, arg->key, "value");
		uint32_t series = 0;

		if (!read_sample(event, arg, &draft.value)) {
			skip(reader, JSON_SKIP_ARG);
			continue;
		}
		if ((has_series && json_keep_text(reader, arg->key, &series) < 0) ||
		    json_track_of_counter(reader, name + 1, series + has_series, id + has_id,
					  &draft.track) < 0 ||
		    timeline_builder_add(reader->builder, &draft) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int
add_flow_point(struct json_reader *reader, enum timeline_flow_role role)
{
	const struct raw_event *event = &reader->event;
	struct timeline_flow_point point = {
		.ts_ns = event->fields[FIELD_TS].ns,
		.role = role,
		.binds_to_next = role == FLOW_END &&
				 !event_text_is(event, event_field(event, FIELD_BINDING), "e"),
	};
	uint32_t name, label;

	if (!reader->keeps_all)
		return 0;
	reader->skipped[JSON_SKIP_ARG] += event->args.count;
	if (find_label(reader, event_field(event, FIELD_NAME), &name, &label) < 0 ||
	    json_track_of_thread(reader, &point.track) < 0 ||
	    number_id(reader, &reader->flow_ids, label, id_field(event), &point.id) < 0)
		return -ENOMEM;
	return timeline_builder_flow_point(reader->builder, &point);
}

static int
add_metadata(struct json_reader *reader)
{
	const struct raw_event *event = &reader->event;
	struct slice kind = event_field(event, FIELD_NAME);
	bool is_process = event_text_is(event, kind, "process_name");
	const struct raw_arg *name = NULL;
	uint32_t track, text;

	ARRAY_FOR_EACH (arg, &event->args)
		if (arg->type >= VALUE_NUMBER && event_text_is(event, arg->key, "name"))
			name = arg;
	if (!name || (!is_process && !event_text_is(event, kind, "thread_name")))
		return skip(reader, JSON_SKIP_METADATA);
	if ((is_process ? json_track_of_process : json_track_of_thread)(reader, &track) < 0 ||
	    json_keep_text(reader, name->value, &text) < 0)
		return -ENOMEM;
	timeline_builder_peek(reader->builder)->tracks.items[track].model.name =
		timeline_builder_text_at(reader->builder, text);
	return 0;
}

int
json_event_add(struct json_reader *reader)
{
	const struct raw_event *event = &reader->event;

	if (!event_has(event, FIELD_PHASE))
		return skip(reader, JSON_SKIP_NO_EVENT);
	if (event->phase == 'M')
		return add_metadata(reader);
	if (!event_has(event, FIELD_TS))
		return skip(reader, JSON_SKIP_NO_TIME);
	reader->skipped[JSON_SKIP_ARG] += event->n_lost_args;
	reader->skipped[JSON_SKIP_FIELD] += event->n_other_fields;
	switch (event->phase) {
	case 'X':
		return add_on_thread(reader, DRAFT_SPAN);
	case 'B':
		return add_on_thread(reader, DRAFT_BEGIN);
	case 'E':
		return add_on_thread(reader, DRAFT_END);
	case 'i':
	case 'I':
		return add_on_thread(reader, DRAFT_INSTANT);
	case 'b':
	case 'S':
		return add_async(reader, DRAFT_BEGIN);
	case 'e':
	case 'F':
		return add_async(reader, DRAFT_END);
	case 'n':
		return add_async(reader, DRAFT_INSTANT);
	case 'C':
		return add_counter(reader);
	case 's':
		return add_flow_point(reader, FLOW_START);
	case 't':
		return add_flow_point(reader, FLOW_STEP);
	case 'f':
		return add_flow_point(reader, FLOW_END);
	default:
		return skip(reader, JSON_SKIP_PHASE);
	}
}
