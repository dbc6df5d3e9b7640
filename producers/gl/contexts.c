#include "producers/gl/contexts.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/cleanup.h"
#include "producers/gl/platforms.h"

THREAD_LOCAL struct context *current_context;

/* The lock also keeps a timer from being freed while another thread drains it. */
static struct context *contexts;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t thread_exit_key;
static bool has_thread_exit_key;

/* Gives its timer, to be freed without the lock if possible: that may wait for the GPU. */
static struct gpu_timer *
free_if_unused_locked(struct context *context)
{
	struct gpu_timer *timer = context->timer;

	if (!context->has_ended || context->n_threads > 0)
		return NULL;
	DL_DELETE(contexts, context);
	free(context);
	return timer;
}

static void
release_current(void)
{
	struct context *context = STEAL(current_context);
	struct gpu_timer *timer;
	struct drawable *draw;

	if (!context)
		return;
	pthread_mutex_lock(&lock);
	draw = STEAL(context->draw);
	context->n_threads--;
	timer = free_if_unused_locked(context);
	pthread_mutex_unlock(&lock);
	gpu_timer_free(timer, false);
	drawable_unref(draw);
}

static void
on_thread_exit(void *unused)
{
	is_in_wrapper = true;
	release_current();
	is_in_wrapper = false;
}

/* The parent's contexts are of no use here, and the lock's holder may be missing. */
static void
start_afresh_in_child(void)
{
	contexts = NULL;
	current_context = NULL;
	pthread_mutex_init(&lock, NULL);
}

static void
watch_threads_and_forks(void)
{
	has_thread_exit_key = pthread_key_create(&thread_exit_key, on_thread_exit) == 0;
	pthread_atfork(NULL, NULL, start_afresh_in_child);
}

/* A GLX context may be used through any connection to its server. */
static bool
context_is(const struct context *context, enum graphics_api api, const void *display,
	   const void *handle)
{
	return context->handle == handle && context->api == api &&
	       (api == API_GLX || context->display == display);
}

static struct context *
find_locked(enum graphics_api api, const void *display, const void *handle)
{
	struct context *context;

	DL_FOREACH (contexts, context)
		if (context_is(context, api, display, handle) && !context->has_ended)
			break;
	return context;
}

static struct gpu_timer *
timer_for(const struct context_switch *to)
{
	bool is_egl = to->draw.api == API_EGL;
	struct gpu_timer_context described = {
		.get_proc_address = (__typeof__(described.get_proc_address))real_beside(
			to->real, is_egl ? "eglGetProcAddress" : "glXGetProcAddressARB"),
		.egl_display = is_egl ? to->draw.display : NULL,
	};

	dlerror();
	return described.get_proc_address ? gpu_timer_new(&described) : NULL;
}

static struct context *
context_new(const struct context_switch *to)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct context *context = calloc(1, sizeof(*context));

	if (!context)
		return NULL;
	pthread_once(&once, watch_threads_and_forks);
	context->api = to->draw.api;
	context->display = to->draw.display;
	context->native_display = platform_native_display(context->display);
	context->handle = to->context;
	context->n_threads = 1;
	/* Not under the lock: this waits for the dynamic linker, whose constructors may use GL. */
	context->timer = timer_for(to);
	pthread_mutex_lock(&lock);
	DL_PREPEND(contexts, context);
	pthread_mutex_unlock(&lock);
	return context;
}

static struct context *
acquire(const struct context_switch *to)
{
	struct context *context;

	pthread_mutex_lock(&lock);
	context = find_locked(to->draw.api, to->draw.display, to->context);
	if (context)
		context->n_threads++;
	pthread_mutex_unlock(&lock);
	return context ?: context_new(to);
}

static bool
keeps_context(const struct context_switch *to)
{
	const struct context *context = current_context;

	return context && context_is(context, to->draw.api, to->draw.display, to->context) &&
	       !context->is_display_closed;
}

static bool
changes_nothing(const struct context_switch *to)
{
	const struct context *context = current_context;

	/* Neither API can release the other's context. */
	if (!to->context)
		return !context || context->api != to->draw.api;
	if (!keeps_context(to))
		return false;
	return context->draw ? drawable_is(context->draw, to->draw) && !context->draw->has_ended
			     : !to->draw.handle;
}

void
context_before_switch(const struct context_switch *to)
{
	struct context *context = current_context;
	struct gpu_timer *timer = NULL;

	if (!context || context->is_display_closed || changes_nothing(to))
		return;
	gpu_timer_leave(current_gpu_timer());
	pthread_mutex_lock(&lock);
	if (context->has_ended && !keeps_context(to))
		timer = STEAL(context->timer);
	pthread_mutex_unlock(&lock);
	gpu_timer_free(timer, context_takes_calls(context));
}

void
context_after_switch(const struct context_switch *to)
{
	KEEP_ERRNO;

	if (changes_nothing(to))
		return;
	if (!keeps_context(to)) {
		release_current();
		current_context = to->context ? acquire(to) : NULL;
	}
	if (current_context) {
		struct drawable *old = current_context->draw;

		current_context->draw = drawable_get(to->draw);
		drawable_unref(old);
		if (has_thread_exit_key)
			pthread_setspecific(thread_exit_key, current_context);
	}
}

/* Most apps release a context before they destroy it, when its last frames are still in flight. */
static bool
may_borrow_locked(const struct context *context)
{
	return !current_context && context->n_threads == 0 && context_takes_calls(context);
}

void
context_end(enum graphics_api api, const void *display, void *handle)
{
	struct gpu_timer *timer = NULL;
	struct context *context;
	bool may_borrow = false;

	pthread_mutex_lock(&lock);
	context = find_locked(api, display, handle);
	if (context) {
		context->has_ended = true;
		may_borrow = may_borrow_locked(context);
		timer = free_if_unused_locked(context);
	}
	pthread_mutex_unlock(&lock);
	if (may_borrow)
		gpu_timer_drain_released(timer, handle);
	gpu_timer_free(timer, false);
}

static bool
is_on_display(const struct context *context, const void *display)
{
	return display && (context->display == display || context->native_display == display);
}

void
contexts_end_on_display(const void *display)
{
	struct context *context, *next;

	pthread_mutex_lock(&lock);
	DL_FOREACH_SAFE (contexts, context, next) {
		if (!is_on_display(context, display) || context->is_display_closed)
			continue;
		context->has_ended = true;
		context->is_display_closed = true;
		/* Another thread may be inside its timer, and frees it when it lets go. */
		if (context == current_context)
			gpu_timer_free(STEAL(context->timer), context_takes_calls(context));
		else if (context->n_threads > 0)
			gpu_timer_drain(context->timer, false);
		else if (may_borrow_locked(context))
			gpu_timer_drain_released(context->timer, context->handle);
		gpu_timer_free(free_if_unused_locked(context), false);
	}
	pthread_mutex_unlock(&lock);
}

void
contexts_drain(bool is_between_calls)
{
	struct context *context;

	if ((is_between_calls ? pthread_mutex_lock(&lock) : pthread_mutex_trylock(&lock)) != 0)
		return;
	DL_FOREACH (contexts, context) {
		bool is_current = context == current_context;

		/* An interrupted call may hold its timer's lock. */
		if (!context->is_display_closed && (is_between_calls || !is_current))
			gpu_timer_drain(context->timer, is_current && context_takes_calls(context));
	}
	pthread_mutex_unlock(&lock);
}
