/* Hands each part of a packet to the file that knows it. */
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "trace/perfetto_reader_private.h"

static const char *const skip_notes[N_SKIP_REASONS] = {
	[SKIP_MALFORMED] = "malformed packets skipped",
	[SKIP_OTHER_PACKET] =
		"packets skipped that hold no track event or GPU data of this machine",
	[SKIP_ZSTD] = "zstd packets skipped (`traceconv decompress_packets` unpacks them)",
	[SKIP_BAD_COMPRESSION] = "compressed packets that are damaged, and were read up to there",
	[SKIP_WRITER_LOSS] = "places where the trace's writer lost packets",
	[SKIP_NO_STATE] = "packets skipped that depend on lost ones",
	[SKIP_NO_TIME] = "events skipped for having no time on a known clock",
	[SKIP_MOVED_CLOCK] = "events that may be misplaced, as their clock jumped during the trace",
	[SKIP_OTHER_EVENT] = "events skipped for being incomplete or of an unknown kind",
	[SKIP_NO_TRACK] = "events skipped for having no declared track of their kind",
	[SKIP_GPU_ORDER] = "GPU counter samples skipped for being out of time order",
	[SKIP_NO_DESCRIPTOR] = "tracks read as machine-wide for having no descriptor",
	[SKIP_NO_PARENT] = "tracks read as machine-wide for having no declared parent",
	[SKIP_TRACK_CONFLICT] = "track descriptors skipped for contradicting an earlier one",
	[SKIP_NO_STRING] = "names read as \"(unknown)\" since the trace lacks them",
	[SKIP_DETAIL] = "typed args and other details of events left out",
};

/* The parts of a packet. One that is absent has a tag of 0. */
struct packet {
	struct wire_field payload, strings, defaults;
	uint64_t timestamp, clock_id, sequence_id, flags;
	bool has_timestamp, follows_loss, is_remote;
};

int
reader_charge(struct reader *reader, size_t size)
{
	if (size > ((size_t)PERFETTO_READER_LIMIT_MIB << 20) - reader->memory_used)
		return -E2BIG;
	reader->memory_used += size;
	return 0;
}

int
reader_add_entry(struct reader *reader, struct id_entry **map, uint64_t id, size_t size, void **out)
{
	int r = reader_charge(reader, size);

	if (r < 0)
		return r;
	*out = id_map_add(map, id, size);
	return *out ? 0 : -ENOMEM;
}

int
reader_grow_room(struct reader *reader, struct room *room, size_t size)
{
	void *larger;
	int r;

	size += size / 2;
	r = reader_charge(reader, size - room->size);
	if (r < 0)
		return r;
	larger = realloc(room->data, size);
	if (!larger)
		return -ENOMEM;
	*room = (struct room){ larger, size };
	return 0;
}

const char *
reader_text(struct reader *reader, const struct wire_field *field)
{
	/* There is room for the whole packet, where each string has a tag in place of its NUL. */
	char *text = (char *)reader->text.data + reader->text_used;
	size_t length = (size_t)field->value;

	memcpy(text, field->data, length);
	text[length] = '\0';
	text_make_utf8(text, length);
	reader->text_used += length + 1;
	return text;
}

int
reader_start(struct reader *reader)
{
	int r = 0;

	if (!reader->has_started) {
		reader->has_started = true;
		reader->header.system_name = reader->system[UTSNAME_SYSNAME - 1];
		reader->header.kernel_version = reader->system[UTSNAME_VERSION - 1];
		reader->header.kernel_release = reader->system[UTSNAME_RELEASE - 1];
		reader->header.machine = reader->system[UTSNAME_MACHINE - 1];
		r = reader->sink->header(reader->sink, &reader->header);
	}
	if (r < 0 || !reader->has_unsent_clocks)
		return r;
	reader->has_unsent_clocks = false;
	reader->has_sent_clocks = true;
	return reader->sink->clocks(reader->sink, &reader->snapshot);
}

static void
read_uuid(struct reader *reader, struct wire_message message)
{
	struct wire_field field;

	while (wire_next(&message, &field)) {
		if (field.tag == VARINT_FIELD(UUID_HIGH))
			reader->header.uuid[0] = field.value;
		else if (field.tag == VARINT_FIELD(UUID_LOW))
			reader->header.uuid[1] = field.value;
	}
}

static void
read_utsname(struct reader *reader, struct wire_message message)
{
	struct wire_field field;

	while (wire_next(&message, &field))
		for (size_t i = 0; i < ARRAY_SIZE(reader->system); i++)
			if (field.tag == BYTES_FIELD(i + 1))
				text_copy(reader->system[i], sizeof(reader->system[i]),
					  reader_text(reader, &field));
}

static void
read_system(struct reader *reader, struct wire_message message)
{
	struct wire_field field;

	while (wire_next(&message, &field)) {
		if (field.tag == BYTES_FIELD(SYSTEM_UTSNAME))
			read_utsname(reader, wire_enter(&message, &field));
		else if (field.tag == VARINT_FIELD(SYSTEM_N_CPUS))
			reader->header.n_cpus = (uint32_t)field.value;
	}
}

static void
read_attribute(struct reader *reader, struct wire_message message)
{
	bool is_origin = false, is_json = false;
	struct wire_field field;

	while (wire_next(&message, &field)) {
		if (field.tag == BYTES_FIELD(ATTRIBUTE_KEY))
			is_origin = wire_is_text(&field, PERFETTO_ORIGIN_KEY);
		else if (field.tag == BYTES_FIELD(ATTRIBUTE_STRING))
			is_json = wire_is_text(&field, PERFETTO_ORIGIN_JSON);
	}
	reader->header.is_from_json |= is_origin && is_json;
}

static void
read_attributes(struct reader *reader, struct wire_message message)
{
	struct wire_field field;

	while (wire_next(&message, &field))
		if (field.tag == BYTES_FIELD(ATTRIBUTES_ITEM))
			read_attribute(reader, wire_enter(&message, &field));
}

static void
split_packet(struct wire_message message, struct packet *packet)
{
	struct wire_field field;

	while (wire_next(&message, &field)) {
		switch (field.tag) {
		case VARINT_FIELD(PACKET_TIMESTAMP):
			packet->timestamp = field.value;
			packet->has_timestamp = true;
			break;
		case VARINT_FIELD(PACKET_CLOCK_ID):
			packet->clock_id = field.value;
			break;
		case VARINT_FIELD(PACKET_SEQUENCE_ID):
			packet->sequence_id = field.value;
			break;
		case VARINT_FIELD(PACKET_SEQUENCE_FLAGS):
			packet->flags |= field.value;
			break;
		case VARINT_FIELD(PACKET_STATE_CLEARED):
			packet->flags |= field.value ? SEQUENCE_FLAG_STATE_CLEARED : 0;
			break;
		case VARINT_FIELD(PACKET_PREVIOUS_DROPPED):
			packet->follows_loss = field.value != 0;
			break;
		case VARINT_FIELD(PACKET_MACHINE_ID):
			packet->is_remote = field.value != 0;
			break;
		case BYTES_FIELD(PACKET_INTERNED_DATA):
			packet->strings = field;
			break;
		case BYTES_FIELD(PACKET_DEFAULTS):
			packet->defaults = field;
			break;
		default:
			if ((field.tag & 7) == WIRE_BYTES)
				packet->payload = field;
		}
	}
}

static int
update_sequence(struct reader *reader, struct sequence *sequence, const struct packet *packet,
		const struct wire_message *outer)
{
	/* Perfetto's service marks every sequence's first packet so. */
	if (packet->follows_loss && sequence->has_packets)
		reader->skipped[SKIP_WRITER_LOSS]++;
	sequence->has_packets = true;
	if (packet->flags & SEQUENCE_FLAG_STATE_CLEARED || packet->follows_loss)
		sequence_clear(reader, sequence, packet->flags & SEQUENCE_FLAG_STATE_CLEARED);
	if (packet->defaults.tag)
		sequence_read_defaults(sequence, wire_enter(outer, &packet->defaults));
	if (packet->strings.tag)
		return sequence_read_interned(reader, sequence,
					      wire_enter(outer, &packet->strings));
	return 0;
}

static int
read_payload(struct reader *reader, struct sequence *sequence, const struct packet *packet,
	     struct wire_message payload)
{
	struct clock_link *clock =
		packet->has_timestamp ? clocks_find(reader, sequence, packet->clock_id) : NULL;
	uint64_t ts_ns = clock ? clock_convert(clock, packet->timestamp) : 0;

	switch (packet->payload.tag) {
	case BYTES_FIELD(PACKET_TRACK_EVENT):
		reader->skipped[SKIP_MOVED_CLOCK] += clock && clock->has_moved;
		return event_read(reader, sequence, clock ? &ts_ns : NULL, packet->payload.data,
				  (size_t)packet->payload.value);
	case BYTES_FIELD(PACKET_GPU_COUNTERS):
		reader->skipped[SKIP_MOVED_CLOCK] += clock && clock->has_moved;
		return gpu_read_event(reader, sequence, clock ? &ts_ns : NULL, payload);
	case BYTES_FIELD(PACKET_GPU_STAGE):
		reader->skipped[SKIP_MOVED_CLOCK] += clock && clock->has_moved;
		return stage_read(reader, sequence, clock ? &ts_ns : NULL, payload);
	case BYTES_FIELD(PACKET_TRACK_DESCRIPTOR):
		return track_read(reader, sequence, ts_ns, payload);
	case BYTES_FIELD(PACKET_PROCESS_DESCRIPTOR):
	case BYTES_FIELD(PACKET_THREAD_DESCRIPTOR):
		return track_read_old(reader, sequence, packet->payload.tag, ts_ns, payload);
	case BYTES_FIELD(PACKET_TRACE_UUID):
		read_uuid(reader, payload);
		return 0;
	case BYTES_FIELD(PACKET_SYSTEM_INFO):
		read_system(reader, payload);
		return 0;
	case BYTES_FIELD(PACKET_ATTRIBUTES):
		read_attributes(reader, payload);
		return 0;
	case BYTES_FIELD(PACKET_COMPRESSED):
		return stream_read_compressed(reader, payload);
	case BYTES_FIELD(PACKET_ZSTD_COMPRESSED):
		return reader_skip(reader, SKIP_ZSTD);
	case BYTES_FIELD(PACKET_TRACE_CONFIG): /* these are about the recording, not part of it */
	case BYTES_FIELD(PACKET_TRACE_STATS):
	case BYTES_FIELD(PACKET_SYNCHRONIZATION_MARKER):
	case BYTES_FIELD(PACKET_SERVICE_EVENT):
	case BYTES_FIELD(PACKET_PROVENANCE):
	case 0:
		return 0;
	default:
		return reader_skip(reader, SKIP_OTHER_PACKET);
	}
}

/* Of judder's frame timelines. Perfetto's service gives every packet a sequence. */
static bool
is_derived(const struct packet *packet)
{
	if (packet->payload.tag == BYTES_FIELD(PACKET_FRAME_TIMELINE))
		return packet->sequence_id == 0;
	return packet->sequence_id == PERFETTO_DERIVED_SEQUENCE;
}

int
packet_read(struct reader *reader, const uint8_t *data, size_t size)
{
	struct wire_message message = { data, data + size, &reader->broken };
	struct packet packet = { .payload.data = message.at };
	struct sequence *sequence = reader->last_sequence;
	int r;

	split_packet(message, &packet);
	if (reader->broken)
		return 0;
	reader->is_recognised |= packet.payload.tag != 0;
	if (is_derived(&packet))
		return 0;
	if (packet.is_remote)
		return reader_skip(reader, SKIP_OTHER_PACKET);
	reader->text_used = 0;
	reader->repetition_left += (int64_t)size * PERFETTO_MAX_REPETITION;
	r = reader_make_room(reader, &reader->text, size);
	if (r == 0 && UNLIKELY(!sequence || sequence->entry.id != packet.sequence_id))
		r = sequence_get(reader, packet.sequence_id, &sequence);
	if (r == 0)
		r = update_sequence(reader, sequence, &packet, &message);
	if (r < 0 || reader->broken)
		return r;

	message = wire_enter(&message, &packet.payload);
	if (packet.payload.tag == BYTES_FIELD(PACKET_CLOCK_SNAPSHOT))
		return clocks_read_snapshot(reader, sequence, message);
	if (packet.flags & SEQUENCE_FLAG_NEEDS_STATE && !sequence->is_intact)
		return reader_skip(reader, SKIP_NO_STATE);
	return read_payload(reader, sequence, &packet, message);
}

static int
conclude(struct reader *reader, const struct window *window, struct trace_notes notes)
{
	int r;

	if (!reader->is_recognised)
		return window->offset + window->size == 0 ? -ENODATA : -EBADMSG;
	r = held_send_all(reader);
	if (r == 0)
		r = gpu_finish(reader);
	if (r < 0)
		return r;
	for (size_t i = 0; i < N_SKIP_REASONS; i++)
		if (reader->skipped[i])
			trace_note(notes, "%s: %" PRIu64, skip_notes[i], reader->skipped[i]);
	if (window->size > 0)
		trace_note(notes,
			   "the trace is %s after byte %" PRIu64 "; all before that was read",
			   window->is_damaged ? "damaged" : "cut short", window->offset);
	return reader_start(reader);
}

static void
reader_free(struct reader *reader)
{
	id_map_clear(&reader->sequences, sequence_release);
	sequence_release(&reader->old_gpu_lists);
	id_map_clear(&reader->custom_clocks, NULL);
	id_map_clear(&reader->tracks, track_release);
	id_map_clear(&reader->pid_holders, NULL);
	id_map_clear(&reader->tid_holders, NULL);
	id_map_clear(&reader->gpu_bindings, NULL);
	id_map_clear(&reader->held, held_release);
	args_forget_keys(reader);
	free(reader->nested_keys.items);
	free(reader->unpacked.data);
	free(reader->text.data);
	free(reader->args.data);
	free(reader->flows.data);
	free(reader);
}
DEFINE_CLEANUP(struct reader *, reader_free)

int
perfetto_read(struct trace_input input, struct trace_sink *sink, struct trace_notes notes)
{
	CLEANUP(reader_freep) struct reader *reader = calloc(1, sizeof(*reader));
	struct window window = { 0 };
	int r;

	if (!reader)
		return -ENOMEM;
	reader->sink = sink;
	reader->repetition_left = (int64_t)PERFETTO_FREE_REPETITION_MIB << 20;
	reader->blank_draft = (struct draft){ .reader = reader,
					      .event = { .category = "", .name = "" },
					      .extra_tracks = reader->extra_tracks,
					      .extra_values = reader->extra_values };
	reader->default_clock_id = CLOCK_ID_BOOTTIME;
	reader->clocks[CLOCK_ID_BOOTTIME].unit_ns = 1;
	r = stream_read(reader, &window, input);
	free(window.data);
	return r < 0 ? r : conclude(reader, &window, notes);
}
