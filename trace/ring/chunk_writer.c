#include "trace/ring/chunk_writer.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

/* A length or an index within one chunk, and the NUL. */
#define TEXT_OVERHEAD 4

static size_t
text_bound(const char *text)
{
	return TEXT_OVERHEAD + (text ? strlen(text) : 0);
}

size_t
chunk_thread_bound(const struct record_thread *thread)
{
	return 1 + VARINT_MAX_BYTES + text_bound(thread->name);
}

size_t
chunk_record_bound(const struct record *record)
{
	size_t bound = 8 * VARINT_MAX_BYTES + record->n_flows * (1 + VARINT_MAX_BYTES) +
		       text_bound(record->category) + text_bound(record->name) +
		       text_bound(record->lane) + text_bound(record->unit) +
		       text_bound(record->subject_name);

	for (size_t i = 0; i < record->n_args; i++) {
		const struct trace_arg *arg = &record->args[i];

		bound += 1 + text_bound(arg->key);
		bound += arg->type == TRACE_ARG_STRING ? text_bound(arg->string_value)
						       : VARINT_MAX_BYTES;
	}
	return bound;
}

static void
put_number(struct chunk_writer *writer, uint64_t number)
{
	writer->at = varint_put(writer->at, number);
}

static void
put_bytes(struct chunk_writer *writer, const void *bytes, size_t size)
{
	memcpy(writer->at, bytes, size);
	writer->at += size;
}

static void
put_text(struct chunk_writer *writer, const char *text_or_null)
{
	const char *text = text_or_null ? text_or_null : "";
	size_t length = strlen(text);
	uint32_t hash = text_hash(text, length);
	struct chunk_text *slot = &writer->texts[hash % CHUNK_TEXT_SLOTS];

	/* Two places for each, or two keys of one event could push each other out every time. */
	for (int tries = 0; tries < 2 && slot->bytes; tries++) {
		if (slot->length == length && memcmp(slot->bytes, text, length) == 0) {
			put_number(writer, 2 * (uint64_t)slot->index + 1);
			return;
		}
		slot = &writer->texts[(hash >> 16) % CHUNK_TEXT_SLOTS];
	}
	put_number(writer, 2 * length);
	*slot = (struct chunk_text){ (const char *)writer->at, (uint16_t)length,
				     (uint16_t)writer->n_texts++ };
	put_bytes(writer, text, length + 1);
}

void
chunk_put_head(struct chunk_writer *writer, const struct chunk_head *head)
{
	writer->last_ns = 0;
	writer->n_labels = writer->n_texts = 0;
	memset(writer->texts, 0, sizeof(writer->texts));

	put_number(writer, head->producer_id);
	put_number(writer, head->ordinal);
	put_number(writer, (uint32_t)head->pid);
	put_number(writer, head->uid);
	put_text(writer, head->name);
	put_text(writer, head->state);
	put_number(writer, head->n_stored);
	put_number(writer, head->n_dropped);
	put_number(writer, head->n_unmatched);
}

void
chunk_put_thread(struct chunk_writer *writer, const struct record_thread *thread)
{
	put_number(writer, OP_THREAD);
	put_number(writer, (uint32_t)thread->tid);
	put_text(writer, thread->name);
}

uint32_t
chunk_put_label(struct chunk_writer *writer, const struct record *record)
{
	put_number(writer, OP_LABEL);
	put_number(writer, record->type);
	put_text(writer, record->category);
	put_text(writer, record->name);
	return writer->n_labels++;
}

void
chunk_put_labelled(struct chunk_writer *writer, uint32_t label, uint64_t ts_ns)
{
	writer->at = chunk_encode_labelled(writer->at, label, ts_ns - writer->last_ns);
	writer->last_ns = ts_ns;
}

static void
put_arg(struct chunk_writer *writer, const struct trace_arg *arg)
{
	put_number(writer, arg->type);
	put_text(writer, arg->key);
	switch (arg->type) {
	case TRACE_ARG_INT:
		put_number(writer, zigzag_encode(arg->int_value));
		break;
	case TRACE_ARG_UINT:
		put_number(writer, arg->uint_value);
		break;
	case TRACE_ARG_DOUBLE:
		put_bytes(writer, &arg->double_value, sizeof(arg->double_value));
		break;
	case TRACE_ARG_BOOL:
		put_number(writer, arg->bool_value);
		break;
	case TRACE_ARG_STRING:
		put_text(writer, arg->string_value);
		break;
	}
}

static unsigned
fields_of(const struct record *record)
{
	bool is_whole =
		fabs(record->value) < 0x1p53 && record->value == (double)(int64_t)record->value;
	unsigned value_field = is_whole ? FIELD_WHOLE_VALUE : FIELD_VALUE;

	return (record->category ? FIELD_NAME : 0) | (record->n_args ? FIELD_ARGS : 0) |
	       (record->id ? FIELD_ID : 0) | (record->lane ? FIELD_LANE : 0) |
	       (record->duration_ns ? FIELD_DURATION : 0) | (record->value != 0 ? value_field : 0) |
	       (record->thread_time_ns ? FIELD_THREAD_TIME : 0) |
	       (record->n_flows ? FIELD_FLOWS : 0) | (record->unit ? FIELD_UNIT : 0) |
	       (record->subject_pid ? FIELD_SUBJECT : 0);
}

void
chunk_put_record(struct chunk_writer *writer, const struct record *record)
{
	unsigned fields = fields_of(record);

	put_number(writer, record->type);
	put_number(writer, zigzag_encode((int64_t)(record->ts_ns - writer->last_ns)));
	writer->last_ns = record->ts_ns;
	put_number(writer, fields);
	if (fields & FIELD_NAME) {
		put_text(writer, record->category);
		put_text(writer, record->name);
	}
	if (fields & FIELD_ARGS)
		put_number(writer, record->n_args);
	for (size_t i = 0; i < record->n_args; i++)
		put_arg(writer, &record->args[i]);
	if (fields & FIELD_ID)
		put_number(writer, record->id);
	if (fields & FIELD_LANE)
		put_text(writer, record->lane);
	if (fields & FIELD_DURATION)
		put_number(writer, record->duration_ns);
	if (fields & FIELD_WHOLE_VALUE)
		put_number(writer, zigzag_encode((int64_t)record->value));
	if (fields & FIELD_THREAD_TIME)
		put_number(writer, record->thread_time_ns);
	if (fields & FIELD_VALUE)
		put_bytes(writer, &record->value, sizeof(record->value));
	if (fields & FIELD_FLOWS)
		put_number(writer, record->n_flows);
	for (size_t i = 0; i < record->n_flows; i++) {
		put_number(writer, record->flows[i].ends);
		put_number(writer, record->flows[i].id);
	}
	if (fields & FIELD_UNIT)
		put_text(writer, record->unit);
	if (fields & FIELD_SUBJECT) {
		put_number(writer, (uint32_t)record->subject_pid);
		put_text(writer, record->subject_name);
	}
}
