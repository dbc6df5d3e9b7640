/*
 * The thread exists only while fences keep coming, since it would keep a process alive whose last
 * thread has ended. A fence stays in the queue until it has been handled.
 */
#include "producers/fence/fence_timer.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/thread.h"

/* A wait is cut in pieces so that it can be given up. */
#define WAIT_PIECE_NS (50 * NS_PER_MS)
#define STUCK_NS (10 * WAIT_PIECE_NS)
#define LINGER_NS NS_PER_S

struct fence {
	EGLSyncKHR sync;
	struct fence_label label;
};

struct fence_timer {
	EGLDisplay display;
	struct fence_calls calls;
	fence_handler *handler;
	atomic_bool is_giving_up;
	pthread_t thread; /* the latest */
	bool is_joinable;

	pthread_mutex_t lock;
	pthread_cond_t has_work, has_ended;
	bool has_thread, is_draining;
	unsigned first, count, capacity;
	struct fence queue[];
};

struct fence_timer *
fence_timer_new(EGLDisplay display, const struct fence_calls *calls, unsigned capacity,
		fence_handler *handler)
{
	struct fence_timer *timer = calloc(1, sizeof(*timer) + capacity * sizeof(struct fence));

	if (!timer)
		return NULL;
	timer->display = display;
	timer->calls = *calls;
	timer->handler = handler;
	timer->capacity = capacity;
	pthread_mutex_init(&timer->lock, NULL);
	pthread_cond_init(&timer->has_work, NULL);
	pthread_cond_init(&timer->has_ended, NULL);
	return timer;
}

/* False once the deadline has passed. */
static bool
wait_until(struct fence_timer *timer, pthread_cond_t *condition, uint64_t deadline_ns)
{
	struct timespec deadline = timespec_from_ns(deadline_ns);

	return pthread_cond_clockwait(condition, &timer->lock, CLOCK_MONOTONIC, &deadline) == 0;
}

static void
handle(struct fence_timer *timer, const struct fence *fence)
{
	EGLint status;
	uint64_t at_ns;

	do
		status = timer->calls.wait(timer->display, fence->sync, 0,
					   timer->is_giving_up ? 0 : WAIT_PIECE_NS);
	while (status == EGL_TIMEOUT_EXPIRED_KHR && !timer->is_giving_up);
	at_ns = monotonic_ns();
	timer->calls.destroy(timer->display, fence->sync);
	timer->handler(&fence->label, status == EGL_CONDITION_SATISFIED_KHR ? at_ns : 0);
}

static bool
await_work(struct fence_timer *timer)
{
	uint64_t deadline_ns = monotonic_ns() + LINGER_NS;

	while (timer->count == 0 && !timer->is_draining)
		if (!wait_until(timer, &timer->has_work, deadline_ns))
			break;
	return timer->count > 0;
}

static void *
handle_fences(void *data)
{
	struct fence_timer *timer = data;

	pthread_setname_np(pthread_self(), "judder fences");
	pthread_mutex_lock(&timer->lock);
	while (await_work(timer)) {
		pthread_mutex_unlock(&timer->lock);
		handle(timer, &timer->queue[timer->first]);
		pthread_mutex_lock(&timer->lock);
		timer->first = (timer->first + 1) % timer->capacity;
		timer->count--;
	}
	timer->has_thread = timer->is_draining = false;
	timer->is_giving_up = false;
	pthread_cond_signal(&timer->has_ended);
	pthread_mutex_unlock(&timer->lock);
	return NULL;
}

static int
enqueue(struct fence_timer *timer, const struct fence *fence)
{
	int r = 0;

	pthread_mutex_lock(&timer->lock);
	if (!timer->has_thread) {
		if (timer->is_joinable)
			pthread_detach(timer->thread);
		r = thread_start(&timer->thread, handle_fences, timer);
		timer->has_thread = timer->is_joinable = r == 0;
	}
	if (r == 0)
		timer->queue[(timer->first + timer->count++) % timer->capacity] = *fence;
	pthread_mutex_unlock(&timer->lock);
	pthread_cond_signal(&timer->has_work);
	return r;
}

static bool
is_full(struct fence_timer *timer)
{
	unsigned count;

	pthread_mutex_lock(&timer->lock);
	count = timer->count;
	pthread_mutex_unlock(&timer->lock);
	return count == timer->capacity;
}

int
fence_timer_insert(struct fence_timer *timer, const struct fence_label *label)
{
	struct fence fence = { .label = *label };
	int r;

	if (is_full(timer))
		return -ENOBUFS;
	fence.sync = timer->calls.create(timer->display, EGL_SYNC_FENCE_KHR, NULL);
	if (fence.sync == EGL_NO_SYNC_KHR)
		return -EIO;
	/* The other thread cannot flush this context, and would wait for ever. */
	timer->calls.flush();
	r = enqueue(timer, &fence);
	if (r < 0)
		timer->calls.destroy(timer->display, fence.sync);
	return r;
}

bool
fence_timer_is_behind(struct fence_timer *timer)
{
	EGLSyncKHR next = EGL_NO_SYNC_KHR;

	pthread_mutex_lock(&timer->lock);
	if (timer->count > 1)
		next = timer->queue[(timer->first + 1) % timer->capacity].sync;
	pthread_mutex_unlock(&timer->lock);
	return next != EGL_NO_SYNC_KHR &&
	       timer->calls.wait(timer->display, next, 0, 0) == EGL_CONDITION_SATISFIED_KHR;
}

static void
await_end(struct fence_timer *timer, uint64_t patience_ns)
{
	uint64_t deadline_ns = monotonic_ns() + patience_ns;

	while (timer->has_thread && wait_until(timer, &timer->has_ended, deadline_ns))
		continue;
}

/* libglvnd frees a thread's EGL state as that ends, and again if the process ends meanwhile. */
static void
join_thread(struct fence_timer *timer)
{
	struct timespec deadline = timespec_from_ns(clock_ns(CLOCK_REALTIME) + STUCK_NS);

	if (timer->is_joinable && pthread_timedjoin_np(timer->thread, NULL, &deadline) != 0)
		pthread_detach(timer->thread);
	timer->is_joinable = false;
}

bool
fence_timer_drain(struct fence_timer *timer, uint64_t patience_ns)
{
	bool has_ended;

	pthread_mutex_lock(&timer->lock);
	timer->is_draining = timer->has_thread;
	pthread_cond_signal(&timer->has_work);
	await_end(timer, patience_ns);
	timer->is_giving_up = timer->has_thread;
	await_end(timer, STUCK_NS);
	has_ended = !timer->has_thread;
	pthread_mutex_unlock(&timer->lock);
	if (has_ended)
		join_thread(timer);
	return has_ended;
}

void
fence_timer_free(struct fence_timer *timer)
{
	/* A thread that is stuck in the driver may yet come back to it. */
	if (!timer || !fence_timer_drain(timer, 0))
		return;
	pthread_cond_destroy(&timer->has_work);
	pthread_cond_destroy(&timer->has_ended);
	pthread_mutex_destroy(&timer->lock);
	free(timer);
}
