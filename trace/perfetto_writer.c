/*
 * Each call becomes one packet, encoded straight into a buffer that is passed on when the next
 * packet might not fit. Nothing is kept per track, and the tables of interned strings start afresh
 * when one is full, so memory is fixed however long the trace runs.
 */
#include "trace/perfetto_writer.h"

#include <math.h>

#include "base/cleanup.h"
#include "trace/perfetto_writer_private.h"

#define BUFFER_SIZE ((size_t)64 * 1024)

/* Makes the id of a thread's CPU clock track out of the thread's. */
#define THREAD_TIME_SALT UINT64_C(0x6a75646465724350)

static const struct {
	unsigned table, id, text;
} string_fields[N_STRING_KINDS] = {
	[CATEGORIES] = { INTERNED_CATEGORIES, EVENT_CATEGORY_ID, EVENT_CATEGORY },
	[NAMES] = { INTERNED_NAMES, EVENT_NAME_ID, EVENT_NAME },
	[ARG_KEYS] = { INTERNED_ARG_KEYS, ARG_KEY_ID, ARG_KEY },
};

static struct writer *
writer_of(struct trace_sink *sink)
{
	return CONTAINER_OF(sink, struct writer, sink);
}

static int
writer_flush(struct trace_sink *sink)
{
	struct writer *writer = writer_of(sink);
	size_t size = writer->used;

	writer->used = 0;
	return size ? writer->output.write(writer->output.context, writer->buffer, size) : 0;
}

NOINLINE int
writer_make_room(struct writer *writer, size_t size)
{
	int r = writer_flush(&writer->sink);
	uint8_t *larger;

	if (r < 0 || size <= writer->capacity)
		return r;
	if (size > PERFETTO_MAX_PACKET_SIZE)
		return -EMSGSIZE;
	larger = realloc(writer->buffer, size);
	if (!larger)
		return -ENOMEM;
	writer->buffer = larger;
	writer->capacity = size;
	return 0;
}

static void
put_json_origin(struct writer *writer)
{
	uint8_t *packet = packet_open(writer);
	uint8_t *list = wire_open(packet, PACKET_ATTRIBUTES);
	uint8_t *item = wire_open(list, ATTRIBUTES_ITEM);
	uint8_t *at = wire_put_string(item, ATTRIBUTE_KEY, PERFETTO_ORIGIN_KEY);

	at = wire_close(item, wire_put_string(at, ATTRIBUTE_STRING, PERFETTO_ORIGIN_JSON));
	packet_close(writer, packet, wire_close(list, at), DESCRIPTOR_SEQUENCE);
}

static int
writer_header(struct trace_sink *sink, const struct trace_header *header)
{
	struct writer *writer = writer_of(sink);
	uint8_t *packet, *message, *utsname, *at;
	int r = reserve(writer, strlen(header->system_name) + strlen(header->kernel_release) +
					strlen(header->kernel_version) + strlen(header->machine));

	if (r < 0)
		return r;
	packet = packet_open(writer);
	message = wire_open(packet, PACKET_TRACE_UUID);
	at = wire_put_varint(message, UUID_HIGH, header->uuid[0]);
	at = wire_put_varint(at, UUID_LOW, header->uuid[1]);
	packet_close(writer, packet, wire_close(message, at), DESCRIPTOR_SEQUENCE);

	packet = packet_open(writer);
	message = wire_open(packet, PACKET_SYSTEM_INFO);
	utsname = wire_open(message, SYSTEM_UTSNAME);
	at = wire_put_string(utsname, UTSNAME_SYSNAME, header->system_name);
	at = wire_put_string(at, UTSNAME_VERSION, header->kernel_version);
	at = wire_put_string(at, UTSNAME_RELEASE, header->kernel_release);
	at = wire_put_string(at, UTSNAME_MACHINE, header->machine);
	at = wire_put_varint(wire_close(utsname, at), SYSTEM_N_CPUS, header->n_cpus);
	packet_close(writer, packet, wire_close(message, at), DESCRIPTOR_SEQUENCE);
	if (header->is_from_json)
		put_json_origin(writer);
	return 0;
}

static uint8_t *
put_clock(uint8_t *out, unsigned clock_id, uint64_t ns)
{
	uint8_t *reading = wire_open(out, SNAPSHOT_CLOCK);

	out = wire_put_varint(reading, READING_CLOCK_ID, clock_id);
	return wire_close(reading, wire_put_varint(out, READING_TIMESTAMP, ns));
}

static int
writer_clocks(struct trace_sink *sink, const struct trace_clocks *clocks)
{
	struct writer *writer = writer_of(sink);
	uint8_t *packet, *snapshot, *at;
	int r = reserve(writer, 0);

	if (r < 0)
		return r;
	packet = packet_open(writer);
	snapshot = wire_open(packet, PACKET_CLOCK_SNAPSHOT);
	at = put_clock(snapshot, CLOCK_ID_BOOTTIME, clocks->boottime_ns);
	at = put_clock(at, CLOCK_ID_MONOTONIC, clocks->monotonic_ns);
	at = put_clock(at, CLOCK_ID_REALTIME, clocks->realtime_ns);
	at = wire_put_varint(at, SNAPSHOT_PRIMARY_CLOCK, CLOCK_ID_BOOTTIME);
	packet_close(writer, packet, wire_close(snapshot, at), DESCRIPTOR_SEQUENCE);
	return 0;
}

static uint8_t *
put_unit(uint8_t *out, const char *unit)
{
	static const char *const units[] = PERFETTO_UNITS;

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (strcmp(unit, units[i]) == 0)
			return wire_put_varint(out, COUNTER_UNIT, i);
	return wire_put_string(out, COUNTER_UNIT_NAME, unit);
}

static uint8_t *
put_track_details(uint8_t *at, const struct trace_track *track)
{
	uint8_t *details;

	switch (track->kind) {
	case TRACE_TRACK_PROCESS:
		details = wire_open(at, TRACK_PROCESS);
		at = wire_put_varint(details, PROCESS_PID, (uint64_t)track->pid);
		return wire_close(details, wire_put_string(at, PROCESS_NAME, track->name));
	case TRACE_TRACK_THREAD:
		details = wire_open(at, TRACK_THREAD);
		at = wire_put_varint(details, THREAD_PID, (uint64_t)track->pid);
		at = wire_put_varint(at, THREAD_TID, (uint64_t)track->tid);
		return wire_close(details, wire_put_string(at, THREAD_NAME, track->name));
	case TRACE_TRACK_COUNTER:
		/* Perfetto ignores the new name of a track that it may merge with its siblings. */
		at = wire_put_varint(at, TRACK_SIBLING_MERGE, SIBLING_MERGE_NONE);
		details = wire_open(at, TRACK_COUNTER);
		at = wire_close(details, put_unit(details, track->unit));
		break;
	case TRACE_TRACK_LANE:
		break;
	}
	return wire_put_string(at, TRACK_NAME, track->name);
}

/* TrackEvent's own field for thread time holds only µs; a counter track under the thread has ns. */
static void
put_thread_time_track(struct writer *writer, const struct trace_track *thread)
{
	uint8_t *packet = packet_open(writer);
	uint8_t *at = wire_put_varint(packet, PACKET_TIMESTAMP, thread->ts_ns);
	uint8_t *descriptor = wire_open(at, PACKET_TRACK_DESCRIPTOR), *counter;

	at = wire_put_varint(descriptor, TRACK_UUID, thread->id ^ THREAD_TIME_SALT);
	at = wire_put_varint(at, TRACK_PARENT, thread->id);
	counter = wire_open(at, TRACK_COUNTER);
	at = wire_close(counter, wire_put_varint(counter, COUNTER_TYPE, COUNTER_TYPE_THREAD_TIME));
	packet_close(writer, packet, wire_close(descriptor, at), DESCRIPTOR_SEQUENCE);
}

static int
writer_track(struct trace_sink *sink, const struct trace_track *track)
{
	struct writer *writer = writer_of(sink);
	size_t unit_length = track->kind == TRACE_TRACK_COUNTER ? strlen(track->unit) : 0;
	int r = reserve(writer, strlen(track->name) + unit_length);
	uint8_t *packet, *descriptor, *at;

	if (r < 0)
		return r;
	packet = packet_open(writer);
	/* Perfetto sorts descriptors by time, and gives a pid to its latest holder. */
	at = wire_put_varint(packet, PACKET_TIMESTAMP, track->ts_ns);
	descriptor = wire_open(at, PACKET_TRACK_DESCRIPTOR);
	at = wire_put_varint(descriptor, TRACK_UUID, track->id);
	if (track->parent_id)
		at = wire_put_varint(at, TRACK_PARENT, track->parent_id);
	at = put_track_details(at, track);
	packet_close(writer, packet, wire_close(descriptor, at), DESCRIPTOR_SEQUENCE);
	if (track->kind == TRACE_TRACK_THREAD)
		put_thread_time_track(writer, track);
	return 0;
}

static ALWAYS_INLINE uint8_t *
put_interned(struct writer *writer, uint8_t *out, enum string_kind kind, const char *text,
	     size_t length)
{
	uint32_t id = intern_table_get(&writer->strings[kind], text, length);

	if (UNLIKELY(id == 0))
		return wire_put_bytes(out, string_fields[kind].text, text, length);
	writer->has_unsent_strings |= id > writer->n_sent[kind];
	return wire_put_varint(out, string_fields[kind].id, id);
}

static NOINLINE uint8_t *
put_unsent_strings(struct writer *writer, uint8_t *out)
{
	uint8_t *data = wire_open(out, PACKET_INTERNED_DATA), *at = data;

	for (unsigned kind = 0; kind < N_STRING_KINDS; kind++) {
		const struct intern_table *table = &writer->strings[kind];

		while (writer->n_sent[kind] < table->count) {
			uint8_t *entry = wire_open(at, string_fields[kind].table);
			uint32_t id = ++writer->n_sent[kind];
			size_t length;
			const char *text = intern_table_text(table, id, &length);

			at = wire_put_varint(entry, ENTRY_ID, id);
			at = wire_close(entry, wire_put_bytes(at, ENTRY_TEXT, text, length));
		}
		writer->must_clear |= intern_table_is_full(table);
	}
	writer->has_unsent_strings = false;
	return wire_close(data, at);
}

static NOINLINE void
clear_strings(struct writer *writer)
{
	put_state_cleared(writer, EVENT_SEQUENCE, !writer->has_events);
	for (unsigned kind = 0; kind < N_STRING_KINDS; kind++) {
		intern_table_clear(&writer->strings[kind]);
		writer->n_sent[kind] = 0;
	}
	writer->has_events = true;
	writer->must_clear = false;
}

static uint8_t *
put_arg(struct writer *writer, uint8_t *out, const struct trace_arg *arg)
{
	uint8_t *message = wire_open(out, EVENT_ARG);
	uint8_t *at = put_interned(writer, message, ARG_KEYS, arg->key, strlen(arg->key));

	switch (arg->type) {
	case TRACE_ARG_INT:
		at = wire_put_varint(at, ARG_INT, (uint64_t)arg->int_value);
		break;
	case TRACE_ARG_UINT:
		at = wire_put_varint(at, ARG_UINT, arg->uint_value);
		break;
	case TRACE_ARG_DOUBLE:
		at = wire_put_double(at, ARG_DOUBLE, arg->double_value);
		break;
	case TRACE_ARG_BOOL:
		at = wire_put_varint(at, ARG_BOOL, arg->bool_value);
		break;
	case TRACE_ARG_STRING:
		at = wire_put_string(at, ARG_STRING, arg->string_value);
		break;
	}
	return wire_close(message, at);
}

static uint8_t *
put_counter_value(struct writer *writer, uint8_t *at, const struct trace_event *event)
{
	double value = event->value;

	if (event->is_gap) {
		at = wire_put_varint(at, EVENT_INT_VALUE, 0);
		return put_arg(writer, at, &TRACE_BOOL(PERFETTO_GAP_ARG, true));
	}
	if (!signbit(value) && value < 0x1p53 && value == (double)(int64_t)value)
		return wire_put_varint(at, EVENT_INT_VALUE, (uint64_t)value);
	return wire_put_double(at, EVENT_DOUBLE_VALUE, value);
}

static uint8_t *
put_extras(struct writer *writer, uint8_t *at, const struct trace_event *event)
{
	for (size_t i = 0; i < event->n_args; i++)
		at = put_arg(writer, at, &event->args[i]);
	for (size_t i = 0; i < event->n_flows; i++)
		at = wire_put_fixed64(at, event->flows[i].ends ? EVENT_FLOW_END : EVENT_FLOW,
				      event->flows[i].id);
	if (UNLIKELY(event->n_flows > 0))
		at = stage_put_submission(at, event);
	if (event->has_thread_time) {
		at = wire_put_varint(at, EVENT_EXTRA_TRACK, event->track_id ^ THREAD_TIME_SALT);
		at = wire_put_varint(at, EVENT_EXTRA_VALUE, event->thread_time_ns);
	}
	return at;
}

static int
writer_event(struct trace_sink *sink, const struct trace_event *event)
{
	static const uint8_t types[] = {
		[TRACE_BEGIN] = EVENT_TYPE_BEGIN,
		[TRACE_END] = EVENT_TYPE_END,
		[TRACE_INSTANT] = EVENT_TYPE_INSTANT,
		[TRACE_COUNTER] = EVENT_TYPE_COUNTER,
	};
	struct writer *writer = writer_of(sink);
	bool is_end = event->type == TRACE_END;
	size_t category_length = is_end ? 0 : strlen(event->category);
	size_t name_length = is_end ? 0 : strlen(event->name);
	int r = reserve(writer, category_length + name_length + extras_size(event));
	uint8_t *packet, *message, *at;

	if (r < 0 || UNLIKELY(event->is_whole))
		return r < 0 ? r : stage_write(writer, event);
	if (UNLIKELY(writer->must_clear))
		clear_strings(writer);
	packet = packet_open(writer);
	at = wire_put_varint(packet, PACKET_TIMESTAMP, event->ts_ns);
	if (!is_end || event->n_args > 0)
		at = wire_put_varint(at, PACKET_SEQUENCE_FLAGS, SEQUENCE_FLAG_NEEDS_STATE);

	message = wire_open(at, PACKET_TRACK_EVENT);
	at = wire_put_varint(message, EVENT_TYPE, types[event->type]);
	at = wire_put_varint(at, EVENT_TRACK, event->track_id);
	if (category_length > 0)
		at = put_interned(writer, at, CATEGORIES, event->category, category_length);
	if (name_length > 0)
		at = put_interned(writer, at, NAMES, event->name, name_length);
	if (event->type == TRACE_COUNTER)
		at = put_counter_value(writer, at, event);
	else
		at = put_extras(writer, at, event);
	at = wire_close(message, at);

	if (UNLIKELY(writer->has_unsent_strings))
		at = put_unsent_strings(writer, at);
	packet_close(writer, packet, at, EVENT_SEQUENCE);
	return 0;
}

static void
writer_free(struct trace_sink *sink)
{
	struct writer *writer = writer_of(sink);

	free(writer->buffer);
	free(writer);
}

int
perfetto_writer_new(struct trace_output output, struct trace_sink **out)
{
	autofree struct writer *writer = calloc(1, sizeof(*writer));

	if (!writer || !(writer->buffer = malloc(BUFFER_SIZE)))
		return -ENOMEM;
	writer->capacity = BUFFER_SIZE;
	writer->output = output;
	writer->must_clear = true;
	writer->sink = (struct trace_sink){
		.header = writer_header,
		.clocks = writer_clocks,
		.track = writer_track,
		.event = writer_event,
		.frame = frame_write,
		.flush = writer_flush,
		.finish = writer_flush,
		.free = writer_free,
	};
	*out = &STEAL(writer)->sink;
	return 0;
}
