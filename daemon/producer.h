/* A connected producer: its names, its threads' buffers, and its feed into each session. */
#pragma once

#include "daemon/name_table.h"
#include "daemon/namespaces.h"
#include "daemon/quota.h"
#include "daemon/session.h"
#include "daemon/sharing.h"

/* Start from zero, with `daemon`, `drained_ns` and the identity's pid and uid set. */
struct producer {
	struct daemon *daemon;
	struct producer_identity identity;
	struct namespaces namespaces;
	char state[SHM_NAME_MAX + 1];
	struct name_table names;
	struct thread_buffer *threads; /* a hash table, by id */
	size_t mapped_bytes;
	uint64_t drained_ns; /* when all of it last was, or when it connected */
	struct {
		struct thread_buffer *next; /* NULL unless it is unfinished */
		uint64_t began_ns, n_dropped;
		uint64_t threads_known_ns; /* not 0 if it is to settle */
	} drain;
	uint32_t sessions; /* those that it has a feed into */
	struct sharing sharing;
	struct feed *feeds[SESSIONS_MAX];
	struct live_surface *surfaces;
	struct app_levels *levels;
	struct app_states *states;
};

/* Those whose feeds are not mirrors. Only they have span stacks. */
static inline uint32_t
producer_written_sessions(const struct producer *producer)
{
	return producer->sessions & ~producer->sharing.mirrors;
}

/* Calls that fail say why the producer must be cut off. */

int producer_add_thread(struct producer *producer, uint32_t id, int32_t tid, int fd,
			struct problem *problem);

/*
 * A drain takes all that the buffers held when it began, and lets go of threads that have exited. A
 * call takes about `max_bytes` at most, and returns whether there was anything. If that leaves the
 * drain unfinished, the next producer_drain() goes on with it, and the others must wait until then.
 */
int producer_drain(struct producer *producer, uint64_t max_bytes, struct problem *problem);
int producer_drain_thread(struct producer *producer, uint32_t id, uint64_t max_bytes,
			  struct problem *problem);

static inline bool
producer_is_draining(const struct producer *producer)
{
	return producer->drain.next != NULL;
}

/* The next drain starts over, and so takes what has been written since too. */
void producer_restart_drain(struct producer *producer);

/*
 * The halves of an async span may be on any two threads, and can be paired only once all have been
 * drained. That takes a time by which no thread was yet to be announced.
 */
bool producer_is_unsettled(const struct producer *producer);
int producer_settle(struct producer *producer, uint64_t threads_known_ns, uint64_t max_bytes,
		    struct problem *problem);

struct usage producer_usage(const struct producer *producer);

/* Before a snapshot: brings thread names up to date, and notes the spans that are open. */
void producer_prepare_snapshot(struct producer *producer, const struct session *session);

void producer_join_session(struct producer *producer, struct session *session);
void producer_leave_session(struct producer *producer, struct session *session);
void producer_change_categories(struct producer *producer, struct session *session);

/* Leaves every session, in which its events stay. */
void producer_deinit(struct producer *producer);
