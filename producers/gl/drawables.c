/*
 * Drawables live in a list that only grows, and whose free entries are used again, so a swap finds
 * its own without a shared lock. An entry's lock keeps its surface from being freed during a frame
 * call. It is never held across the real swap, and is contended only when two threads use one
 * drawable. `adding` is taken before an entry's lock.
 */
#include "producers/gl/drawables.h"

#include <errno.h>
#include <judder.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

struct drawable {
	_Atomic(struct drawable *) next;
	atomic_uintptr_t handle; /* 0 while the entry is free; written under the lock */

	pthread_mutex_t lock;
	const void *display;
	struct judder_surface *surface;
	uint64_t open_frame; /* or 0 */
};

/* Global, because the calls that we wrap have no place for a context. */
static _Atomic(struct drawable *) drawables;
static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_exiting;
static __thread bool is_in_swap __attribute__((tls_model("initial-exec")));

/* The open frames are the parent's, and any lock may be held by a thread that is not here. */
static void
start_afresh_in_child(void)
{
	drawables = NULL;
	pthread_mutex_init(&adding, NULL);
}

static void
watch_forks(void)
{
	pthread_atfork(NULL, NULL, start_afresh_in_child);
}

static struct drawable *
lock_existing(const void *display, uintptr_t handle)
{
	for (struct drawable *drawable = drawables; drawable && handle; drawable = drawable->next) {
		if (drawable->handle != handle)
			continue;
		pthread_mutex_lock(&drawable->lock);
		if (drawable->handle == handle && drawable->display == display)
			return drawable;
		pthread_mutex_unlock(&drawable->lock);
	}
	return NULL;
}

/* An entry's position numbers its surface, so live surfaces never share a name. */
static struct drawable *
find_free_entry(unsigned *position)
{
	_Atomic(struct drawable *) *link = &drawables;
	struct drawable *drawable;

	for (*position = 1; (drawable = *link); link = &drawable->next, ++*position)
		if (drawable->handle == 0)
			return drawable;
	drawable = calloc(1, sizeof(*drawable));
	if (drawable) {
		pthread_mutex_init(&drawable->lock, NULL);
		*link = drawable;
	}
	return drawable;
}

static struct drawable *
lock_new(const void *display, uintptr_t handle)
{
	unsigned position;
	struct drawable *drawable = find_free_entry(&position);
	char name[128];

	if (!drawable)
		return NULL;
	if (position == 1)
		snprintf(name, sizeof(name), "%.100s", program_invocation_short_name);
	else
		snprintf(name, sizeof(name), "%.100s %u", program_invocation_short_name, position);

	pthread_mutex_lock(&drawable->lock);
	drawable->surface = judder_surface_new(name);
	drawable->display = display;
	drawable->handle = handle;
	return drawable;
}

static struct drawable *
lock_or_add(const void *display, uintptr_t handle)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct drawable *drawable = lock_existing(display, handle);
	int saved_errno;

	if (drawable || handle == 0)
		return drawable;
	saved_errno = errno;
	pthread_once(&once, watch_forks);
	pthread_mutex_lock(&adding);
	drawable = lock_existing(display, handle) ?: lock_new(display, handle);
	pthread_mutex_unlock(&adding);
	errno = saved_errno;
	return drawable;
}

struct swap
swap_enter(const void *display, uintptr_t handle)
{
	struct swap swap = { .display = display, .handle = handle, .is_nested = is_in_swap };
	struct drawable *drawable = swap.is_nested ? NULL : lock_or_add(display, handle);

	is_in_swap = true;
	if (!drawable)
		return swap;
	/* A first swap has no earlier one to count from, so its frame takes no time. */
	swap.frame = drawable->open_frame ?: judder_frame_begin(drawable->surface, 0);
	judder_frame_submit(drawable->surface, swap.frame);
	drawable->open_frame = 0;
	pthread_mutex_unlock(&drawable->lock);
	return swap;
}

void
swap_leave(const struct swap *swap, bool succeeded)
{
	struct drawable *drawable;

	if (swap->is_nested)
		return;
	is_in_swap = false;
	drawable = lock_existing(swap->display, swap->handle);
	if (!drawable)
		return;
	/* After a failure the surface may well be gone, and a new frame would never end. */
	if (!succeeded)
		judder_frame_dropped(drawable->surface, swap->frame);
	else if (!drawable->open_frame && !is_exiting)
		drawable->open_frame = judder_frame_begin(drawable->surface, 0);
	pthread_mutex_unlock(&drawable->lock);
}

static void
cancel_open_frame(struct drawable *drawable)
{
	judder_frame_cancel(drawable->surface, drawable->open_frame);
	drawable->open_frame = 0;
}

static void
free_entry(struct drawable *drawable)
{
	cancel_open_frame(drawable);
	judder_surface_free(drawable->surface);
	drawable->surface = NULL;
	drawable->display = NULL;
	drawable->handle = 0;
}

void
drawable_forget(const void *display, uintptr_t handle)
{
	struct drawable *drawable = lock_existing(display, handle);

	if (!drawable)
		return;
	free_entry(drawable);
	pthread_mutex_unlock(&drawable->lock);
}

void
drawables_forget_display(const void *display)
{
	for (struct drawable *drawable = drawables; drawable; drawable = drawable->next)
		drawable_forget(display, drawable->handle);
}

/* Only tries the locks: exit may come from a signal handler that interrupted their holder. */
static __attribute__((destructor)) void
cancel_frames_at_exit(void)
{
	is_exiting = true;
	for (struct drawable *drawable = drawables; drawable; drawable = drawable->next) {
		if (pthread_mutex_trylock(&drawable->lock) != 0)
			continue;
		cancel_open_frame(drawable);
		pthread_mutex_unlock(&drawable->lock);
	}
}
