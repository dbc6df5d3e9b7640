/* Most of the daemon's time is spent here, on records of one word. */
#include "daemon/record_decoder.h"

#include "base/frame_events.h"
#include "base/text.h"
#include "daemon/live/live.h"
#include "daemon/payload_parser.h"
#include "daemon/triggers/triggers.h"

#define RUN_RECORDS 512

static const enum record_type record_types[] = {
	[SHM_BEGIN] = RECORD_BEGIN,         [SHM_END] = RECORD_END,
	[SHM_INSTANT] = RECORD_INSTANT,     [SHM_ASYNC_BEGIN] = RECORD_ASYNC_BEGIN,
	[SHM_ASYNC_END] = RECORD_ASYNC_END, [SHM_LANE_INSTANT] = RECORD_LANE_INSTANT,
	[SHM_LANE_SPAN] = RECORD_LANE_SPAN, [SHM_LEVEL] = RECORD_LEVEL,
	[SHM_INTERVAL] = RECORD_INTERVAL,   [SHM_STATE] = RECORD_STATE,
};

static void
end_span(struct thread_buffer *thread, uint32_t slot, const struct record *end)
{
	struct span span = span_stack_end(thread->stacks[slot], end);

	if (span.ordinal && end->ts_ns - span.begin_ns >= live_shortest_span_ns(thread))
		live_take_span(thread, slot, &span, end->ts_ns);
	free(span.own_name);
}

/* `plain_id` is the name's id if the record has nothing else, and otherwise 0. */
static void
deliver(struct thread_buffer *thread, uint32_t slot, const struct record *record, uint16_t plain_id,
	bool has_own_name)
{
	struct feed *feed = thread->producer->feeds[slot];
	struct span_stack *stack;

	if (!record_is_on_thread(record->type))
		feed_write(feed, NULL, record, 0);
	else if (!(stack = thread_buffer_stack(thread, slot)))
		feed->counts.dropped++;
	else if (record->type == RECORD_BEGIN)
		span_stack_begin(stack, record, plain_id, !has_own_name);
	else if (record->type == RECORD_END)
		end_span(thread, slot, record);
	else
		feed_write(feed, &thread->about, record, plain_id);
}

static void
deliver_plain_slowly(struct thread_buffer *thread, uint32_t slot, uint64_t word, uint64_t ts_ns)
{
	uint16_t name_id = (uint16_t)(word >> SHM_NAME_SHIFT);
	const struct name *name = &thread->producer->names.names[name_id];

	if (name->sessions >> slot & 1)
		deliver(thread, slot,
			&(struct record){ .type = record_types[(uint8_t)word],
					  .ts_ns = ts_ns,
					  .category = name->category,
					  .name = name_text(name) },
			name_id, false);
}

/* Strictly later than the thread's previous time: cores' counters can differ by a little. */
static ALWAYS_INLINE uint64_t
advance_time(const struct thread_buffer *thread, struct thread_time *time, struct tick_scale *scale,
	     uint64_t word)
{
	uint64_t tick = time->tick += word >> SHM_TICKS_SHIFT, ts_ns;

	if (UNLIKELY(!tick_scale_holds(scale, tick)))
		*scale = timebase_scale(&thread->producer->daemon->timebase, thread->clock, tick);
	ts_ns = tick_scale_apply(scale, tick);
	return time->last_ns = MAX(ts_ns, time->last_ns + 1);
}

/* A frame's begin names the thread that wrote it, by the id in that thread's namespace. */
static void
translate_frame_thread(const struct thread_buffer *thread, struct parsed_record *parsed)
{
	if (strcmp(parsed->record.category, CATEGORY_FRAME) != 0)
		return;
	for (size_t i = 0; i < parsed->record.n_args; i++)
		if (strcmp(parsed->args[i].key, "tid") == 0)
			parsed->args[i] = TRACE_INT("tid", thread->about.tid);
}

static int
decode_with_payload(struct thread_buffer *thread, struct tick_scale *scale, const struct name *name,
		    uint64_t *words, size_t count)
{
	struct producer *producer = thread->producer;
	uint32_t type = words[0] & SHM_TYPE_MASK;
	struct parsed_record parsed;
	uint16_t size;
	size_t n_words;

	if (type >= ARRAY_SIZE(record_types) || !record_types[type])
		return -1;
	if (count < 2)
		return 0;
	memcpy(&size, words + 1, sizeof(size));
	if (size < sizeof(size) || size > SHM_PAYLOAD_MAX_BYTES)
		return -1;
	n_words = 1 + (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
	if (n_words > count)
		return 0;

	parsed.has_own_name = false;
	parsed.record =
		(struct record){ .type = record_types[type],
				 .ts_ns = advance_time(thread, &thread->time, scale, words[0]),
				 .category = name->category,
				 .name = name_text(name) };
	if (!payload_parse((uint8_t *)(words + 1), size, &producer->names,
			   &producer->daemon->timebase, producer->namespaces.clock_shift_ns,
			   &parsed))
		return -1;
	if (UNLIKELY(producer->namespaces.stand_in_base) && type == SHM_ASYNC_BEGIN)
		translate_frame_thread(thread, &parsed);
	if (name->sessions & producer->sessions)
		live_take_record(thread, &parsed.record,
				 parsed.has_own_name ? 0 : (uint16_t)(words[0] >> SHM_NAME_SHIFT));
	if (type == SHM_STATE)
		text_copy(producer->state, sizeof(producer->state), parsed.record.name);
	FOR_EACH_SLOT (slot, name->sessions & producer_written_sessions(producer))
		deliver(thread, slot, &parsed.record, 0, parsed.has_own_name);
	triggers_note_record(producer, &parsed.record);
	return (int)n_words;
}

static void
decode_dropped_begin(struct thread_buffer *thread, const struct name *name)
{
	FOR_EACH_SLOT (slot, name->sessions & producer_written_sessions(thread->producer))
		if (thread_buffer_stack(thread, slot))
			span_stack_begin_dropped(thread->stacks[slot], name->category);
}

/* Gives the record's number of words, 0 if it is not all there, or -1. */
static int
decode_other(struct thread_buffer *thread, struct tick_scale *scale, uint64_t *words, size_t count)
{
	const struct name *name =
		name_table_get(&thread->producer->names, (uint16_t)(words[0] >> SHM_NAME_SHIFT));

	if (words[0] == SHM_CLOCK_MONOTONIC || words[0] == SHM_CLOCK_COUNTER) {
		if (count < 2)
			return 0;
		thread->has_clock = true;
		thread->clock = words[0] == SHM_CLOCK_COUNTER ? TICKS_COUNTER : TICKS_MONOTONIC;
		thread->time.tick = words[1];
		if (thread->clock == TICKS_MONOTONIC)
			thread->time.tick += (uint64_t)thread->producer->namespaces.clock_shift_ns;
		*scale = timebase_scale(&thread->producer->daemon->timebase, thread->clock,
					thread->time.tick);
		return 2;
	}
	if (name && (uint8_t)words[0] == SHM_DROPPED_BEGIN) {
		decode_dropped_begin(thread, name);
		return 1;
	}
	if (!name || !thread->has_clock || !(words[0] & SHM_HAS_PAYLOAD))
		return -1;
	return decode_with_payload(thread, scale, name, words, count);
}

static ALWAYS_INLINE bool
is_plain(uint64_t word, uint32_t n_names)
{
	return (uint8_t)(word - SHM_BEGIN) <= SHM_INSTANT - SHM_BEGIN &&
	       (uint32_t)(uint16_t)(word >> SHM_NAME_SHIFT) - 1 < n_names;
}

/*
 * Gives the times of the plain records that come next, and their number. A loop of its own, with
 * its state in registers, lets the arithmetic of several records overlap.
 */
static size_t
time_plain_run(struct thread_buffer *thread, struct tick_scale *shared_scale, const uint64_t *words,
	       size_t count, uint64_t *restrict times_ns)
{
	const uint32_t n_names = thread->producer->names.count;
	struct thread_time time = thread->time;
	struct tick_scale scale = *shared_scale;
	size_t n = 0;

	for (; n < count && is_plain(words[n], n_names); n++)
		times_ns[n] = advance_time(thread, &time, &scale, words[n]);
	thread->time = time;
	*shared_scale = scale;
	return n;
}

static void
deliver_plain_run(struct thread_buffer *thread, uint32_t slot, const uint64_t *words,
		  const uint64_t *times_ns, size_t count)
{
	const struct name *names = thread->producer->names.names;

	for (size_t at = 0; at < count; at++) {
		struct span_stack *stack = thread->stacks[slot];

		if (stack)
			at += span_stack_add_plain(stack, names, slot, words + at, times_ns + at,
						   count - at, live_shortest_span_ns(thread));
		if (at < count)
			deliver_plain_slowly(thread, slot, words[at], times_ns[at]);
	}
}

int
records_decode(struct thread_buffer *thread, uint64_t *words, size_t count)
{
	const struct producer *producer = thread->producer;
	struct tick_scale scale =
		timebase_scale(&producer->daemon->timebase, thread->clock, thread->time.tick);
	uint64_t times_ns[RUN_RECORDS];
	size_t at = 0;

	while (at < count) {
		size_t room = thread->has_clock ? MIN(count - at, RUN_RECORDS) : 0;
		int taken = (int)time_plain_run(thread, &scale, words + at, room, times_ns);

		if (taken > 0) {
			FOR_EACH_SLOT (slot, producer_written_sessions(producer))
				deliver_plain_run(thread, slot, words + at, times_ns,
						  (size_t)taken);
		} else {
			taken = decode_other(thread, &scale, words + at, count - at);
		}
		if (taken <= 0)
			return taken < 0 ? -1 : (int)at;
		at += (size_t)taken;
	}
	return (int)at;
}
