#include "trace/event_copy.h"

#include <stdlib.h>
#include <string.h>

size_t
trace_event_size(const struct trace_event *event)
{
	size_t size = sizeof(*event) + event->n_args * sizeof(*event->args) +
		      event->n_flows * sizeof(*event->flows) + strlen(event->category) + 1 +
		      strlen(event->name) + 1;

	for (size_t i = 0; i < event->n_args; i++) {
		size += strlen(event->args[i].key) + 1;
		if (event->args[i].type == TRACE_ARG_STRING)
			size += strlen(event->args[i].string_value) + 1;
	}
	return size;
}

static const char *
append(char **end, const char *text)
{
	const char *copy = *end;

	*end = stpcpy(*end, text) + 1;
	return copy;
}

struct trace_event *
trace_event_copy(const struct trace_event *event)
{
	struct trace_event *copy = malloc(trace_event_size(event));
	struct trace_flow *flows;
	struct trace_arg *args;
	char *end;

	if (!copy)
		return NULL;
	*copy = *event;
	copy->args = args = (struct trace_arg *)(copy + 1);
	copy->flows = flows = (struct trace_flow *)(args + event->n_args);
	end = (char *)(flows + event->n_flows);
	copy->category = append(&end, event->category);
	copy->name = append(&end, event->name);
	for (size_t i = 0; i < event->n_args; i++) {
		args[i] = event->args[i];
		args[i].key = append(&end, args[i].key);
		if (args[i].type == TRACE_ARG_STRING)
			args[i].string_value = append(&end, args[i].string_value);
	}
	for (size_t i = 0; i < event->n_flows; i++)
		flows[i] = event->flows[i];
	return copy;
}
