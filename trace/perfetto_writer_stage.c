/*
 * GPU work, as render stages. Those take no part in the flows of track events. Instead a track
 * event names the event ids that it submitted, and Perfetto draws an arrow to every stage that has
 * one of them, whichever comes first. So a stage's event id is its flow's, and nothing is kept
 * between a submit and its work.
 */
#include <errno.h>
#include <stdio.h>

#include "base/decimal.h"
#include "base/frame_events.h"
#include "base/text.h"
#include "trace/perfetto_writer_private.h"

#define NO_FLOW 0

/* Queues and names share one range of ids in the file. A queue's id is also its context's. */
#define QUEUE_ID(index) (2 * (index)-1)
#define NAME_ID(index) (2 * (index))

uint8_t *
stage_put_submission(uint8_t *out, const struct trace_event *event)
{
	uint8_t *message, *at;

	if (strcmp(event->category, CATEGORY_FRAME_SUBMIT) != 0 &&
	    strcmp(event->category, CATEGORY_FRAME_SWAP) != 0)
		return out;
	at = message = wire_open(out, EVENT_GPU_CORRELATION);
	for (size_t i = 0; i < event->n_flows; i++)
		if (event->flows[i].id != NO_FLOW)
			at = wire_put_varint(at, CORRELATION_SUBMITTED, event->flows[i].id);
	return wire_close(message, at);
}

static void
start_afresh(struct writer *writer)
{
	struct stage_strings *strings = &writer->stages;

	put_state_cleared(writer, STAGE_SEQUENCE, !strings->has_begun);
	strings->has_begun = true;
	strings->n_sent_names = 0;
	intern_table_clear(&strings->names);
	memset(strings->is_queue_sent, 0, sizeof(strings->is_queue_sent));
}

/* Unlike a track event's, these strings cannot be spelled out. An empty table takes any. */
static uint32_t
intern(struct writer *writer, struct intern_table *table, const char *text)
{
	size_t length = text_cut_length(text, INTERN_MAX_LENGTH);
	uint32_t index = intern_table_get(table, text, length);

	if (index != 0)
		return index;
	intern_table_clear(table);
	start_afresh(writer);
	return intern_table_get(table, text, length);
}

/* Perfetto also lists all the machine's queues together, where only the name tells whose it is. */
static uint32_t
intern_queue(struct writer *writer, const struct trace_track *queue)
{
	char label[INTERN_MAX_LENGTH];

	text_copy(label, sizeof(label) - sizeof(" (pid -2147483648)"), queue->name);
	if (queue->pid)
		snprintf(label + strlen(label), sizeof(label) - strlen(label), " (pid %d)",
			 queue->pid);
	return intern(writer, &writer->stages.queues, label);
}

static uint8_t *
put_label(uint8_t *out, const struct intern_table *table, uint32_t index, uint32_t id)
{
	uint8_t *entry = wire_open(out, INTERNED_GPU_LABELS);
	size_t length;
	const char *text = intern_table_text(table, index, &length);

	out = wire_put_varint(entry, ENTRY_ID, id);
	return wire_close(entry, wire_put_bytes(out, ENTRY_TEXT, text, length));
}

static uint8_t *
put_unsent(struct stage_strings *strings, uint8_t *out, uint32_t queue, int32_t pid, uint32_t name)
{
	uint8_t *data, *at;

	if (strings->is_queue_sent[queue] && name <= strings->n_sent_names)
		return out;
	at = data = wire_open(out, PACKET_INTERNED_DATA);
	if (!strings->is_queue_sent[queue]) {
		uint8_t *context = wire_open(at, INTERNED_GPU_CONTEXTS);

		at = wire_put_varint(context, ENTRY_ID, QUEUE_ID(queue));
		at = wire_close(context, wire_put_varint(at, ENTRY_PID, (uint64_t)pid));
		at = put_label(at, &strings->queues, queue, QUEUE_ID(queue));
		strings->is_queue_sent[queue] = true;
	}
	if (name > strings->n_sent_names) {
		at = put_label(at, &strings->names, name, NAME_ID(name));
		strings->n_sent_names = name;
	}
	return wire_close(data, at);
}

static const char *
text_of(const struct trace_arg *arg, char room[DECIMAL_SIZE])
{
	switch (arg->type) {
	case TRACE_ARG_INT:
		decimal_from_integer(room, arg->int_value);
		break;
	case TRACE_ARG_UINT:
		room[DECIMAL_SIZE - 1] = '\0';
		return decimal_digits(room + DECIMAL_SIZE - 1, arg->uint_value, 1);
	case TRACE_ARG_DOUBLE:
		snprintf(room, DECIMAL_SIZE, "%.17g", arg->double_value);
		break;
	case TRACE_ARG_BOOL:
		return arg->bool_value ? "true" : "false";
	case TRACE_ARG_STRING:
		return arg->string_value;
	}
	return room;
}

static uint8_t *
put_extra(uint8_t *out, const struct trace_arg *arg)
{
	uint8_t *extra = wire_open(out, STAGE_EXTRA);
	char room[DECIMAL_SIZE];

	out = wire_put_string(extra, EXTRA_KEY, arg->key);
	return wire_close(extra, wire_put_string(out, EXTRA_VALUE, text_of(arg, room)));
}

static uint8_t *
put_own_part(uint8_t *out, const struct trace_event *event)
{
	uint8_t *own = wire_open(out, STAGE_VENDOR), *types;
	uint8_t *at = wire_put_string(own, OWN_MARK, PERFETTO_OWN_MARK);

	at = types = wire_open(wire_put_varint(at, OWN_LANE, event->track_id), OWN_ARG_TYPES);
	for (size_t i = 0; i < event->n_args; i++)
		*at++ = (uint8_t)PERFETTO_ARG_LETTERS[event->args[i].type];
	at = wire_close(types, at);
	for (size_t i = 0; i < event->n_flows; i++)
		at = wire_put_fixed64(at, event->flows[i].ends ? OWN_FLOW_END : OWN_FLOW,
				      event->flows[i].id);
	return wire_close(own, at);
}

static uint8_t *
put_stage(uint8_t *out, const struct trace_event *event, uint32_t queue, uint32_t name)
{
	uint8_t *stage = wire_open(out, PACKET_GPU_STAGE);
	uint8_t *at = wire_put_varint(stage, STAGE_EVENT_ID,
				      event->n_flows ? event->flows[0].id : NO_FLOW);

	at = wire_put_varint(at, STAGE_DURATION, event->duration_ns);
	at = wire_put_varint(at, STAGE_CONTEXT, QUEUE_ID(queue));
	at = wire_put_varint(at, STAGE_QUEUE_ID, QUEUE_ID(queue));
	at = wire_put_varint(at, STAGE_LABEL_ID, NAME_ID(name));
	if (strlen(event->name) > INTERN_MAX_LENGTH)
		at = wire_put_string(at, STAGE_NAME, event->name);
	for (size_t i = 0; i < event->n_args; i++)
		at = put_extra(at, &event->args[i]);
	return wire_close(stage, put_own_part(at, event));
}

int
stage_write(struct writer *writer, const struct trace_event *event)
{
	struct stage_strings *strings = &writer->stages;
	uint32_t queue, name;
	uint8_t *packet, *at;
	int r;

	if (!event->gpu_queue)
		return -EINVAL;
	r = reserve(writer,
		    (size_t)2 * INTERN_MAX_LENGTH + strlen(event->name) + extras_size(event));
	if (r < 0)
		return r;
	if (!strings->has_begun)
		start_afresh(writer);
	queue = intern_queue(writer, event->gpu_queue);
	name = intern(writer, &strings->names, event->name);

	packet = packet_open(writer);
	at = wire_put_varint(packet, PACKET_TIMESTAMP, event->ts_ns);
	at = wire_put_varint(at, PACKET_SEQUENCE_FLAGS, SEQUENCE_FLAG_NEEDS_STATE);
	at = put_unsent(strings, at, queue, event->gpu_queue->pid, name);
	packet_close(writer, packet, put_stage(at, event, queue, name), STAGE_SEQUENCE);
	return 0;
}
