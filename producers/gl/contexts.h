/* GL contexts, and which is current on each thread. errno is kept. */
#pragma once

#include "producers/gl/drawables.h"
#include "producers/gl/gpu_timer.h"
#include "producers/gl/wrap.h"

struct context {
	struct context *prev, *next;
	enum graphics_api api;
	void *display, *handle;
	void *native_display; /* under an EGL display, or NULL */
	struct gpu_timer *timer;

	/* Under the list's lock. */
	unsigned n_threads; /* on which it is current */
	bool has_ended;
	atomic_bool is_display_closed;

	/* For the thread on which it is current. */
	struct drawable *draw; /* or NULL */
	unsigned list_mode;    /* glNewList's, or 0 */
	bool is_in_primitive;  /* between glBegin and glEnd */
	bool may_need_buffer;  /* the next drawing call may be the frame's first to the window */
};

extern THREAD_LOCAL struct context *current_context;

/* Whether a GL call of ours would be carried out, and be no error. */
static inline bool
context_takes_calls(const struct context *context)
{
	return context && !context->list_mode && !context->is_in_primitive;
}

/* NULL with no current context, while it compiles a display list, and between glBegin and glEnd. */
static inline struct gpu_timer *
current_gpu_timer(void)
{
	return context_takes_calls(current_context) ? current_context->timer : NULL;
}

/* A call that makes a context current, or none if `context` is NULL. */
struct context_switch {
	struct drawable_id draw;
	void *context;
	any_function real; /* tells which implementation it is */
};

/* Before the real call, and after it if it succeeded. */
void context_before_switch(const struct context_switch *to);
void context_after_switch(const struct context_switch *to);

/* In a wrapper's body: makes the real `call` between the two, and gives its result. */
#define SWITCH_CONTEXT(draw, context, call)                                              \
	__extension__({                                                                  \
		const struct context_switch to_ = { draw, context, (any_function)real }; \
		context_before_switch(&to_);                                             \
		__auto_type succeeded_ = call;                                           \
		if (succeeded_)                                                          \
			context_after_switch(&to_);                                      \
		succeeded_;                                                              \
	})

/* Before the real calls. A context that is current lives until it is released. */
void context_end(enum graphics_api api, const void *display, void *handle);
void contexts_end_on_display(const void *display); /* EGL's, or the window system's */

/* As the process exits. `is_between_calls` is false if it does so from inside a wrapped call. */
void contexts_drain(bool is_between_calls);
