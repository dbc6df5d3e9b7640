/*
 * A thread reaches its current drawable through its context, so frames take no shared lock. No lock
 * is held across a real call, and the list's is taken before a drawable's.
 */
#include "producers/gl/drawables.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/cleanup.h"
#include "base/macros.h"

/* Global, because the calls that we wrap have no place for a context. */
static struct drawable *drawables;
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

/* The open frames are the parent's, and any lock may be held by a thread that is not here. */
static void
start_afresh_in_child(void)
{
	drawables = NULL;
	pthread_mutex_init(&list_lock, NULL);
}

static __attribute__((constructor)) void
watch_forks(void)
{
	pthread_atfork(NULL, NULL, start_afresh_in_child);
}

static struct drawable *
add_locked(struct drawable_id id, struct native_window window)
{
	KEEP_ERRNO;
	struct drawable *drawable = calloc(1, sizeof(*drawable));

	if (!drawable)
		return NULL;
	drawable->id = id;
	drawable->window = window;
	drawable->n_references = 1;
	drawable->may_make_feed = window.kind != WINDOW_UNKNOWN;
	pthread_mutex_init(&drawable->lock, NULL);
	DL_PREPEND(drawables, drawable);
	return drawable;
}

void
drawable_add(struct drawable_id id, struct native_window window, uintptr_t egl_window)
{
	struct drawable *drawable;

	if (!id.handle)
		return;
	drawable_end(id);
	pthread_mutex_lock(&list_lock);
	drawable = add_locked(id, window);
	if (drawable)
		drawable->egl_window = egl_window;
	pthread_mutex_unlock(&list_lock);
}

/* GLX takes an X window as it is. */
static struct native_window
window_of_stranger(struct drawable_id id)
{
	if (id.api == API_GLX)
		return (struct native_window){ WINDOW_GLX, id.display, id.handle, id.handle };
	return (struct native_window){ .kind = WINDOW_UNKNOWN };
}

struct drawable *
drawable_get(struct drawable_id id)
{
	struct drawable *drawable;

	if (!id.handle)
		return NULL;
	pthread_mutex_lock(&list_lock);
	DL_FOREACH (drawables, drawable)
		if (drawable_is(drawable, id) && !drawable->has_ended)
			break;
	if (drawable || (drawable = add_locked(id, window_of_stranger(id))))
		drawable->n_references++;
	pthread_mutex_unlock(&list_lock);
	return drawable;
}

void
drawable_cancel_frame(struct drawable *drawable)
{
	uint64_t number = atomic_exchange(&drawable->open_frame, 0);

	capture_frame_cancel((struct capture_frame){ drawable->surface, number });
}

static void
unref_locked(struct drawable *drawable)
{
	if (--drawable->n_references > 0)
		return;
	DL_DELETE(drawables, drawable);
	drawable_cancel_frame(drawable);
	capture_surface_close(drawable->surface);
	pthread_mutex_destroy(&drawable->lock);
	free(drawable);
}

void
drawable_unref(struct drawable *drawable)
{
	if (!drawable)
		return;
	pthread_mutex_lock(&list_lock);
	unref_locked(drawable);
	pthread_mutex_unlock(&list_lock);
}

struct capture_surface *
drawable_surface(struct drawable *drawable)
{
	if (UNLIKELY(!drawable->surface)) {
		pthread_mutex_lock(&drawable->lock);
		if (!drawable->surface)
			drawable->surface = capture_surface_new(drawable->id.api, NULL);
		pthread_mutex_unlock(&drawable->lock);
	}
	return drawable->surface;
}

void
drawable_before_swap(struct drawable *drawable, struct capture_frame frame)
{
	pthread_mutex_lock(&drawable->lock);
	if (UNLIKELY(drawable->may_make_feed)) {
		drawable->may_make_feed = false;
		drawable->feed = display_feed_new(frame.surface, &drawable->window);
		display_feed_promise_to_free(drawable->feed); /* windows.c keeps it */
		/* A recording that starts in mid-run must not hold up a frame. */
		if (frame.number == 1)
			display_feed_await_start(drawable->feed);
	}
	display_feed_before_swap(drawable->feed, frame);
	pthread_mutex_unlock(&drawable->lock);
}

void
drawable_after_swap(struct drawable *drawable, struct capture_frame frame, bool succeeded)
{
	pthread_mutex_lock(&drawable->lock);
	display_feed_after_swap(drawable->feed, frame, succeeded);
	pthread_mutex_unlock(&drawable->lock);
}

static bool
take_lock(pthread_mutex_t *lock, bool may_wait)
{
	return (may_wait ? pthread_mutex_lock(lock) : pthread_mutex_trylock(lock)) == 0;
}

static void
let_window_go(struct drawable *drawable, void (*release)(struct display_feed *), bool may_wait)
{
	drawable_cancel_frame(drawable);
	if (!take_lock(&drawable->lock, may_wait))
		return;
	release(drawable->feed);
	drawable->feed = NULL;
	drawable->may_make_feed = false;
	pthread_mutex_unlock(&drawable->lock);
}

static void
finish_feed_at_exit(struct display_feed *feed)
{
	display_feed_await_fates_at_exit(feed);
	display_feed_abandon(feed);
}

/* Other windows must not wait for this one's last frames, so the list is unlocked meanwhile. */
static void
end_locked(struct drawable *drawable)
{
	drawable->n_references++;
	pthread_mutex_unlock(&list_lock);
	pthread_mutex_lock(&drawable->lock);
	display_feed_await_fates(drawable->feed);
	pthread_mutex_unlock(&drawable->lock);
	pthread_mutex_lock(&list_lock);
	if (!drawable->has_ended) {
		drawable->has_ended = true;
		let_window_go(drawable, display_feed_free, true);
		drawable->n_references--;
	}
	unref_locked(drawable);
}

static void
end_matching(bool (*matches)(const struct drawable *, const void *), const void *wanted)
{
	pthread_mutex_lock(&list_lock);
	for (struct drawable *drawable = drawables; drawable;) {
		if (drawable->has_ended || !matches(drawable, wanted)) {
			drawable = drawable->next;
		} else {
			end_locked(drawable);
			drawable = drawables;
		}
	}
	pthread_mutex_unlock(&list_lock);
}

static bool
has_id(const struct drawable *drawable, const void *id)
{
	return drawable_is(drawable, *(const struct drawable_id *)id);
}

void
drawable_end(struct drawable_id id)
{
	end_matching(has_id, &id);
}

static bool
is_on_display(const struct drawable *drawable, const void *display)
{
	return drawable->id.display == display || drawable->window.display == display;
}

void
drawables_end_on_display(const void *display)
{
	if (display)
		end_matching(is_on_display, display);
}

/* Any connection to an X server may destroy any of its windows. */
static enum window_kind
window_system(enum window_kind kind)
{
	return kind == WINDOW_XCB || kind == WINDOW_GLX ? WINDOW_XLIB : kind;
}

static bool
is_on_window(const struct drawable *drawable, const void *data)
{
	const struct native_window *window = data;
	uintptr_t own =
		window->kind == WINDOW_WAYLAND ? drawable->egl_window : drawable->window.window;

	return own == window->window &&
	       window_system(drawable->window.kind) == window_system(window->kind);
}

void
drawables_end_on_window(enum window_kind kind, uintptr_t window)
{
	end_matching(is_on_window, &(struct native_window){ .kind = kind, .window = window });
}

void
drawables_abandon(bool may_wait)
{
	struct drawable *drawable;

	if (!take_lock(&list_lock, may_wait))
		return;
	DL_FOREACH (drawables, drawable)
		let_window_go(drawable, may_wait ? finish_feed_at_exit : display_feed_abandon,
			      may_wait);
	pthread_mutex_unlock(&list_lock);
}
