#include "producers/gl/gpu_timer.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "producers/gl/query_timer.h"

#define FENCES_IN_FLIGHT 64
/* How long the end of a context, or of the process, waits for the GPU. */
#define DRAIN_NS (250 * NS_PER_MS)
#define DRAIN_POLL_NS (500 * NS_PER_US)
/* Fences tell nothing of overlaps, so every context's go on one track. */
#define FENCE_QUEUE "GL"

struct gpu_timer {
	struct query_timer *queries;
	_Atomic(struct fence_timer *) fences;
	bool has_chosen; /* one of those, or neither */
	atomic_bool is_drained;

	/* Recording starts and stops between frames, so that no frame has a part of its time. */
	uint64_t decided_for_frame;
	bool is_on;

	void *egl_display;
	char queue[16];
	struct timer_features features;
	struct timer_calls calls;
	struct group_stack groups;
};

struct gpu_timer *
gpu_timer_new(const struct gpu_timer_context *context)
{
	KEEP_ERRNO;
	struct gpu_timer *timer = calloc(1, sizeof(*timer));

	if (timer) {
		timer->egl_display = context->egl_display;
		timer_calls_find(&timer->calls, context);
	}
	return timer;
}

static void
report_fence(const struct fence_label *label, uint64_t at_ns)
{
	struct capture_frame frame = { label->pointer, label->numbers[0] };

	if (at_ns)
		capture_frame_gpu_done(frame, FENCE_QUEUE, at_ns, label->numbers[1]);
	capture_surface_unref(frame.surface);
}

static void
choose_method(struct gpu_timer *timer)
{
	static atomic_uint n_queues;
	unsigned number;

	timer->has_chosen = true;
	timer->features = timer_features_find(&timer->calls);
	if (timer->features.queries) {
		number = ++n_queues;
		snprintf(timer->queue, sizeof(timer->queue), number > 1 ? "GL %u" : "GL", number);
		timer->queries = query_timer_new(&timer->calls, &timer->features, &timer->groups,
						 timer->queue);
	} else if (timer->features.has_fences) {
		timer->fences = fence_timer_new(timer->egl_display, &timer->calls.fences,
						FENCES_IN_FLIGHT, report_fence);
	}
}

static void
decide(struct gpu_timer *timer, struct capture_frame frame)
{
	if (timer->decided_for_frame == frame.number)
		return;
	timer->decided_for_frame = frame.number;
	timer->is_on = frame.number && capture_gpu_is_on();
	if (timer->is_on && !timer->has_chosen)
		choose_method(timer);
}

bool
gpu_timer_draw(struct gpu_timer *timer, struct capture_frame frame)
{
	KEEP_ERRNO;

	if (!timer)
		return false;
	decide(timer, frame);
	if (timer->is_on && timer->queries)
		query_timer_start(timer->queries, frame);
	return timer->features.draws_at_once;
}

void
gpu_timer_after_draw(struct gpu_timer *timer)
{
	if (timer && timer->queries && timer->features.draws_at_once) {
		KEEP_ERRNO;

		query_timer_pause(timer->queries);
	}
}

uint64_t
gpu_timer_before_flush(struct gpu_timer *timer)
{
	KEEP_ERRNO;

	if (!timer || !timer->queries)
		return 0;
	query_timer_pause(timer->queries);
	return query_timer_take_flow(timer->queries);
}

void
gpu_timer_before_new_target(struct gpu_timer *timer)
{
	KEEP_ERRNO;

	/* Such a driver flushes then, and would start without our knowing. */
	if (timer && timer->queries && timer->features.starts_at_flush)
		query_timer_pause(timer->queries);
}

void
gpu_timer_leave(struct gpu_timer *timer)
{
	KEEP_ERRNO;

	if (!timer || !timer->queries)
		return;
	query_timer_pause(timer->queries);
	query_timer_collect(timer->queries);
}

static uint64_t
insert_fence(struct gpu_timer *timer, struct capture_frame frame)
{
	uint64_t flow = capture_new_flow();
	struct fence_label label = { capture_surface_ref(frame.surface), { frame.number, flow } };
	int r = timer->is_drained ? -ESHUTDOWN : fence_timer_insert(timer->fences, &label);

	if (r == 0 || r == -EIO)
		capture_surface_set_gpu_source(frame.surface,
					       r == 0 ? GPU_SOURCE_FENCE : GPU_SOURCE_NONE);
	if (r == 0)
		return flow;
	capture_surface_unref(frame.surface);
	return 0;
}

uint64_t
gpu_timer_before_swap(struct gpu_timer *timer, struct capture_frame frame)
{
	KEEP_ERRNO;

	if (!timer || (!frame.number && !timer->queries))
		return 0;
	decide(timer, frame);
	timer->decided_for_frame = 0;
	if (timer->is_on && timer->fences)
		return insert_fence(timer, frame);
	capture_surface_set_gpu_source(frame.surface, timer->is_on && timer->queries
							      ? GPU_SOURCE_TIMER_QUERY
							      : GPU_SOURCE_NONE);
	timer->is_on = false;
	if (!timer->queries)
		return 0;
	query_timer_end_batch(timer->queries);
	return query_timer_take_flow(timer->queries);
}

void
gpu_timer_after_swap(struct gpu_timer *timer)
{
	KEEP_ERRNO;

	if (timer && timer->queries)
		query_timer_collect(timer->queries);
}

/* Even while nothing records, since a group may last for many frames. */
void
gpu_timer_push_group(struct gpu_timer *timer, const char *name, size_t length)
{
	char *kept;

	if (!timer || timer->groups.depth++ >= MAX_GROUP_DEPTH)
		return;
	kept = timer->groups.names[timer->groups.depth - 1];
	length = name ? strnlen(name, MIN(length, GROUP_NAME_BYTES - 1)) : 0;
	*(char *)mempcpy(kept, name ?: "", length) = '\0';
	/* The last character may have been cut. */
	if (length == GROUP_NAME_BYTES - 1)
		kept[text_cut_length(kept, length - 1)] = '\0';
}

void
gpu_timer_pop_group(struct gpu_timer *timer)
{
	KEEP_ERRNO;

	if (!timer || timer->groups.depth == 0)
		return;
	if (timer->queries)
		query_timer_end_group(timer->queries);
	timer->groups.depth--;
}

bool
gpu_timer_reads_disjoint(const struct gpu_timer *timer)
{
	return timer && timer->queries && timer->features.can_be_disjoint;
}

bool
gpu_timer_share_disjoint(struct gpu_timer *timer, bool app_has_read)
{
	return query_timer_share_disjoint(timer->queries, app_has_read);
}

static void
drain_queries(struct gpu_timer *timer)
{
	const struct timespec pause = timespec_from_ns(DRAIN_POLL_NS);
	uint64_t deadline_ns = monotonic_ns() + DRAIN_NS;

	if (query_timer_collect(timer->queries))
		return;
	timer->calls.flush();
	while (!query_timer_collect(timer->queries) && monotonic_ns() < deadline_ns)
		nanosleep(&pause, NULL);
}

void
gpu_timer_drain(struct gpu_timer *timer, bool is_current)
{
	KEEP_ERRNO;

	if (!timer)
		return;
	timer->is_drained = true;
	if (timer->fences)
		fence_timer_drain(timer->fences, DRAIN_NS);
	if (is_current && timer->queries)
		drain_queries(timer);
}

void
gpu_timer_drain_released(struct gpu_timer *timer, void *context)
{
	KEEP_ERRNO;
	const struct timer_calls *calls;

	/* Once it is drained the process is exiting, and the driver may have shut down. */
	if (!timer || timer->is_drained || !timer->queries ||
	    !query_timer_has_batches(timer->queries))
		return;
	calls = &timer->calls;
	if (!calls->make_current || !calls->get_current_context || calls->get_current_context() ||
	    !calls->make_current(timer->egl_display, EGL_NO_SURFACE, EGL_NO_SURFACE, context))
		return;
	drain_queries(timer);
	calls->make_current(timer->egl_display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
}

void
gpu_timer_free(struct gpu_timer *timer, bool is_current)
{
	KEEP_ERRNO;

	if (!timer)
		return;
	gpu_timer_drain(timer, is_current);
	fence_timer_free(timer->fences);
	query_timer_free(timer->queries);
	free(timer);
}
