/* Shared by the writer's files. */
#pragma once

#include "trace/event.h"
#include "trace/perfetto_fields.h"
#include "trace/perfetto_intern.h"
#include "trace/perfetto_wire.h"

/* Upper bounds on everything but the text: of a packet, and of each arg or flow in it. */
#define PACKET_OVERHEAD 256
#define ITEM_OVERHEAD 48

/*
 * Descriptors have a sequence of their own. Perfetto takes the last thread described on a
 * sequence for the writer of its lanes' events, and invents that thread if it was not alive yet.
 */
#define EVENT_SEQUENCE 1
#define DESCRIPTOR_SEQUENCE 2
#define STAGE_SEQUENCE 3

enum string_kind {
	CATEGORIES,
	NAMES,
	ARG_KEYS,
	N_STRING_KINDS,
};

/* Perfetto tells queues apart by their ids, so those outlast a clearing of the names. */
struct stage_strings {
	bool has_begun;
	uint32_t n_sent_names;
	bool is_queue_sent[INTERN_MAX_STRINGS + 1];
	struct intern_table queues, names;
};

struct writer {
	struct trace_sink sink;
	struct trace_output output;
	uint8_t *buffer;
	size_t used, capacity;
	bool has_events;
	bool must_clear; /* a table is full */
	bool has_unsent_strings;
	uint32_t n_sent[N_STRING_KINDS];
	struct intern_table strings[N_STRING_KINDS];
	struct stage_strings stages;
	uint64_t n_frame_slices, n_frame_lanes;
};

int writer_make_room(struct writer *writer, size_t size);

/* Makes room for a call's packets, given the size of their text and items. */
static ALWAYS_INLINE int
reserve(struct writer *writer, size_t size)
{
	size += PACKET_OVERHEAD;
	return LIKELY(size <= writer->capacity - writer->used) ? 0 : writer_make_room(writer, size);
}

static ALWAYS_INLINE uint8_t *
packet_open(struct writer *writer)
{
	return wire_open(writer->buffer + writer->used, FILE_PACKET);
}

static ALWAYS_INLINE void
packet_close(struct writer *writer, uint8_t *packet, uint8_t *end, unsigned sequence)
{
	end = wire_put_varint(end, PACKET_SEQUENCE_ID, sequence);
	writer->used = (size_t)(wire_close(packet, end) - writer->buffer);
}

static inline void
put_state_cleared(struct writer *writer, unsigned sequence, bool is_first)
{
	uint8_t *packet = packet_open(writer);
	uint8_t *at = wire_put_varint(packet, PACKET_SEQUENCE_FLAGS, SEQUENCE_FLAG_STATE_CLEARED);

	if (is_first)
		at = wire_put_varint(at, PACKET_FIRST_ON_SEQUENCE, true);
	packet_close(writer, packet, at, sequence);
}

static inline size_t
extras_size(const struct trace_event *event)
{
	size_t size = (event->n_args + event->n_flows) * ITEM_OVERHEAD;

	for (size_t i = 0; i < event->n_args; i++) {
		size += strlen(event->args[i].key);
		if (event->args[i].type == TRACE_ARG_STRING)
			size += strlen(event->args[i].string_value);
	}
	return size;
}

/* perfetto_writer_frame.c */
int frame_write(struct trace_sink *sink, const struct judged_frame *frame);

/* perfetto_writer_stage.c */

/* Takes a whole span; -EINVAL if that is no stage. */
int stage_write(struct writer *writer, const struct trace_event *event);

/* If the track event hands work to the GPU, adds the field that ties it to the stages. */
uint8_t *stage_put_submission(uint8_t *out, const struct trace_event *event);
