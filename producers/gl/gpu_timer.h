/*
 * Measures the GPU work of one GL context: by timer queries, or else by fences. Unless a call says
 * otherwise, the context is current on the calling thread, is compiling no display list and is not
 * between glBegin and glEnd. All calls keep errno, and accept NULL.
 */
#pragma once

#include "producers/capture/capture.h"
#include "producers/gl/real.h"

struct gpu_timer;

struct gpu_timer_context {
	any_function (*get_proc_address)(const char *name); /* the real one */
	void *egl_display;                                  /* NULL under GLX */
};

/* Makes no GL call, but resets the EGL error. NULL if memory is short. */
struct gpu_timer *gpu_timer_new(const struct gpu_timer_context *context);

/*
 * Before the context is destroyed or its display closed, from any thread; the context may be
 * current elsewhere only if that thread makes no further call on the timer.
 */
void gpu_timer_free(struct gpu_timer *timer, bool is_current);

/* Before every drawing call of a recorded frame. Cheap after the first. */
bool gpu_timer_draw(struct gpu_timer *timer, struct capture_frame frame);

/* After that call. It may be left out if the above gave false. */
void gpu_timer_after_draw(struct gpu_timer *timer);

/* Before the context stops being current, or gets another draw surface. */
void gpu_timer_leave(struct gpu_timer *timer);

/*
 * Around a swap of the context's draw surface, even if the frame is 0 for being unrecorded. The
 * first comes before capture_frame_submit(), and gives the flow for the swap's span, or 0.
 */
uint64_t gpu_timer_before_swap(struct gpu_timer *timer, struct capture_frame frame);
void gpu_timer_after_swap(struct gpu_timer *timer);

/*
 * Before any other call that hands the commands so far to the GPU. Gives the flow for its span, or
 * 0 if nothing was drawn since the last.
 */
uint64_t gpu_timer_before_flush(struct gpu_timer *timer);

/* Before another framebuffer is bound. */
void gpu_timer_before_new_target(struct gpu_timer *timer);

/* The name ends at its terminator, if that comes before `length`. */
void gpu_timer_push_group(struct gpu_timer *timer, const char *name, size_t length);
void gpu_timer_pop_group(struct gpu_timer *timer);

/*
 * Reading GL_GPU_DISJOINT_EXT clears it. If the timer reads it, the second takes what the app has
 * read, and gives what it would have read without us.
 */
bool gpu_timer_reads_disjoint(const struct gpu_timer *timer);
bool gpu_timer_share_disjoint(struct gpu_timer *timer, bool app_has_read);

/* As the process exits, from any thread: reports what it still can. */
void gpu_timer_drain(struct gpu_timer *timer, bool is_current);

/*
 * Before the end of a context that is current nowhere, on a thread that has none: makes it current
 * for long enough to read what is in flight. Changes the EGL error. Does nothing under GLX, where a
 * refusal is an X error and would end the app.
 */
void gpu_timer_drain_released(struct gpu_timer *timer, void *context);
