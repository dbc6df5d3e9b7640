/* The reading side of one thread's buffer: from its words to records in the sessions' rings. */
#pragma once

#include "base/hash_table.h"
#include "daemon/live/live.h"
#include "daemon/producer.h"
#include "daemon/span_stack.h"

struct thread_buffer {
	uint32_t id;
	struct producer *producer;
	struct shm_buffer *shared;
	size_t mapping_size;
	uint32_t n_words, tail;
	uint64_t n_dropped_seen;
	bool is_retired, is_damaged;
	/* What the buffer held when a drain began. It stays set while that is unfinished. */
	struct drain_goal {
		bool is_set, is_retired;
		uint32_t head;
		uint64_t dropped;
	} goal;

	struct record_thread about;
	char name[SHM_THREAD_NAME_BYTES + 1];
	char shared_name[SHM_THREAD_NAME_BYTES]; /* as last seen in the buffer */
	uint64_t name_due_ns, name_wait_ns;      /* for the next look in /proc */

	bool has_clock;
	enum tick_clock clock;
	struct thread_time {
		uint64_t tick, last_ns; /* of its latest record */
	} time;

	struct span_stack *stacks[SESSIONS_MAX]; /* made with the first event for each session */
	struct live_thread live;
	UT_hash_handle hh;
};

int thread_buffer_new(struct producer *producer, int32_t tid, int fd, struct thread_buffer **out,
		      struct problem *problem);
void thread_buffer_free(struct thread_buffer *thread);

/*
 * 1 if there was anything to take. It stops once it has used up `bytes_left`, and the next call
 * goes on. After a fault, the records before it are in the rings.
 */
int thread_buffer_drain(struct thread_buffer *thread, uint64_t *bytes_left,
			struct problem *problem);

/* Writes the thread's name, if that has changed, and its open spans into a session. */
void thread_buffer_note_present(struct thread_buffer *thread, uint32_t slot);
void thread_buffer_leave_session(struct thread_buffer *thread, uint32_t slot);

void thread_buffer_drop_stack(struct thread_buffer *thread, uint32_t slot);

/* Made if need be. NULL if memory is short. */
struct span_stack *thread_buffer_stack(struct thread_buffer *thread, uint32_t slot);
