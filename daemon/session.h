/* A session: a ring, and what is to go into it. */
#pragma once

#include "daemon/config.h"
#include "daemon/daemon.h"
#include "daemon/feed.h"

#define RINGS_DIRECTORY "rings"
#define RING_SUFFIX ".ring"
#define UNUSED_RING_SUFFIX ".next" /* until its session begins */

struct session {
	struct daemon *daemon;
	uint32_t slot;
	struct session_config config;
	bool is_configured;                   /* it comes from the config, and not from a client */
	struct trace_clocks started, stopped; /* the second is 0 while it records */
	struct ring *ring;

	struct feed *feeds;
	uint64_t n_feeds_made;
	struct feed *notes;   /* the daemon's own: suspends and clock changes */
	struct feed *earlier; /* only counts: of producers that have nothing left in the ring */
	uint64_t n_gpu_work_records; /* the sources' jobs, and their readings of a busy GPU */

	/* A stream takes the chunks out as they come, and is told when there may be more. */
	bool is_stream;
	void (*on_written)(void *data);
	void *on_written_data;
};

/* Makes a session, and starts its producers and sources. */
int session_start(struct daemon *daemon, const struct session_config *config, bool is_stream,
		  struct session **out, struct problem *problem);

/* The same in two steps. The second needs a free slot, and no session of that name. */
int session_new(struct daemon *daemon, const struct session_config *config, bool is_stream,
		struct session **out, struct problem *problem);
void session_begin(struct session *session);

/*
 * Gives a running session other settings. It keeps its history, as far as that fits. For another
 * buffer it uses up `spare`, from session_new() with that config; otherwise `spare` is NULL.
 */
void session_change(struct session *session, const struct session_config *config,
		    struct session *spare);

/* Takes in what producers have written by now, and then no more. */
void session_stop_recording(struct session *session);
void session_free(struct session *session);

struct session *session_find(const struct daemon *daemon, const char *name);

/* NULL if memory is short. */
struct feed *session_add_feed(struct session *session, const struct producer_identity *identity);
void session_feed_departs(struct session *session, struct feed *departing);

/* Tells the sessions in the mask that a feed has been committed. */
void sessions_written(struct daemon *daemon, uint32_t mask);
