/*
 * Shared by the reader's files. A function here that returns an int returns 0 or a negative errno,
 * which ends the read; what is wrong with one packet is only counted, in `skipped`.
 */
#pragma once

#include "base/array.h"
#include "base/text.h"
#include "trace/id_map.h"
#include "trace/perfetto_fields.h"
#include "trace/perfetto_reader.h"
#include "trace/perfetto_wire.h"

#define MAX_EXTRA_COUNTERS 8 /* Perfetto's own limit */
#define N_LOCAL_CLOCKS 4     /* Perfetto's SDK uses two */

enum skip_reason {
	SKIP_MALFORMED,
	SKIP_OTHER_PACKET,
	SKIP_ZSTD,
	SKIP_BAD_COMPRESSION,
	SKIP_WRITER_LOSS,
	SKIP_NO_STATE,
	SKIP_NO_TIME,
	SKIP_MOVED_CLOCK,
	SKIP_OTHER_EVENT,
	SKIP_NO_TRACK,
	SKIP_GPU_ORDER,
	SKIP_NO_DESCRIPTOR,
	SKIP_NO_PARENT,
	SKIP_TRACK_CONFLICT,
	SKIP_NO_STRING,
	SKIP_DETAIL,
	N_SKIP_REASONS,
};

/* The uuid of a track that has no descriptor is mixed from one of these and what identifies it. */
enum made_track {
	MADE_DEFAULT = 0x6a756464,
	MADE_THREAD,
	MADE_ASYNC,
	MADE_COUNTER,
	MADE_GPU_COUNTER,
	MADE_GPU_QUEUE,
};

/* A reading of this clock is at reading * unit_ns + offset_ns on the events' timeline. */
struct clock_link {
	uint64_t unit_ns; /* 0 while the clock is unknown */
	uint64_t offset_ns;
	bool is_incremental; /* each reading counts from the one before */
	bool has_moved;      /* its snapshots disagree, and only the last one read is used */
};

enum string_table {
	STRINGS_CATEGORIES,
	STRINGS_NAMES,
	STRINGS_ARG_KEYS,
	STRINGS_ARG_VALUES,
	STRINGS_GPU_LABELS,
	N_STRING_TABLES,
};

/* What one writer's packets have left for its later ones. */
struct sequence {
	struct id_entry entry;
	bool has_packets;
	bool is_intact;      /* no packet was lost since its state was last cleared */
	uint64_t generation; /* new at each clearing, and unique in the trace */
	struct id_entry *strings[N_STRING_TABLES];
	struct id_entry *gpu_bindings, *gpu_contexts;
	size_t interned_size;
	struct clock_link clocks[N_LOCAL_CLOCKS];
	struct {
		uint64_t clock_id;
		uint64_t track_uuid;
		uint64_t extra_tracks[MAX_EXTRA_COUNTERS];
		size_t n_extra_tracks;
	} defaults;
	/* The last one described on it, for events that name no track or count time in steps. */
	struct {
		bool is_known;
		int32_t pid, tid;
		uint64_t ts_us, thread_time_us;
	} thread;
};

struct track {
	struct id_entry entry;
	uint64_t parent_uuid;
	struct trace_track model; /* its strings are the two below */
	char *name, *unit;
	bool is_declared;    /* to the sink */
	bool is_stand_in;    /* a process known only from its threads */
	bool is_thread_time; /* a counter that only lends its values to spans */

	bool is_incremental; /* counters */
	uint64_t multiplier;
	double total;
	uint64_t total_generation;

	bool is_sampled; /* GPU counters that look backward */
	uint64_t sampled_ns;

	/* The rows of another writer's GPU queue. The first has the list of spare ones. */
	uint64_t busy_until_ns, n_spare_rows;
	struct track *spare_rows, *prev, *next;
};

/* An array that keeps its room from packet to packet. */
struct room {
	void *data;
	size_t size;
};

/* The input that has been read but not yet used. */
struct window {
	uint8_t *data;
	size_t size, capacity;
	uint64_t offset; /* of `data` in the input */
	bool is_damaged; /* what is at `offset` is no packet */
};

/* An event as far as it has been read. */
struct draft {
	struct reader *reader;
	struct sequence *sequence;
	struct trace_event event;
	uint64_t type, track_uuid;
	struct wire_message legacy; /* `at` is NULL if there is none */
	bool has_value, has_time, has_track_uuid;
	size_t n_details; /* that the event model has no place for */
	size_t n_extra_tracks, n_extra_values;
	uint64_t *extra_tracks, *extra_values;
};

/* Writers count their ids from 1, so most lookups end in a small array of the latest ones. */
#define N_RECENT 512

struct recent_string {
	const struct sequence *sequence;
	uint64_t generation, id;
	const char *text;
	size_t length;
};

struct reader {
	struct trace_sink *sink;
	uint64_t skipped[N_SKIP_REASONS];
	size_t memory_used;
	bool broken; /* the packet at hand is malformed */
	bool is_recognised;
	struct trace_event plain_event; /* kept, since clearing one for each packet is slow */

	bool has_started; /* the sink has the header */
	bool has_sent_clocks, has_unsent_clocks;
	struct trace_header header;
	char system[4][256];
	struct trace_clocks snapshot;
	struct clock_link clocks[CLOCK_ID_FIRST_LOCAL];
	struct id_entry *custom_clocks;
	uint64_t default_clock_id;

	struct id_entry *sequences, *tracks, *pid_holders, *tid_holders, *gpu_bindings;
	struct id_entry *held;
	size_t held_size;
	struct sequence *last_sequence;
	/* The older lists of render stages hold for all sequences. Queues are its GPU labels. */
	struct sequence old_gpu_lists;
	uint64_t n_generations;
	int64_t repetition_left; /* bytes */
	struct recent_string recent_strings[N_STRING_TABLES][N_RECENT];
	struct track *recent_tracks[N_RECENT];

	struct room text, args, flows; /* of the packet at hand */
	size_t text_used;
	uint64_t extra_tracks[MAX_EXTRA_COUNTERS], extra_values[MAX_EXTRA_COUNTERS];
	struct draft blank_draft; /* on x86, far quicker to copy than an initialiser is to run */
	char categories[1024];
	ARRAY_OF(char *) nested_keys;

	struct window unpacked; /* of a compressed packet */
	bool is_unpacking;
	uint64_t n_packed, n_unpacked; /* bytes */
};

static inline int
reader_skip(struct reader *reader, enum skip_reason reason)
{
	reader->skipped[reason]++;
	return 0;
}

/* perfetto_reader.c */

/* Counts memory against the limit. */
int reader_charge(struct reader *reader, size_t size);
int reader_add_entry(struct reader *reader, struct id_entry **map, uint64_t id, size_t size,
		     void **out);
int reader_grow_room(struct reader *reader, struct room *room, size_t size);

static inline int
reader_make_room(struct reader *reader, struct room *room, size_t size)
{
	return LIKELY(size <= room->size) ? 0 : reader_grow_room(reader, room, size);
}

/* A field's text as a valid string, until the next packet. Once for each field at most. */
const char *reader_text(struct reader *reader, const struct wire_field *field);

/* Gives the sink the header and clocks, which other writers spread over their first packets. */
int reader_start(struct reader *reader);

/*
 * What is called for every event takes bytes, not a wire_message: passing one by value makes the
 * CPU wait for its own stores.
 */
int packet_read(struct reader *reader, const uint8_t *data, size_t size);

/* perfetto_reader_stream.c */

int stream_read(struct reader *reader, struct window *window, struct trace_input input);
int stream_read_compressed(struct reader *reader, struct wire_message bytes);

/* perfetto_reader_sequence.c */

int sequence_get(struct reader *reader, uint64_t id, struct sequence **out);
void sequence_clear(struct reader *reader, struct sequence *sequence, bool is_intact);
void sequence_release(void *sequence);
void sequence_read_defaults(struct sequence *sequence, struct wire_message message);
int sequence_read_interned(struct reader *reader, struct sequence *sequence,
			   struct wire_message message);
int sequence_add_string(struct reader *reader, struct sequence *sequence, enum string_table table,
			uint64_t id, const char *text);
const char *sequence_find_string(struct reader *reader, struct sequence *sequence,
				 enum string_table table, uint64_t id);

static inline const char *
sequence_string(struct reader *reader, struct sequence *sequence, enum string_table table,
		uint64_t id)
{
	const struct recent_string *recent = &reader->recent_strings[table][id % N_RECENT];

	if (UNLIKELY(recent->id != id || recent->sequence != sequence ||
		     recent->generation != sequence->generation))
		return sequence_find_string(reader, sequence, table, id);
	reader->repetition_left -= (int64_t)recent->length;
	return recent->text;
}

/* perfetto_reader_clock.c */

int clocks_read_snapshot(struct reader *reader, struct sequence *sequence,
			 struct wire_message message);

/* A packet's clock, given its clock id or 0. NULL if nothing relates it to the timeline. */
struct clock_link *clocks_find(struct reader *reader, struct sequence *sequence, uint64_t id);

/* Every reading of an incremental clock must pass through here, in order. */
uint64_t clock_convert(struct clock_link *clock, uint64_t reading);

/* perfetto_reader_track.c */

int track_read(struct reader *reader, struct sequence *sequence, uint64_t ts_ns,
	       struct wire_message message);
void track_release(void *track);

/* Declares a track whose parent had not come when it was described. */
int track_declare(struct reader *reader, struct track *track);

/* The older descriptors, which have no uuid. `tag` is the packet's field. */
int track_read_old(struct reader *reader, struct sequence *sequence, uint64_t tag, uint64_t ts_ns,
		   struct wire_message message);

/* Finds the track, or adds it as if it had been described. `parent` and the strings may be NULL. */
int track_make(struct reader *reader, uint64_t uuid, const struct track *parent,
	       struct trace_track model, struct track **out);

/* The latest track of that thread, or a new one. It is declared. */
int track_of_thread(struct reader *reader, int32_t pid, int32_t tid, uint64_t ts_ns,
		    struct track **out);

/* The latest holder of the pid, or a new one. It is declared. */
int track_of_process(struct reader *reader, int32_t pid, uint64_t ts_ns, struct track **out);

/* NULL for a machine-wide track, or for NULL. */
struct track *track_process(struct reader *reader, const struct track *track);
int track_set_name(struct reader *reader, struct track *track, const char *name);

/* perfetto_reader_event.c */

static inline struct track *
reader_find_track(struct reader *reader, uint64_t uuid)
{
	struct track **recent = &reader->recent_tracks[uuid % N_RECENT];

	if (UNLIKELY(!*recent || (*recent)->entry.id != uuid))
		*recent = id_map_find(reader->tracks, uuid);
	return *recent;
}

static inline enum trace_event_type
event_type_of(uint64_t type)
{
	static const enum trace_event_type types[] = {
		[EVENT_TYPE_BEGIN] = TRACE_BEGIN,
		[EVENT_TYPE_END] = TRACE_END,
		[EVENT_TYPE_INSTANT] = TRACE_INSTANT,
		[EVENT_TYPE_COUNTER] = TRACE_COUNTER,
	};

	return types[type];
}

/* `ts_ns` is the packet's, or NULL. */
int event_read(struct reader *reader, struct sequence *sequence, const uint64_t *ts_ns,
	       const uint8_t *data, size_t size);
int event_add_flow(struct draft *draft, uint64_t id, bool ends);

/* For a draft whose event has its type. Without a track, it waits or takes the default one. */
int event_deliver(struct draft *draft, struct track *track);

/* Leaves only what the model allows for the event on this track, and gives it to the sink. */
int event_send(struct reader *reader, struct track *track, struct trace_event *event);

/* perfetto_reader_arg.c */

int arg_read(struct draft *draft, const uint8_t *data, size_t size);
int arg_append(struct draft *draft, struct trace_arg arg);
void args_forget_keys(struct reader *reader);

/* perfetto_reader_legacy.c */

void legacy_read_thread(struct sequence *sequence, struct wire_message message);
int legacy_deliver(struct draft *draft);

/* perfetto_reader_held.c */

int held_add(struct reader *reader, uint64_t uuid, const struct trace_event *event);
int held_send(struct reader *reader, struct track *track);
int held_send_all(struct reader *reader);
void held_release(void *entry);

/* perfetto_reader_gpu.c */

int gpu_read_interned(struct reader *reader, struct sequence *sequence,
		      struct wire_message message);
int gpu_read_event(struct reader *reader, struct sequence *sequence, const uint64_t *ts_ns,
		   struct wire_message message);
int gpu_finish(struct reader *reader);

/* perfetto_reader_stage.c */

int stage_read(struct reader *reader, struct sequence *sequence, const uint64_t *ts_ns,
	       struct wire_message message);

/* Counts a track event's tie to render stages as left out, unless its flows say the same. */
void stage_read_correlation(struct draft *draft, struct wire_message message);

/* perfetto_reader_queue.c */

struct gpu_queue {
	const char *name;
	int32_t gpu_id;
	uint64_t context;
};

int queue_read_context(struct reader *reader, struct sequence *sequence,
		       struct wire_message message);
int queue_read_old_lists(struct reader *reader, struct wire_message message);

/* A lane of the queue that is free for the draft's event, which then occupies it. */
int queue_take_row(struct draft *draft, const struct gpu_queue *queue, struct track **out);

/* perfetto_reader_plain.c */

/* Does what packet_read() does, and the usual packets more quickly. */
int plain_packet_read(struct reader *reader, const uint8_t *data, size_t size);
