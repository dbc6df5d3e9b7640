/*
 * What the daemon makes of events as they come, for watch.h and listener.h. Without a watch or a
 * listener that needs them, these calls do next to nothing. Times are CLOCK_BOOTTIME ns.
 */
#pragma once

#include "daemon/own_work.h"

struct producer;
struct record;
struct source_host;
struct source_sample;
struct source_vsync;
struct span;
struct span_stack;
struct thread_buffer;

/* A thread's part. Start from zero. */
struct live_thread {
	/* The frame that it has just submitted, whose swap may follow. */
	bool awaits_swap;
	uint64_t surface_id, frame, submit_ns;
};

int live_start(struct daemon *daemon);
void live_stop(struct daemon *daemon); /* after its watches, listeners and the producers */

/* A record with a payload. `name_id` is 0 if it has a name of its own. */
void live_take_record(struct thread_buffer *thread, const struct record *record, uint16_t name_id);

/* Shorter spans of this thread are of no interest, and the usual path need not pass them on. */
uint64_t live_shortest_span_ns(const struct thread_buffer *thread);
void live_take_span(struct thread_buffer *thread, uint32_t slot, const struct span *span,
		    uint64_t end_ns);

/* Once all of a producer's threads have been drained of what they wrote until `drained_ns`. */
void live_look(struct producer *producer, uint64_t drained_ns);

/* Some of its events are missing, so what seems unfinished may not be. */
void live_note_loss(struct producer *producer);

/* After the producer's sessions or their categories have changed. */
void live_forget_unrecorded(struct producer *producer);

/* The producer has hung up, and has been drained. */
void live_note_hang_up(struct producer *producer);
void live_forget_producer(struct producer *producer);

void live_take_sample(struct daemon *daemon, const struct source_host *source,
		      const struct source_sample *sample);
void live_take_vsync(struct daemon *daemon, const struct source_vsync *vsync);
void live_note_suspend(struct daemon *daemon, uint64_t from_ns, uint64_t length_ns);

/* Work that lasts is noted at its begin, and again at its end. */
void live_note_work(struct daemon *daemon, const struct own_work *work);

/* A source has stopped, so its levels hold no longer. */
void live_forget_source(struct daemon *daemon, const struct source_host *source);

/* Whether frames are watched, and whether some will soon need another look. */
bool live_wants_frames(const struct daemon *daemon);
bool live_is_busy(const struct daemon *daemon);

/* Whether a look since the last call found a frame that may pass a limit within a beat. */
bool live_take_objection_to_beat(struct daemon *daemon);

/* Whether an app's span or counter could fire a trigger. */
bool live_wants_any_event(const struct daemon *daemon);

bool live_has_surfaces(const struct daemon *daemon, int32_t pid);
