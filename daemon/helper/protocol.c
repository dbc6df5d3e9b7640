/*
 * A record is its size, its kind and its fields: numbers of 8 bytes, and strings with their NUL.
 * One description of the fields serves both directions. Each move_*() gives back its argument when
 * it writes, and what it has read otherwise.
 */
#include "daemon/helper/protocol.h"

#include <string.h>

#include "base/text.h"
#include "daemon/sources/source_types.h"

#define TEXT_MAX 511
#define NUMBER_SIZE sizeof(uint64_t)

_Static_assert((4 + 2 * SOURCE_SPAN_ARGS_MAX) * (TEXT_MAX + 1 + 2 * NUMBER_SIZE) <=
		       HELPER_RECORD_MAX,
	       "the longest span fits");

const struct source_type *
helper_source_type(uint32_t id)
{
	static const struct source_type *const types[HELPER_SOURCE_END] = {
		[0] = NULL,
#ifdef WITH_FDINFO
		[HELPER_SOURCE_FDINFO] = &fdinfo_source,
#endif
#ifdef WITH_TRACEFS
		[HELPER_SOURCE_TRACEFS] = &tracefs_source,
#endif
	};

	return id < HELPER_SOURCE_END ? types[id] : NULL;
}

struct cursor {
	char *out;
	const char *in;
	size_t at, size;
	bool is_writing, has_failed;
};

static uint64_t
move_number(struct cursor *cursor, uint64_t number, uint64_t most)
{
	if (cursor->size - cursor->at < NUMBER_SIZE) {
		cursor->has_failed = true;
		return 0;
	}
	if (cursor->is_writing)
		memcpy(cursor->out + cursor->at, &number, NUMBER_SIZE);
	else
		memcpy(&number, cursor->in + cursor->at, NUMBER_SIZE);
	cursor->at += NUMBER_SIZE;
	cursor->has_failed |= number > most;
	return MIN(number, most);
}

static double
move_double(struct cursor *cursor, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	bits = move_number(cursor, bits, UINT64_MAX);
	memcpy(&value, &bits, sizeof(bits));
	return value;
}

static const char *
move_text(struct cursor *cursor, const char *text)
{
	size_t room = MIN(cursor->size - cursor->at, TEXT_MAX + 1), length;

	if (cursor->is_writing) {
		length = text_cut_length(text, TEXT_MAX);
		memcpy(cursor->out + cursor->at, text, length);
		cursor->out[cursor->at + length] = '\0';
	} else {
		text = cursor->in + cursor->at;
		length = strnlen(text, room);
	}
	if (length == room) {
		cursor->has_failed = true;
		return "";
	}
	cursor->at += length + 1;
	return text;
}

static void
move_sample(struct cursor *cursor, struct source_sample *sample)
{
	sample->kind = move_number(cursor, sample->kind, SOURCE_GAP);
	sample->pid = (int32_t)move_number(cursor, (uint64_t)sample->pid, INT32_MAX);
	sample->value = move_double(cursor, sample->value);
	sample->at_ns = move_number(cursor, sample->at_ns, INT64_MAX);
	if (sample->kind == SOURCE_INTERVAL)
		sample->since_ns = move_number(cursor, sample->since_ns, sample->at_ns);
	sample->process = move_text(cursor, sample->process);
	sample->name = move_text(cursor, sample->name);
	sample->unit = move_text(cursor, sample->unit);
}

static void
move_arg(struct cursor *cursor, struct trace_arg *arg)
{
	arg->key = move_text(cursor, arg->key);
	arg->type = move_number(cursor, arg->type, TRACE_ARG_STRING);
	if (arg->type == TRACE_ARG_STRING)
		arg->string_value = move_text(cursor, arg->string_value);
	else if (arg->type == TRACE_ARG_BOOL)
		arg->bool_value = move_number(cursor, arg->bool_value, true);
	else
		arg->uint_value = move_number(cursor, arg->uint_value, UINT64_MAX);
}

static void
move_span(struct cursor *cursor, struct source_span *span)
{
	span->pid = (int32_t)move_number(cursor, (uint64_t)span->pid, INT32_MAX);
	span->is_instant = move_number(cursor, span->is_instant, true);
	span->start_ns = move_number(cursor, span->start_ns, UINT64_MAX);
	span->end_ns = move_number(cursor, span->end_ns, UINT64_MAX);
	span->process = move_text(cursor, span->process);
	span->category = move_text(cursor, span->category);
	span->lane = move_text(cursor, span->lane);
	span->name = move_text(cursor, span->name);
	span->n_args = (size_t)move_number(cursor, span->n_args, SOURCE_SPAN_ARGS_MAX);
	for (size_t i = 0; i < span->n_args; i++)
		move_arg(cursor, &span->args[i]);
}

static void
move_record(struct cursor *cursor, struct helper_record *record)
{
	record->kind = move_number(cursor, record->kind, HELPER_BUSY);
	switch (record->kind) {
	case HELPER_GREETING:
		record->version = (uint32_t)move_number(cursor, record->version, UINT32_MAX);
		break;
	case HELPER_STATUS:
		record->status.available = move_number(cursor, record->status.available, true);
		record->status.is_absent = move_number(cursor, record->status.is_absent, true);
		record->status.detail = move_text(cursor, record->status.detail);
		break;
	case HELPER_SAMPLE:
		move_sample(cursor, &record->sample);
		break;
	case HELPER_SPAN:
		move_span(cursor, &record->span);
		break;
	case HELPER_BUSY:
		record->busy.gpu = (uint32_t)move_number(cursor, record->busy.gpu, UINT32_MAX);
		record->busy.at_ns = move_number(cursor, record->busy.at_ns, UINT64_MAX);
		break;
	}
}

size_t
helper_record_encode(struct helper_record record, char bytes[HELPER_RECORD_MAX])
{
	struct cursor cursor = {
		.is_writing = true, .out = bytes, .at = NUMBER_SIZE, .size = HELPER_RECORD_MAX
	};

	move_record(&cursor, &record);
	memcpy(bytes, &(uint64_t){ cursor.at }, NUMBER_SIZE);
	return cursor.at;
}

ssize_t
helper_record_decode(const char *bytes, size_t size, struct helper_record *record)
{
	struct cursor cursor = { .in = bytes, .size = size };

	if (size < NUMBER_SIZE)
		return 0;
	cursor.size = (size_t)move_number(&cursor, 0, HELPER_RECORD_MAX);
	if (cursor.has_failed || cursor.size < NUMBER_SIZE)
		return -EBADMSG;
	if (size < cursor.size)
		return 0;
	memset(record, 0, sizeof(*record));
	move_record(&cursor, record);
	return cursor.has_failed || cursor.at != cursor.size ? -EBADMSG : (ssize_t)cursor.size;
}
