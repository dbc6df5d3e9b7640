/*
 * What the GL shim and the Vulkan layer share: the surfaces and frames of an unmodified app.
 * Every call works from any thread, keeps errno, and accepts a NULL surface or frame 0.
 *
 * On the render thread, a frame goes:
 *
 *     frame = capture_frame_begin(surface);       at its first drawing call, or its acquire
 *     capture_frame_submit(frame);
 *     { JUDDER_SCOPE(CATEGORY_FRAME_SWAP, ...);   the real swap;   capture_swap_returned(api); }
 */
#pragma once

#include <judder.h>
#include <stdbool.h>

#include "base/frame_events.h"
#include "base/frame_sources.h"
#include "producers/libjudder/private.h"

struct capture_surface;

/* Whoever keeps one, to report on it later, holds a reference to its surface. */
struct capture_frame {
	struct capture_surface *surface;
	uint64_t number;
};

/* The first of these calls connects to the daemon, so make none before the app draws. */
static inline bool
capture_is_on(void)
{
	return JUDDER_ENABLED(CATEGORY_FRAME);
}

/* While this is false, no GPU object may be made. */
static inline bool
capture_gpu_is_on(void)
{
	return JUDDER_ENABLED(CATEGORY_FRAME_GPU) && capture_is_on();
}

/*
 * Named after the program, then " (DETAIL)" unless that is NULL, then a number from 2 up if an open
 * surface has that name. It has one reference. NULL if memory is short.
 */
struct capture_surface *capture_surface_new(enum graphics_api api, const char *detail);
struct capture_surface *capture_surface_ref(struct capture_surface *surface);
void capture_surface_unref(struct capture_surface *surface);

/* Its window is gone: frees its name for a successor, and drops the first reference. */
void capture_surface_close(struct capture_surface *surface);

/* Call these only once a source is known to work. They are cheap when nothing changes. */
void capture_surface_set_gpu_source(struct capture_surface *surface, enum gpu_source source);
void capture_surface_set_display_source(struct capture_surface *surface,
					enum display_source source);
enum display_source capture_surface_display_source(const struct capture_surface *surface);

/* A connector's name, such as "DSI-1". It holds from the next frame. */
void capture_surface_set_output(struct capture_surface *surface, const char *output);

struct capture_frame capture_frame_begin(struct capture_surface *surface);
void capture_frame_submit(struct capture_frame frame);
void capture_frame_cancel(struct capture_frame frame);

static inline uint64_t
capture_wait_begin(void)
{
	return judder_private_wait_begin();
}

static inline void
capture_wait_end(const uint64_t *begin_ns)
{
	if (*begin_ns)
		judder_private_wait_end(*begin_ns);
}

/* The rest of the block may wait for the GPU or the display, which is not the app's doing. */
#define CAPTURE_DRIVER_WAIT                                                                \
	const uint64_t wait_begin_ns_ __attribute__((cleanup(capture_wait_end), unused)) = \
		capture_wait_begin()

/* After every swap or present, recorded or not, and inside its span. */
void capture_swap_returned(enum graphics_api api);

/*
 * An id for JUDDER_FLOW() on a span that hands work to the GPU, in the category frame.swap or
 * frame.submit, and for the GPU intervals that come of it.
 */
uint64_t capture_new_flow(void);

/* Times are CLOCK_MONOTONIC ns, and a flow of 0 is none. */
void capture_frame_gpu(struct capture_frame frame, const char *queue, const char *name,
		       uint64_t start_ns, uint64_t end_ns, uint64_t flow);
void capture_frame_gpu_done(struct capture_frame frame, const char *queue, uint64_t at_ns,
			    uint64_t flow);
void capture_frame_presented(struct capture_frame frame, uint64_t at_ns, uint64_t refresh_ns,
			     uint32_t flags);
/* The frame engine tells from the times whether it was superseded. */
void capture_frame_dropped(struct capture_frame frame);
/* For news that may be old: a frame is in progress until it is dropped, which would hide a rest. */
void capture_frame_dropped_at(struct capture_frame frame, uint64_t at_ns);
