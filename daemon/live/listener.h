/*
 * Follows every frame's verdict, and what the sources measure. A listener's totals are those of a
 * report on the same frames. Frames are judged while there is one and a session records them.
 */
#pragma once

#include "daemon/daemon.h"
#include "metrics/frame.h"

struct evidence;
struct source_sample;
struct source_vsync;

/* The strings here are the app's text, in UTF-8, and last for the call. */
struct heard_surface {
	const char *app, *name;
	const char *output; /* "" if the app names none */
	int32_t pid;
	uint32_t uid;
	/* The listener's own, and NULL at first. A surface that replaces this one inherits it. */
	void **slot;
};

struct heard_frame {
	const struct frame *frame;       /* its times are CLOCK_BOOTTIME ns */
	const struct evidence *evidence; /* NULL unless it was late or dropped */
	const char *state;               /* the app's, at the frame's begin; "" if it set none */
	bool has_new_state;              /* false if the slot's previous frame had the same */
};

/*
 * Any of the calls may be NULL. They come while buffers are being drained, so they must be cheap,
 * and leave producers, sessions, watches and the list of listeners alone.
 */
struct live_listener {
	/* About half a second after the frame, or at the latest when its surface ends. */
	void (*take_frame)(struct live_listener *listener, const struct heard_surface *surface,
			   const struct heard_frame *heard);
	/*
	 * Once for each slot that a frame came with: the app has gone, the surface has rested and
	 * made room for another, or the listener is being removed.
	 */
	void (*end_surface)(struct live_listener *listener, const struct heard_surface *surface);
	/* As a source gave them: on CLOCK_MONOTONIC, and with any bytes in their strings. */
	void (*take_sample)(struct live_listener *listener, const struct source_sample *sample);
	void (*take_vsync)(struct live_listener *listener, const struct source_vsync *vsync);
	/* Some source has stopped, and has not ended its levels. */
	void (*end_source)(struct live_listener *listener);

	struct live_listener *next;
};

/* The listener stays the caller's, who must remove it before live_stop(). */
void live_add_listener(struct daemon *daemon, struct live_listener *listener);
void live_remove_listener(struct daemon *daemon, struct live_listener *listener);

/*
 * Gives any listener, added or not, the frames that have a verdict and have yet to settle, with
 * what is known so far. They have no slot, and still come in due course.
 */
void live_foresee_frames(struct daemon *daemon, struct live_listener *listener);

/* How a surface is now, ahead of its verdicts. */
struct surface_sight {
	const char *state; /* the app's */
	bool is_presented;
	uint64_t n_waiting; /* submitted frames that await their verdicts */
	/* The age of a frame that is not through its swap, or of a continuous surface's pause. */
	int64_t unfinished_ns;
};

typedef void surface_visitor(struct live_listener *listener, const struct heard_surface *surface,
			     const struct surface_sight *sight);

/* Also those that the listener has had no frame of. It hears of their ends from then on. */
void live_visit_surfaces(struct daemon *daemon, struct live_listener *listener,
			 surface_visitor *visit);

/* Frames that no listener heard of, since the daemon started. */
struct unjudged_frames {
	uint64_t without_room; /* their surface was one too many */
	uint64_t lost;         /* their events were dropped */
};

struct unjudged_frames live_unjudged_frames(const struct daemon *daemon);
