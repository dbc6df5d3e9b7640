#include "trace/ring/record_copy.h"

static size_t
text_size(const char *text)
{
	return text ? strlen(text) + 1 : 0;
}

static const char *
copy_text(char **room, const char *text)
{
	char *copy = *room;

	if (!text)
		return NULL;
	*room = stpcpy(copy, text) + 1;
	return copy;
}

size_t
record_room_size(const struct record *record)
{
	size_t size = record->n_args * sizeof(struct trace_arg) +
		      record->n_flows * sizeof(struct trace_flow) + text_size(record->category) +
		      text_size(record->name) + text_size(record->lane) +
		      text_size(record->subject_name);

	for (size_t i = 0; i < record->n_args; i++) {
		const struct trace_arg *arg = &record->args[i];

		size += text_size(arg->key) +
			(arg->type == TRACE_ARG_STRING ? text_size(arg->string_value) : 0);
	}
	return size;
}

struct record
record_copy(const struct record *record, void *room)
{
	struct trace_arg *args = room;
	struct trace_flow *flows = (struct trace_flow *)(args + record->n_args);
	char *texts = (char *)(flows + record->n_flows);
	struct record copy = { .type = record->type,
			       .ts_ns = record->ts_ns,
			       .duration_ns = record->duration_ns,
			       .id = record->id,
			       .subject_pid = record->subject_pid,
			       .args = args,
			       .n_args = record->n_args,
			       .flows = flows,
			       .n_flows = record->n_flows };

	copy.category = copy_text(&texts, record->category);
	copy.name = copy_text(&texts, record->name);
	copy.lane = copy_text(&texts, record->lane);
	copy.subject_name = copy_text(&texts, record->subject_name);
	for (size_t i = 0; i < record->n_flows; i++)
		flows[i] = record->flows[i];
	for (size_t i = 0; i < record->n_args; i++) {
		args[i] = record->args[i];
		args[i].key = copy_text(&texts, args[i].key);
		if (args[i].type == TRACE_ARG_STRING)
			args[i].string_value = copy_text(&texts, args[i].string_value);
	}
	return copy;
}
