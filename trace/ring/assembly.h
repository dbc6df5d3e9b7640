/*
 * The assembler's insides. The first failure is kept in `error` and silences the sink, so the
 * parts need not pass it up, and a lookup that fails gives NULL.
 */
#pragma once

#include "base/frame_events.h"
#include "base/hash_table.h"
#include "trace/ring/assembler.h"
#include "trace/ring/chunk_reader.h"

struct process_track;

struct assembled_producer {
	uint64_t id;
	int32_t pid;
	char *name;
	uint64_t next_ordinal;
	uint64_t process_track_id; /* 0 until something is shown */
	char *state;
	bool is_state_shown;
	struct tally tally;
	struct thread_track *threads, *threads_by_rest; /* the longest silent is first */
	uint64_t forgotten_ns; /* when spans were last cut for a thread that was forgotten */
	struct lane *lanes;
	struct counter_track *counters;
	size_t n_named_tracks;         /* those lanes and counters */
	size_t n_siblings;             /* of all its lanes */
	uint64_t last_ns;              /* where its latest chunk ended */
	struct async_edge *arrivals;   /* not yet in order */
	struct async_edge *open_edges; /* begins, oldest first */
	struct async_key *async_keys;
	size_t open_bytes;
	struct unfinished_span *unfinished; /* oldest first */
	UT_hash_handle hh;
};

struct assembler {
	struct trace_sink *sink;
	int error;
	uint64_t since_ns, first_ns;
	uint64_t n_chunks, n_tracks, notes_track_id;
	size_t n_named_tracks;            /* of all apps */
	size_t open_bytes, arrived_bytes; /* of all producers' async edges */
	struct assembled_producer *producers;
	struct assembled_producer judder; /* has the lane of its own work */
	struct process_track *processes;
	struct chunk_reader reader;
};

/* Keys of several parts, for the hash tables. */
struct key {
	size_t length;
	char bytes[1024];
};

void key_init(struct key *key, uint64_t number, const char *first, const char *second);

/* Zeroed memory of `size`, then a copy of the key. */
void *assembly_allocate(struct assembler *assembler, size_t size, const struct key *key);

/* Replaces *text with a copy of `value`. False if they were equal. */
bool assembly_set_text(struct assembler *assembler, char **text, const char *value);

/* Adds an element whose key follows it. If that fails it is freed, and `element` is NULL. */
#define ASSEMBLY_ADD(assembler, table, element, key_pointer, key_length)      \
	do {                                                                  \
		HASH_ADD_KEYPTR(hh, table, key_pointer, key_length, element); \
		if (!(element)->hh.tbl) {                                     \
			(assembler)->error = -ENOMEM;                         \
			free(element);                                        \
			(element) = NULL;                                     \
		}                                                             \
	} while (0)

/* Empties a table, and gives its first element; the rest follow through hh.next. */
#define ASSEMBLY_TAKE_ALL(table)                    \
	__extension__({                             \
		__typeof__(table) first_ = (table); \
		HASH_CLEAR(hh, table);              \
		first_;                             \
	})

/* tracks.c */

/* Gives the track an id if it has none. */
uint64_t declare_track(struct assembler *assembler, struct trace_track track);
void retire_track(struct assembler *assembler, uint64_t id);

/* A track for the record, under its subject's process, its producer's, or none. Not declared. */
struct trace_track track_for(struct assembler *assembler, struct assembled_producer *producer,
			     const struct record *record, enum trace_track_kind kind,
			     const char *name);
/* Counts one more lane or counter of a new name, unless the producer has too many. */
bool tracks_admit_name(struct assembler *assembler, struct assembled_producer *producer);
void tracks_free(struct assembler *assembler);

static inline void
emit(struct assembler *assembler, const struct trace_event *event)
{
	if (event->ts_ns < assembler->first_ns)
		assembler->first_ns = event->ts_ns;
	if (assembler->error == 0)
		assembler->error = assembler->sink->event(assembler->sink, event);
}

/* An event with the record's time, name, args and flows. */
void emit_record(struct assembler *assembler, const struct assembled_producer *producer,
		 const struct record *record, enum trace_event_type type, uint64_t track_id);

/* The record as a whole span of the queue's work. */
void emit_stage(struct assembler *assembler, const struct assembled_producer *producer,
		const struct record *record, const struct trace_track *queue, uint64_t track_id);

/* The instant that stands for a record of dropped events. `count` is its arg. */
struct record dropped_mark(const struct record *record, struct trace_arg *count);

/* threads.c */
struct thread_track *threads_find(struct assembler *assembler, struct assembled_producer *producer,
				  const struct record_thread *wanted);
void threads_add(struct assembler *assembler, struct assembled_producer *producer,
		 struct thread_track *thread, const struct record *record);
void threads_cut(struct assembler *assembler, struct assembled_producer *producer);
void threads_free(struct assembled_producer *producer);

/* lanes.c */
void lanes_add_instant(struct assembler *assembler, struct assembled_producer *producer,
		       const struct record *record);
/* `end` is NULL for a span that is still open. */
void lanes_add_span(struct assembler *assembler, struct assembled_producer *producer,
		    const struct record *begin, const struct record *end);
void lanes_add_stage(struct assembler *assembler, struct assembled_producer *producer,
		     const struct record *record);
void lanes_free(struct assembled_producer *producer);

/* async.c: it takes begins, ends, stages and the records of a loss */
void async_add(struct assembler *assembler, struct assembled_producer *producer,
	       const struct record *record);
void async_settle(struct assembler *assembler, struct assembled_producer *producer,
		  uint64_t until_ns);
void async_end_all(struct assembler *assembler, struct assembled_producer *producer);

/* unfinished.c: it takes a source's spans, finished or not */
void unfinished_add_span(struct assembler *assembler, struct assembled_producer *producer,
			 const struct record *span);
void unfinished_show_all(struct assembler *assembler, struct assembled_producer *producer);

/* counters.c */
void counters_add(struct assembler *assembler, struct assembled_producer *producer,
		  const struct record *record);
void counters_end_all(struct assembler *assembler, struct assembled_producer *producer);
