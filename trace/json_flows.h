/*
 * Flows in Chrome JSON. Each line of one must say whether it starts, continues or ends the flow,
 * which takes the whole trace to know, as events are not in time order. It must also come directly
 * after its event, or an event with the same time may take the arrow. So from the first flow on,
 * the output goes to a temporary file, and the flows' lines are put in as that is copied out.
 */
#pragma once

#include "trace/json_lines.h"
#include "trace/notes.h"

struct json_flows;

/* Diverts `lines` until json_flows_finish(). */
int json_flows_new(struct json_lines *lines, struct trace_notes notes, struct json_flows **out);

/* For the event whose line was just closed. */
int json_flows_add(struct json_flows *flows, const struct trace_event *event,
		   struct json_place place);

int json_flows_finish(struct json_flows *flows);
void json_flows_free(struct json_flows *flows);
