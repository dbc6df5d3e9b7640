/*
 * Shared by the reader's files. A function here that returns an int returns 0 or a negative errno,
 * which ends the read; what is wrong with one packet is only counted, in `skipped`.
 */
#pragma once

#include "trace/id_map.h"
#include "trace/perfetto_fields.h"
#include "trace/perfetto_reader.h"
#include "trace/perfetto_wire.h"

#define MAX_EXTRA_COUNTERS 8 /* Perfetto's own limit */
#define N_LOCAL_CLOCKS 4     /* Perfetto's SDK uses two */

enum skip_reason {
	SKIP_MALFORMED,
	SKIP_OTHER_PACKET,
	SKIP_COMPRESSED,
	SKIP_WRITER_LOSS,
	SKIP_NO_STATE,
	SKIP_NO_TIME,
	SKIP_MOVED_CLOCK,
	SKIP_OTHER_EVENT,
	SKIP_NO_TRACK,
	SKIP_NO_PARENT,
	SKIP_TRACK_CONFLICT,
	SKIP_NO_STRING,
	SKIP_DETAIL,
	N_SKIP_REASONS,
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
	N_STRING_TABLES,
};

/* What one writer's packets have left for its later ones. */
struct sequence {
	struct id_entry entry;
	bool has_packets;
	bool is_intact;      /* no packet was lost since its state was last cleared */
	uint64_t generation; /* new at each clearing, and unique in the trace */
	struct id_entry *strings[N_STRING_TABLES];
	size_t strings_size;
	struct clock_link clocks[N_LOCAL_CLOCKS];
	struct {
		uint64_t clock_id;
		uint64_t track_uuid;
		uint64_t extra_tracks[MAX_EXTRA_COUNTERS];
		size_t n_extra_tracks;
	} defaults;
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
};

/* An array that keeps its room from packet to packet. */
struct room {
	void *data;
	size_t size;
};

struct reader {
	struct trace_sink *sink;
	uint64_t skipped[N_SKIP_REASONS];
	size_t memory_used;
	bool broken; /* the packet at hand is malformed */
	bool is_recognised;

	bool has_started; /* the sink has the header */
	bool has_sent_clocks, has_unsent_clocks;
	struct trace_header header;
	char system[4][256];
	struct trace_clocks snapshot;
	struct clock_link clocks[CLOCK_ID_FIRST_LOCAL];
	uint64_t default_clock_id;

	struct id_entry *sequences, *tracks, *pid_holders;
	struct sequence *last_sequence;
	uint64_t n_generations;

	struct room text, args, flows; /* of the packet at hand */
	size_t text_used;
	char categories[1024];
};

/* perfetto_reader.c */

/* Counts memory against the limit. */
int reader_charge(struct reader *reader, size_t size);
int reader_add_entry(struct reader *reader, struct id_entry **map, uint64_t id, size_t size,
		     void **out);
int reader_make_room(struct reader *reader, struct room *room, size_t size);

/* A field's text as a valid string, until the next packet. Once for each field at most. */
const char *reader_text(struct reader *reader, const struct wire_field *field);

/* Gives the sink the header and clocks, which other writers spread over their first packets. */
int reader_start(struct reader *reader);

/* perfetto_reader_sequence.c */

int sequence_get(struct reader *reader, uint64_t id, struct sequence **out);
void sequence_clear(struct reader *reader, struct sequence *sequence, bool is_intact);
void sequence_release(void *sequence);
void sequence_read_defaults(struct sequence *sequence, struct wire_message message);
int sequence_read_strings(struct reader *reader, struct sequence *sequence,
			  struct wire_message message);
const char *sequence_string(struct reader *reader, struct sequence *sequence,
			    enum string_table table, uint64_t id);

/* perfetto_reader_clock.c */

int clocks_read_snapshot(struct reader *reader, struct sequence *sequence,
			 struct wire_message message);

/* A packet's clock, given its clock id or 0. NULL if nothing relates it to the timeline. */
struct clock_link *clocks_find(struct reader *reader, struct sequence *sequence, uint64_t id);

/* Every reading of an incremental clock must pass through here, in order. */
uint64_t clock_convert(struct clock_link *clock, uint64_t reading);

/* perfetto_reader_track.c */

int track_read(struct reader *reader, uint64_t ts_ns, struct wire_message message);
void track_release(void *track);

/* Declares a track whose parent had not come when it was described. */
int track_declare(struct reader *reader, struct track *track);

/* perfetto_reader_event.c */

int event_read(struct reader *reader, struct sequence *sequence, uint64_t ts_ns,
	       struct wire_message message);
