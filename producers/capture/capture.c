#include "producers/capture/capture.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "base/text.h"
#include "producers/capture/announce.h"

#define NAME_BYTES 128

struct capture_surface {
	struct capture_surface *prev, *next; /* while it is open */
	atomic_uint n_references;
	struct judder_surface *traced;
	char name[NAME_BYTES];
	enum graphics_api api;
	_Atomic enum gpu_source gpu;
	_Atomic enum display_source display;
	struct announced announced;
	atomic_bool has_new_output;
	char output[NAME_BYTES];
};

/* For the list, and for the rare changes of a surface's sources and output. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct capture_surface *open_surfaces;

/* The parent's surfaces are not the child's, and the lock's holder may not be here. */
static void
start_afresh_in_child(void)
{
	open_surfaces = NULL;
	pthread_mutex_init(&lock, NULL);
}

static void
watch_forks(void)
{
	pthread_atfork(NULL, NULL, start_afresh_in_child);
}

static bool
is_name_taken(const char *name)
{
	const struct capture_surface *other;

	DL_FOREACH (open_surfaces, other)
		if (strcmp(other->name, name) == 0)
			return true;
	return false;
}

static void
choose_name(struct capture_surface *surface, const char *detail)
{
	int length = snprintf(surface->name, NAME_BYTES, detail ? "%.80s (%.24s)" : "%.100s",
			      program_invocation_short_name, detail);

	for (unsigned number = 2; is_name_taken(surface->name); number++)
		snprintf(surface->name + length, NAME_BYTES - (size_t)length, " %u", number);
}

static struct frame_sources
sources_of(const struct capture_surface *surface)
{
	return (struct frame_sources){ surface->api, surface->gpu, surface->display };
}

static void
publish_sources(struct capture_surface *surface)
{
	judder_private_set_sources(surface->traced, api_id(surface->api),
				   gpu_source_id(surface->gpu),
				   display_source_id(surface->display));
	announce_new_sources(&surface->announced, surface->name, sources_of(surface));
}

struct capture_surface *
capture_surface_new(enum graphics_api api, const char *detail)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	KEEP_ERRNO;
	struct capture_surface *surface = calloc(1, sizeof(*surface));

	if (surface) {
		pthread_once(&once, watch_forks);
		surface->n_references = 1;
		surface->api = api;
		pthread_mutex_lock(&lock);
		choose_name(surface, detail);
		DL_APPEND(open_surfaces, surface);
		pthread_mutex_unlock(&lock);
		surface->traced = judder_surface_new(surface->name);
		publish_sources(surface);
	}
	return surface;
}

struct capture_surface *
capture_surface_ref(struct capture_surface *surface)
{
	if (surface)
		atomic_fetch_add_explicit(&surface->n_references, 1, memory_order_relaxed);
	return surface;
}

void
capture_surface_unref(struct capture_surface *surface)
{
	if (!surface || atomic_fetch_sub(&surface->n_references, 1) > 1)
		return;
	judder_surface_free(surface->traced);
	free(surface);
}

void
capture_surface_close(struct capture_surface *surface)
{
	struct capture_surface *open;

	pthread_mutex_lock(&lock);
	/* One that came through a fork is on no list. */
	DL_FOREACH (open_surfaces, open)
		if (open == surface)
			break;
	if (open)
		DL_DELETE(open_surfaces, open);
	pthread_mutex_unlock(&lock);
	capture_surface_unref(surface);
}

void
capture_surface_set_gpu_source(struct capture_surface *surface, enum gpu_source source)
{
	if (!surface || surface->gpu == source)
		return;
	pthread_mutex_lock(&lock);
	surface->gpu = source;
	publish_sources(surface);
	pthread_mutex_unlock(&lock);
}

void
capture_surface_set_display_source(struct capture_surface *surface, enum display_source source)
{
	if (!surface || surface->display == source)
		return;
	pthread_mutex_lock(&lock);
	surface->display = source;
	publish_sources(surface);
	pthread_mutex_unlock(&lock);
}

enum display_source
capture_surface_display_source(const struct capture_surface *surface)
{
	return surface ? surface->display : DISPLAY_SOURCE_NONE;
}

void
capture_surface_set_output(struct capture_surface *surface, const char *output)
{
	if (!surface)
		return;
	pthread_mutex_lock(&lock);
	text_copy(surface->output, sizeof(surface->output), output ?: "");
	surface->has_new_output = true;
	pthread_mutex_unlock(&lock);
}

static struct judder_surface *
traced(struct capture_frame frame)
{
	return frame.surface ? frame.surface->traced : NULL;
}

struct capture_frame
capture_frame_begin(struct capture_surface *surface)
{
	if (!surface)
		return (struct capture_frame){ 0 };
	/* The library takes no new output during a begin, which another thread cannot know of. */
	if (UNLIKELY(surface->has_new_output)) {
		pthread_mutex_lock(&lock);
		judder_surface_set_output(surface->traced, surface->output);
		surface->has_new_output = false;
		pthread_mutex_unlock(&lock);
	}
	return (struct capture_frame){ surface, judder_private_frame_begin(surface->traced) };
}

void
capture_frame_submit(struct capture_frame frame)
{
	struct capture_surface *surface = frame.surface;

	judder_frame_submit(traced(frame), frame.number);
	if (surface && UNLIKELY(!surface->announced.is_complete) && capture_is_on()) {
		pthread_mutex_lock(&lock);
		announce_frame(&surface->announced, surface->name, sources_of(surface));
		pthread_mutex_unlock(&lock);
	}
}

void
capture_frame_cancel(struct capture_frame frame)
{
	judder_frame_cancel(traced(frame), frame.number);
}

void
capture_swap_returned(enum graphics_api api)
{
	judder_private_swap_returned();
	announce_swap(api, capture_is_on());
}

uint64_t
capture_new_flow(void)
{
	/* Far from the numbers that an app chooses, and apart for the shim and the layer. */
	static _Atomic uint32_t n_flows;

	return UINT64_C(1) << 63 | (uint64_t)((uintptr_t)&n_flows >> 12) << 32 | ++n_flows;
}

void
capture_frame_gpu(struct capture_frame frame, const char *queue, const char *name,
		  uint64_t start_ns, uint64_t end_ns, uint64_t flow)
{
	judder_private_frame_gpu(traced(frame), frame.number, queue, name, start_ns, end_ns, flow);
}

void
capture_frame_gpu_done(struct capture_frame frame, const char *queue, uint64_t at_ns, uint64_t flow)
{
	judder_private_frame_gpu_done(traced(frame), frame.number, queue, at_ns, flow);
}

void
capture_frame_presented(struct capture_frame frame, uint64_t at_ns, uint64_t refresh_ns,
			uint32_t flags)
{
	judder_frame_presented(traced(frame), frame.number, at_ns, refresh_ns, flags);
}

void
capture_frame_dropped(struct capture_frame frame)
{
	judder_frame_dropped(traced(frame), frame.number);
}

void
capture_frame_dropped_at(struct capture_frame frame, uint64_t at_ns)
{
	judder_private_frame_dropped(traced(frame), frame.number, at_ns);
}
