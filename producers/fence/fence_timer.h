/*
 * Tells when the GPU passed chosen points in a GL context's commands. The render thread inserts EGL
 * fences; a thread of the timer's waits on them, oldest first, and reads the clock as each signals.
 * So the render thread never waits for the GPU, and many frames can be in flight.
 *
 * Calls on one timer must not overlap. It does not survive a fork.
 */
#pragma once

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <stdbool.h>
#include <stdint.h>

/* It links no library. */
struct fence_calls {
	PFNEGLCREATESYNCKHRPROC create;
	PFNEGLCLIENTWAITSYNCKHRPROC wait;
	PFNEGLDESTROYSYNCKHRPROC destroy;
	void (*flush)(void); /* glFlush */
};

/* Whatever the user needs to know a fence by. */
struct fence_label {
	void *pointer;
	uint64_t numbers[2];
};

/*
 * Called once for each inserted fence, in order, on the timer's thread. `at_ns` is on
 * CLOCK_MONOTONIC, or 0 if the wait failed or was given up.
 */
typedef void fence_handler(const struct fence_label *label, uint64_t at_ns);

struct fence_timer;

/* For a display with EGL_KHR_fence_sync. Makes no fence and no thread yet. NULL without memory. */
struct fence_timer *fence_timer_new(EGLDisplay display, const struct fence_calls *calls,
				    unsigned capacity, fence_handler *handler);

/*
 * Puts a fence after the current context's commands so far, and flushes them. Gives 0, -ENOBUFS if
 * `capacity` fences are waiting, -EIO if the driver made none, or why no thread could be started.
 */
int fence_timer_insert(struct fence_timer *timer, const struct fence_label *label);

/*
 * Only for a handler. Whether the next fence has signalled too, so that the time between the two
 * has passed unseen.
 */
bool fence_timer_is_behind(struct fence_timer *timer);

/*
 * Waits until every fence has been handled, and gives up those that take longer than this. False if
 * the driver then still holds the thread, so that the display must not be closed.
 */
bool fence_timer_drain(struct fence_timer *timer, uint64_t patience_ns);

/* Gives up the fences that are left. Before the display is terminated. */
void fence_timer_free(struct fence_timer *timer);
