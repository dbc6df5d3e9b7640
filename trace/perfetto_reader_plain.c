/*
 * A short cut for what most of a snapshot is: a begin, an end or an instant with no details, and
 * with its fields in perfetto_writer's order. It gives what packet_read() would, and changes
 * nothing unless the whole packet fits.
 */
#include "trace/perfetto_reader_private.h"

/* For a field whose tag is one byte. */
static ALWAYS_INLINE bool
take_field(struct wire_message *message, uint8_t tag, uint64_t *value)
{
	if (message->at == message->end || *message->at != tag)
		return false;
	message->at++;
	return wire_get_varint(message, value);
}

/* Leaves `value` alone if the field is not next. */
static ALWAYS_INLINE bool
take_optional(struct wire_message *message, uint8_t tag, uint64_t *value)
{
	return message->at == message->end || *message->at != tag ||
	       take_field(message, tag, value);
}

struct plain_packet {
	uint64_t timestamp, flags, sequence_id;
	uint64_t type, track_uuid, category_id, name_id;
};

static ALWAYS_INLINE bool
split(struct wire_message message, struct plain_packet *packet)
{
	struct wire_message event;
	uint64_t size;

	if (!take_field(&message, VARINT_FIELD(PACKET_TIMESTAMP), &packet->timestamp) ||
	    !take_optional(&message, VARINT_FIELD(PACKET_SEQUENCE_FLAGS), &packet->flags) ||
	    !take_field(&message, BYTES_FIELD(PACKET_TRACK_EVENT), &size))
		return false;
	event = message;
	if (!wire_take(&message, size))
		return false;
	event.end = message.at;
	return take_field(&event, VARINT_FIELD(EVENT_TYPE), &packet->type) &&
	       take_field(&event, VARINT_FIELD(EVENT_TRACK), &packet->track_uuid) &&
	       (event.at == event.end ||
		(take_field(&event, VARINT_FIELD(EVENT_CATEGORY_ID), &packet->category_id) &&
		 take_field(&event, VARINT_FIELD(EVENT_NAME_ID), &packet->name_id) &&
		 event.at == event.end && packet->category_id && packet->name_id)) &&
	       take_field(&message, VARINT_FIELD(PACKET_SEQUENCE_ID), &packet->sequence_id) &&
	       message.at == message.end;
}

FLATTEN int
plain_packet_read(struct reader *reader, const uint8_t *data, size_t size)
{
	struct trace_event *event = &reader->plain_event;
	struct sequence *sequence = reader->last_sequence;
	struct plain_packet packet = { 0 };
	struct clock_link *clock;
	struct track *track;

	if (!split((struct wire_message){ data, data + size, &reader->broken }, &packet) ||
	    !sequence || sequence->entry.id != packet.sequence_id || !sequence->is_intact ||
	    packet.flags & SEQUENCE_FLAG_STATE_CLEARED || packet.type < EVENT_TYPE_BEGIN ||
	    packet.type > EVENT_TYPE_INSTANT)
		return packet_read(reader, data, size);
	clock = clocks_find(reader, sequence, 0);
	track = reader_find_track(reader, packet.track_uuid);
	if (!clock || clock->has_moved || !track || !reader->is_recognised)
		return packet_read(reader, data, size);

	event->type = event_type_of(packet.type);
	event->ts_ns = clock_convert(clock, packet.timestamp);
	reader->repetition_left += (int64_t)size * PERFETTO_MAX_REPETITION;
	event->category = event->name = "";
	if (packet.name_id) {
		event->category =
			sequence_string(reader, sequence, STRINGS_CATEGORIES, packet.category_id);
		event->name = sequence_string(reader, sequence, STRINGS_NAMES, packet.name_id);
	}
	return reader->repetition_left < 0 ? -EMSGSIZE : event_send(reader, track, event);
}
