#include "trace/ring/chunk_reader.h"

#include <errno.h>
#include <string.h>

#include "base/varint.h"

/* After this every read gives 0 or "", so callers check once, at the end. */
static void
mark_damaged(struct chunk_reader *reader)
{
	reader->is_damaged = true;
	reader->at = reader->end;
}

static inline uint64_t
get_number(struct chunk_reader *reader)
{
	uint64_t number = 0;

	if (!varint_get(&reader->at, reader->end, &number))
		mark_damaged(reader);
	return number;
}

static uint64_t
get_number_up_to(struct chunk_reader *reader, uint64_t limit)
{
	uint64_t number = get_number(reader);

	if (number <= limit)
		return number;
	mark_damaged(reader);
	return 0;
}

static double
get_double(struct chunk_reader *reader)
{
	double value = 0;

	if ((size_t)(reader->end - reader->at) < sizeof(value)) {
		mark_damaged(reader);
		return 0;
	}
	memcpy(&value, reader->at, sizeof(value));
	reader->at += sizeof(value);
	return value;
}

static const char *
get_text(struct chunk_reader *reader)
{
	uint64_t code = get_number(reader), number = code / 2;
	const char *text = (const char *)reader->at;

	if (code % 2 == 1 && number < reader->n_texts)
		return reader->texts[number];
	if (code % 2 == 1 || number >= (size_t)(reader->end - reader->at) || text[number] != '\0') {
		mark_damaged(reader);
		return "";
	}
	reader->at += number + 1;
	reader->texts[reader->n_texts++] = text;
	return text;
}

int
chunk_reader_start(struct chunk_reader *reader, const uint8_t *bytes, size_t size)
{
	struct chunk_head *head = &reader->head;

	if (size > CHUNK_MAX_BYTES)
		return -EBADMSG;
	reader->at = bytes;
	reader->end = bytes + size;
	reader->is_damaged = false;
	reader->last_ns = 0;
	reader->n_texts = reader->n_labels = 0;
	reader->thread = (struct record_thread){ .name = "" };
	reader->thread_changed = true;

	head->producer_id = get_number(reader);
	head->ordinal = get_number(reader);
	head->pid = (int32_t)get_number_up_to(reader, INT32_MAX);
	head->uid = (uint32_t)get_number_up_to(reader, UINT32_MAX);
	head->name = get_text(reader);
	head->state = get_text(reader);
	head->n_stored = get_number(reader);
	head->n_dropped = get_number(reader);
	head->n_unmatched = get_number(reader);
	return reader->is_damaged ? -EBADMSG : 0;
}

static void
get_arg(struct chunk_reader *reader, struct trace_arg *arg)
{
	arg->type = (enum trace_arg_type)get_number_up_to(reader, TRACE_ARG_STRING);
	arg->key = get_text(reader);
	switch (arg->type) {
	case TRACE_ARG_INT:
		arg->int_value = zigzag_decode(get_number(reader));
		break;
	case TRACE_ARG_UINT:
		arg->uint_value = get_number(reader);
		break;
	case TRACE_ARG_DOUBLE:
		arg->double_value = get_double(reader);
		break;
	case TRACE_ARG_BOOL:
		arg->bool_value = get_number(reader) != 0;
		break;
	case TRACE_ARG_STRING:
		arg->string_value = get_text(reader);
		break;
	}
}

static void
get_fields(struct chunk_reader *reader, struct record *record)
{
	uint64_t fields = get_number_up_to(reader, FIELD_ALL);

	if (fields & FIELD_NAME) {
		record->category = get_text(reader);
		record->name = get_text(reader);
	}
	if (fields & FIELD_ARGS)
		record->n_args = get_number_up_to(reader, RECORD_ARGS_MAX);
	for (size_t i = 0; i < record->n_args; i++)
		get_arg(reader, &reader->args[i]);
	if (fields & FIELD_ID)
		record->id = get_number(reader);
	if (fields & FIELD_LANE)
		record->lane = get_text(reader);
	if (fields & FIELD_DURATION)
		record->duration_ns = get_number(reader);
	if (fields & FIELD_WHOLE_VALUE)
		record->value = (double)zigzag_decode(get_number(reader));
	if (fields & FIELD_THREAD_TIME)
		record->thread_time_ns = get_number(reader);
	if (fields & FIELD_VALUE)
		record->value = get_double(reader);
	if (fields & FIELD_FLOWS)
		record->n_flows = get_number_up_to(reader, RECORD_ARGS_MAX);
	for (size_t i = 0; i < record->n_flows; i++) {
		reader->flows[i].ends = get_number(reader) != 0;
		reader->flows[i].id = get_number(reader);
	}
	if (fields & FIELD_UNIT)
		record->unit = get_text(reader);
	if (fields & FIELD_SUBJECT) {
		record->subject_pid = (int32_t)get_number_up_to(reader, INT32_MAX);
		record->subject_name = get_text(reader);
	}
}

static void
get_label(struct chunk_reader *reader)
{
	struct chunk_label label;

	label.type = (enum record_type)get_number_up_to(reader, RECORD_TYPE_LAST);
	label.category = get_text(reader);
	label.name = get_text(reader);
	if (label.type == 0)
		mark_damaged(reader);
	if (!reader->is_damaged)
		reader->labels[reader->n_labels++] = label;
}

static void
use_label(struct chunk_reader *reader, uint64_t index, struct record *record)
{
	if (index >= reader->n_labels) {
		mark_damaged(reader);
		return;
	}
	record->type = reader->labels[index].type;
	record->category = reader->labels[index].category;
	record->name = reader->labels[index].name;
	reader->last_ns += get_number(reader);
}

int
chunk_reader_next(struct chunk_reader *reader, struct record *record)
{
	static const struct record empty = {
		.category = "", .name = "", .unit = "", .subject_name = ""
	};

	*record = empty;
	record->args = reader->args;
	record->flows = reader->flows;
	while (!record->type && reader->at < reader->end) {
		uint8_t op = *reader->at++;

		if (op >= OP_FIRST_LABEL) {
			use_label(reader, op - OP_FIRST_LABEL, record);
		} else if (op == OP_END) {
			record->type = RECORD_END;
			reader->last_ns += get_number(reader);
		} else if (op == OP_LABELLED) {
			use_label(reader, get_number(reader), record);
		} else if (op == OP_LABEL) {
			get_label(reader);
		} else if (op == OP_THREAD) {
			reader->thread.tid = (int32_t)get_number_up_to(reader, INT32_MAX);
			reader->thread.name = get_text(reader);
			reader->thread_changed = true;
		} else if (op >= 1 && op <= RECORD_TYPE_LAST) {
			record->type = op;
			reader->last_ns += (uint64_t)zigzag_decode(get_number(reader));
			get_fields(reader, record);
		} else {
			mark_damaged(reader);
		}
	}
	record->ts_ns = reader->last_ns;
	return reader->is_damaged ? -EBADMSG : record->type != 0;
}
