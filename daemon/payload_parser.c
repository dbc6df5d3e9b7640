#include "daemon/payload_parser.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"

struct cursor {
	uint8_t *at, *end;
};

struct field {
	uint8_t type;
	uint16_t key_id;
	union {
		uint64_t bits;
		double real;
		const char *text;
	};
};

static bool
take(struct cursor *cursor, void *out, size_t size)
{
	if ((size_t)(cursor->end - cursor->at) < size)
		return false;
	memcpy(out, cursor->at, size);
	cursor->at += size;
	return true;
}

static bool
take_text(struct cursor *cursor, size_t limit, const char **out)
{
	uint16_t length;

	if (!take(cursor, &length, sizeof(length)) || length > limit ||
	    length >= cursor->end - cursor->at || cursor->at[length] != '\0')
		return false;
	text_make_utf8((char *)cursor->at, length);
	*out = (const char *)cursor->at;
	cursor->at += length + 1;
	return true;
}

static bool
take_field(struct cursor *cursor, struct field *field)
{
	if (!take(cursor, &field->type, sizeof(field->type)) ||
	    !take(cursor, &field->key_id, sizeof(field->key_id)))
		return false;
	if (field->type == SHM_ARG_STRING)
		return take_text(cursor, SHM_STRING_MAX, &field->text);
	if (field->type == SHM_NAME || field->type == SHM_LANE)
		return take_text(cursor, SHM_NAME_MAX, &field->text);
	return take(cursor, &field->bits, sizeof(field->bits));
}

static bool
add_arg(const struct field *field, const struct name_table *names, const struct timebase *timebase,
	struct parsed_record *parsed)
{
	const struct name *key = name_table_get(names, field->key_id);
	struct record *record = &parsed->record;
	struct trace_arg *arg = &parsed->args[record->n_args];

	if (record->n_args + record->n_flows == RECORD_ARGS_MAX)
		return false;
	if (field->type == SHM_FLOW || field->type == SHM_FLOW_END) {
		parsed->flows[record->n_flows++] =
			(struct trace_flow){ field->bits, field->type == SHM_FLOW_END };
		return true;
	}
	if (!key || key->name)
		return false;
	if (field->type == SHM_ARG_INT)
		*arg = TRACE_INT(key->category, (int64_t)field->bits);
	else if (field->type == SHM_ARG_UINT)
		*arg = TRACE_UINT(key->category, field->bits);
	else if (field->type == SHM_ARG_TIME)
		*arg = TRACE_UINT(key->category, timebase_from_monotonic(timebase, field->bits));
	else if (field->type == SHM_ARG_BOOL)
		*arg = TRACE_BOOL(key->category, field->bits != 0);
	else if (field->type == SHM_ARG_STRING)
		*arg = TRACE_STRING(key->category, field->text);
	else if (field->type == SHM_ARG_DOUBLE)
		*arg = (struct trace_arg){ key->category, TRACE_ARG_DOUBLE,
					   .double_value = field->real };
	else
		return false;
	record->n_args++;
	return true;
}

bool
payload_parse(uint8_t *bytes, size_t size, const struct name_table *names,
	      const struct timebase *timebase, int64_t clock_shift_ns, struct parsed_record *parsed)
{
	struct cursor cursor = { bytes + sizeof(uint16_t), bytes + size };
	struct record *record = &parsed->record;
	bool is_on_thread = record_is_on_thread(record->type);
	uint64_t until_ns = 0;
	struct field field = { 0 };

	record->args = parsed->args;
	record->flows = parsed->flows;
	while (cursor.at < cursor.end) {
		if (!take_field(&cursor, &field))
			return false;
		if (field.type == SHM_ARG_TIME || field.type == SHM_AT || field.type == SHM_UNTIL)
			field.bits = time_plus(field.bits, clock_shift_ns);
		if (field.type == SHM_NAME) {
			record->name = field.text;
			parsed->has_own_name = true;
		} else if (field.type == SHM_THREAD_TIME && is_on_thread) {
			record->thread_time_ns = field.bits & INT64_MAX;
		} else if (field.type == SHM_LANE && !is_on_thread) {
			record->lane = field.text;
		} else if (field.type == SHM_AT && !is_on_thread) {
			record->ts_ns = timebase_from_monotonic(timebase, field.bits);
		} else if (field.type == SHM_UNTIL && !is_on_thread) {
			until_ns = timebase_from_monotonic(timebase, field.bits);
		} else if (field.type == SHM_ID) {
			record->id = field.bits;
		} else if (field.type == SHM_VALUE) {
			record->value = field.real;
		} else if (!add_arg(&field, names, timebase, parsed)) {
			return false;
		}
	}
	if (until_ns > record->ts_ns)
		record->duration_ns = until_ns - record->ts_ns;
	return true;
}
