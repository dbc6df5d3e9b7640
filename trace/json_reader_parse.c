/* yajl's callbacks: finds the events in the document, and collects the members of each. */
#include "trace/json_clocks.h"
#include "trace/json_number.h"
#include "trace/json_reader_private.h"

#define IS(literal) (length == sizeof(literal) - 1 && memcmp(text, literal, length) == 0)

/* Besides 0 and an errno, what takes an object or an array may ask for its content to be skipped.
 */
#define SKIP_IT 1

static ALWAYS_INLINE enum field
find_field(const char *text, size_t length)
{
	switch (length) {
	case 1:
		return IS("s") ? FIELD_SCOPE : FIELD_OTHER;
	case 2:
		return IS("ph")   ? FIELD_PHASE
		       : IS("ts") ? FIELD_TS
		       : IS("id") ? FIELD_ID
		       : IS("bp") ? FIELD_BINDING
				  : FIELD_OTHER;
	case 3:
		return IS("pid")   ? FIELD_PID
		       : IS("tid") ? FIELD_TID
		       : IS("cat") ? FIELD_CATEGORY
		       : IS("dur") ? FIELD_DUR
		       : IS("tts") ? FIELD_TTS
		       : IS("id2") ? FIELD_ID2
		       : IS("gap") ? FIELD_GAP
				   : FIELD_OTHER;
	case 4:
		return IS("name")   ? FIELD_NAME
		       : IS("args") ? FIELD_ARGS
		       : IS("tdur") ? FIELD_TDUR
		       : IS("unit") ? FIELD_UNIT
				    : FIELD_OTHER;
	default:
		return IS("holder")     ? FIELD_HOLDER
		       : IS("bind_id")  ? FIELD_BIND_ID
		       : IS("flow_in")  ? FIELD_FLOW_IN
		       : IS("flow_out") ? FIELD_FLOW_OUT
					: FIELD_OTHER;
	}
}

/* What yajl passes is gone by the end of the event. */
static ALWAYS_INLINE int
copy_text(struct raw_event *event, const char *text, size_t length, struct slice *out)
{
	if (ARRAY_RESERVE(&event->bytes, event->bytes.count + length + 1) < 0)
		return -ENOMEM;
	*out = (struct slice){ event->bytes.count, length };
	event->bytes.count += length + 1;
	*(char *)mempcpy(event_text(event, *out), text, length) = '\0';
	return 0;
}

static ALWAYS_INLINE int
read_owner(struct json_reader *reader, const char *text, size_t length, int64_t *out)
{
	struct slice slice;
	uint32_t number;
	int32_t plain;

	if (LIKELY(json_plain_int32(text, length, &plain))) {
		*out = plain;
		return 0;
	}
	if (copy_text(&reader->event, text, length, &slice) < 0 ||
	    json_keep_text(reader, slice, &number) < 0)
		return -ENOMEM;
	*out = OWNER_TEXT + number;
	return 0;
}

/* A value of the wrong type leaves its field absent. */
static ALWAYS_INLINE int
take_field(struct json_reader *reader, enum value_type type, const char *text, size_t length)
{
	struct raw_event *event = &reader->event;
	enum field field = reader->field;
	bool has_text = type == VALUE_STRING || type == VALUE_NUMBER;
	int32_t holder;
	int r = 0;

	if (has_text && field >= FIELD_NAME) {
		r = copy_text(event, text, length, &event->fields[field].text);
	} else if (has_text && (field == FIELD_PID || field == FIELD_TID)) {
		r = read_owner(reader, text, length,
			       field == FIELD_PID ? &event->pid : &event->tid);
	} else if (type == VALUE_NUMBER && field >= FIELD_TS && field <= FIELD_TDUR) {
		event->fields[field].ns = json_microseconds_to_ns(text, length);
	} else if (type == VALUE_STRING && field == FIELD_PHASE) {
		event->phase = (char)(length == 1 ? text[0] : '\0');
		reader->has_phase = true;
	} else if (type == VALUE_NUMBER && field == FIELD_HOLDER) {
		if (json_plain_int32(text, length, &holder) && holder > 1)
			event->holder = (uint32_t)holder - 1;
	} else if (type != VALUE_TRUE || field < FIELD_GAP || field > FIELD_FLOW_OUT) {
		event->n_other_fields += field == FIELD_OTHER;
		return 0;
	}
	event->present |= 1U << field;
	return r;
}

/* Makes the key `outer.inner`, or `outer[N]` in an array. If that is too long, it is empty. */
static NOINLINE int
nest_key(struct json_reader *reader, const char *inner, size_t length)
{
	struct arg_level *level = &reader->arg_levels[reader->n_arg_levels - 1];
	char key[MAX_NESTED_KEY + 32], *end;

	level->n_items++;
	reader->arg_key = (struct slice){ 0, 0 };
	if (level->key.length + length >= MAX_NESTED_KEY)
		return 0;
	end = mempcpy(key, event_text(&reader->event, level->key), level->key.length);
	if (level->is_array) {
		end += sprintf(end, "[%zu]", level->n_items - 1);
	} else {
		*end++ = '.';
		end = mempcpy(end, inner, length);
	}
	return copy_text(&reader->event, key, (size_t)(end - key), &reader->arg_key);
}

static ALWAYS_INLINE int
take_arg(struct json_reader *reader, enum value_type type, const char *text, size_t length)
{
	struct raw_event *event = &reader->event;
	struct raw_arg arg = { .type = type, .is_nested = reader->n_arg_levels > 0 };

	if (UNLIKELY(arg.is_nested)) {
		if (reader->arg_levels[reader->n_arg_levels - 1].is_array &&
		    nest_key(reader, "", 0) < 0)
			return -ENOMEM;
		if (reader->arg_key.length == 0) {
			event->n_lost_args++;
			return SKIP_IT;
		}
	}
	if (type == VALUE_OBJECT || type == VALUE_ARRAY) {
		if (!reader->keeps_all)
			return SKIP_IT;
		/* Each level makes the key longer, so there is room. */
		reader->arg_levels[reader->n_arg_levels++] =
			(struct arg_level){ reader->arg_key, 0, type == VALUE_ARRAY };
		return 0;
	}
	arg.key = reader->arg_key;
	if (copy_text(event, text, length, &arg.value) < 0)
		return -ENOMEM;
	return ARRAY_APPEND(&event->args, arg);
}

static int
enter(struct json_reader *reader, enum json_context context)
{
	reader->context = context;
	return 0;
}

static int
begin_event(struct json_reader *reader)
{
	struct raw_event *event = &reader->event;

	event->present = event->holder = 0;
	event->pid = event->tid = 0;
	event->n_lost_args = event->n_other_fields = 0;
	event->args.count = 0;
	event->bytes.count = 1;
	return enter(reader, IN_EVENT);
}

static int
enter_events(struct json_reader *reader)
{
	reader->has_event_list = true;
	return enter(reader, IN_EVENTS);
}

static int
take_clock_value(struct json_reader *reader, enum value_type type, const char *text, size_t length)
{
	char digits[24];

	if (reader->context == IN_CLOCK_LIST && type == VALUE_OBJECT) {
		reader->clocks = (struct trace_clocks){ 0 };
		return enter(reader, IN_CLOCKS);
	}
	if (reader->context == IN_CLOCKS && reader->clock && type == VALUE_NUMBER &&
	    length < sizeof(digits)) {
		*(char *)mempcpy(digits, text, length) = '\0';
		*reader->clock = strtoull(digits, NULL, 10);
	}
	return SKIP_IT;
}

static NOINLINE int
take_outer_value(struct json_reader *reader, enum value_type type, const char *text, size_t length)
{
	if (reader->context == IN_NOTHING) {
		reader->is_object = type == VALUE_OBJECT;
		return type == VALUE_ARRAY ? enter_events(reader) : enter(reader, IN_DOCUMENT);
	}
	if (reader->context == IN_CLOCK_LIST || reader->context == IN_CLOCKS)
		return take_clock_value(reader, type, text, length);
	if (reader->section == SECTION_CLOCKS && type == VALUE_ARRAY)
		return enter(reader, IN_CLOCK_LIST);
	if (reader->section == SECTION_EVENTS && type == VALUE_ARRAY)
		return enter_events(reader);
	if (reader->section == SECTION_OTHER_DATA && type == VALUE_OBJECT)
		return enter(reader, IN_OTHER_DATA);
	if (reader->section == SECTION_ORIGIN && IS("perfetto"))
		timeline_builder_peek(reader->builder)->header.is_from_json = false;
	return SKIP_IT;
}

static NOINLINE void
take_outer_key(struct json_reader *reader, const char *text, size_t length)
{
	if (!reader->first_key[0]) {
		memcpy(reader->first_key, text, MIN(length, sizeof(reader->first_key) - 1));
		text_make_printable(reader->first_key);
	}
	if (reader->context == IN_OTHER_DATA)
		reader->section = IS("judder_origin") ? SECTION_ORIGIN : SECTION_OTHER;
	else if (IS(JSON_CLOCKS_KEY))
		reader->section = SECTION_CLOCKS;
	else if (IS("traceEvents"))
		reader->section = SECTION_EVENTS;
	else
		reader->section = IS("otherData") ? SECTION_OTHER_DATA : SECTION_OTHER;
	reader->skipped[JSON_SKIP_SECTION] +=
		reader->section == SECTION_OTHER && !IS("displayTimeUnit");
}

/* A scalar, or the start of an object or an array. */
static ALWAYS_INLINE int
take_value(struct json_reader *reader, enum value_type type, const char *text, size_t length)
{
	bool is_scalar = type != VALUE_OBJECT && type != VALUE_ARRAY;

	if (LIKELY(reader->context == IN_EVENT) || reader->context == IN_ID2) {
		if (type == VALUE_OBJECT && reader->field == FIELD_ARGS)
			return enter(reader, IN_ARGS);
		if (type == VALUE_OBJECT && reader->field == FIELD_ID2)
			return enter(reader, IN_ID2);
		if (is_scalar)
			return take_field(reader, type, text, length);
		reader->event.n_other_fields++;
		return SKIP_IT;
	}
	if (reader->context == IN_ARGS)
		return take_arg(reader, type, text, length);
	if (reader->context != IN_EVENTS)
		return take_outer_value(reader, type, text, length);
	if (type == VALUE_OBJECT)
		return begin_event(reader);
	reader->skipped[JSON_SKIP_NO_EVENT]++;
	return SKIP_IT;
}

/* What a callback returns. */
static ALWAYS_INLINE int
go_on(struct json_reader *reader, int result)
{
	reader->has_new_token = true;
	if (LIKELY(result >= 0))
		return 1;
	reader->error = result;
	return 0;
}

static ALWAYS_INLINE int
on_scalar(struct json_reader *reader, enum value_type type, const char *text, size_t length)
{
	return go_on(reader, reader->n_skipped_levels ? 0 : take_value(reader, type, text, length));
}

static int
on_null(void *reader)
{
	return on_scalar(reader, VALUE_NULL, "", 0);
}

static int
on_boolean(void *reader, int value)
{
	return on_scalar(reader, value ? VALUE_TRUE : VALUE_FALSE, "", 0);
}

static int
on_number(void *reader, const char *text, size_t length)
{
	return on_scalar(reader, VALUE_NUMBER, text, length);
}

static int
on_string(void *reader, const unsigned char *text, size_t length)
{
	return on_scalar(reader, VALUE_STRING, (const char *)text, length);
}

static int
on_key(void *context, const unsigned char *key, size_t length)
{
	struct json_reader *reader = context;
	const char *text = (const char *)key;
	int r = 0;

	if (reader->n_skipped_levels)
		return go_on(reader, 0);
	if (LIKELY(reader->context == IN_EVENT))
		reader->field = find_field(text, length);
	else if (reader->context == IN_ARGS && reader->n_arg_levels == 0)
		r = copy_text(&reader->event, text, length, &reader->arg_key);
	else if (reader->context == IN_ARGS)
		r = nest_key(reader, text, length);
	else if (reader->context == IN_ID2)
		reader->field = IS("local")    ? FIELD_LOCAL_ID
				: IS("global") ? FIELD_GLOBAL_ID
					       : FIELD_OTHER;
	else if (reader->context == IN_CLOCKS)
		reader->clock = json_clock_named(&reader->clocks, text, length);
	else
		take_outer_key(reader, text, length);
	return go_on(reader, r);
}

static ALWAYS_INLINE int
on_start(struct json_reader *reader, enum value_type type)
{
	int r;

	if (++reader->depth > JSON_READER_MAX_DEPTH)
		return go_on(reader, -ELOOP);
	r = reader->n_skipped_levels ? SKIP_IT : take_value(reader, type, "", 0);
	reader->n_skipped_levels += r == SKIP_IT;
	return go_on(reader, r);
}

static int
on_object(void *reader)
{
	return on_start(reader, VALUE_OBJECT);
}

static int
on_array(void *reader)
{
	return on_start(reader, VALUE_ARRAY);
}

static int
on_end(void *context)
{
	static const enum json_context outer[] = {
		[IN_DOCUMENT] = IN_NOTHING,    [IN_OTHER_DATA] = IN_DOCUMENT,
		[IN_EVENTS] = IN_DOCUMENT,     [IN_EVENT] = IN_EVENTS,
		[IN_ID2] = IN_EVENT,           [IN_ARGS] = IN_EVENT,
		[IN_CLOCK_LIST] = IN_DOCUMENT, [IN_CLOCKS] = IN_CLOCK_LIST,
	};
	struct json_reader *reader = context;
	int r = 0;

	reader->depth--;
	if (reader->n_skipped_levels) {
		reader->n_skipped_levels--;
	} else if (reader->n_arg_levels) {
		reader->n_arg_levels--;
	} else {
		if (reader->context == IN_EVENT)
			r = json_event_add(reader);
		else if (reader->context == IN_CLOCKS && reader->clocks.realtime_ns)
			r = ARRAY_APPEND(&timeline_builder_peek(reader->builder)->clocks,
					 reader->clocks);
		reader->context = outer[reader->context];
	}
	return go_on(reader, r);
}

const yajl_callbacks json_reader_callbacks = {
	.yajl_null = on_null,
	.yajl_boolean = on_boolean,
	.yajl_number = on_number,
	.yajl_string = on_string,
	.yajl_start_map = on_object,
	.yajl_map_key = on_key,
	.yajl_end_map = on_end,
	.yajl_start_array = on_array,
	.yajl_end_array = on_end,
};
