#include "daemon/top/surfaces.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "ipc/shm.h"
#include "metrics/cause.h"
#include "metrics/statistics.h"

/* Of a period's frame times. They give the exact p99 of a hundred times as many. */
#define LONGEST_KEPT 1024

#define STALLED_NS ((int64_t)NS_PER_S)
/* Verdicts come in batches, so a short period may have none of a surface that draws steadily. */
#define BETWEEN_BATCHES_NS (250 * (int64_t)NS_PER_MS)
/* Fewer may be a still window that was redrawn once. */
#define WAITING_FRAMES_OF_A_RUN 3

struct surface {
	Control__TopSurface message;
	char app[SHM_NAME_MAX + 1], name[SHM_NAME_MAX + 1], app_state[SHM_NAME_MAX + 1];
	ARRAY_OF(double) longest_ms;
	uint64_t misses[N_CAUSES];

	bool has_ended, has_work;
	int64_t paced_until_ns; /* by then it should have another frame time */

	Control__TopMiss miss;
	struct evidence_line explanation;
	int64_t missed_ns;

	Control__TopCause causes[N_CAUSES], *cause_list[N_CAUSES];
};

static struct surface *
surface_at(const struct top_surfaces *surfaces, size_t index)
{
	return CONTAINER_OF(surfaces->messages[index], struct surface, message);
}

static void
surface_free(struct surface *surface)
{
	free(surface->longest_ms.items);
	free(surface);
}

static void
drop_ended(struct top_surfaces *surfaces, size_t at_most)
{
	size_t n_kept = 0;

	for (size_t i = 0; i < surfaces->count; i++) {
		if (surface_at(surfaces, i)->has_ended && i - n_kept < at_most)
			surface_free(surface_at(surfaces, i));
		else
			surfaces->messages[n_kept++] = surfaces->messages[i];
	}
	surfaces->count = n_kept;
}

/* NULL if there is no room. */
static struct surface *
surface_for(struct top_surfaces *surfaces, const struct heard_surface *where)
{
	struct surface *surface = *where->slot;

	if (surface)
		return surface;
	if (surfaces->count == TOP_SURFACES_MAX)
		drop_ended(surfaces, 1);
	surface = surfaces->count < TOP_SURFACES_MAX ? calloc(1, sizeof(*surface)) : NULL;
	if (!surface)
		return NULL;
	control__top_surface__init(&surface->message);
	surface->message.id = ++surfaces->last_id;
	surface->message.pid = where->pid;
	surface->message.app = surface->app;
	surface->message.name = surface->name;
	surface->message.app_state = surface->app_state;
	text_copy(surface->app, sizeof(surface->app), where->app);
	text_copy(surface->name, sizeof(surface->name), where->name);
	surfaces->messages[surfaces->count++] = &surface->message;
	*where->slot = surface;
	return surface;
}

static void
keep_longest(struct surface *surface)
{
	double *times = surface->longest_ms.items;
	size_t count = surface->longest_ms.count;

	if (count <= LONGEST_KEPT)
		return;
	select_value(times, count, count - LONGEST_KEPT);
	memmove(times, times + count - LONGEST_KEPT, LONGEST_KEPT * sizeof(*times));
	surface->longest_ms.count = LONGEST_KEPT;
}

static void
take_frame_time(struct surface *surface, int64_t ns)
{
	if (surface->longest_ms.count == 2 * LONGEST_KEPT)
		keep_longest(surface);
	if (ARRAY_APPEND(&surface->longest_ms, ns_to_ms(ns)) < 0)
		return;
	surface->message.frame_times++;
	surface->message.frame_time_sum_ms += ns_to_ms(ns);
	surface->paced_until_ns = (int64_t)clock_ns(CLOCK_MONOTONIC_COARSE) + MIN(ns, STALLED_NS) +
				  BETWEEN_BATCHES_NS;
}

static void
take_miss(struct surface *surface, const struct frame *frame, const struct evidence *evidence)
{
	enum cause cause = evidence ? evidence->cause : CAUSE_UNKNOWN;

	control__top_miss__init(&surface->miss);
	surface->miss.frame = frame->number;
	surface->miss.dropped = frame->outcome == FRAME_DROPPED;
	surface->miss.refreshes = frame->missed_refreshes;
	surface->miss.cause = (char *)cause_name(cause);
	surface->miss.explanation = surface->explanation.text;
	if (evidence)
		surface->explanation = evidence_describe(evidence);
	surface->missed_ns = MAX(MAX(frame->tick_ns, frame->dropped_ns), 0);
	surface->message.last_miss = &surface->miss;
	surface->misses[cause]++;
}

void
top_surfaces_take_frame(struct top_surfaces *surfaces, const struct heard_surface *where,
			const struct heard_frame *heard)
{
	struct surface *surface = surface_for(surfaces, where);
	const struct frame *frame = heard->frame;

	if (!surface)
		return;
	surface->message.timed_at_submit = frame->timing == TIMING_SUBMIT;
	surface->message.drawn += frame->outcome == FRAME_DRAWN || frame->outcome == FRAME_DELAYED;
	surface->message.delayed += frame->outcome == FRAME_DELAYED;
	surface->message.dropped += frame->outcome == FRAME_DROPPED;
	surface->message.superseded += frame->outcome == FRAME_SUPERSEDED;
	surface->message.missed_refreshes += frame->missed_refreshes;
	if (is_known(frame->frame_time_ns))
		take_frame_time(surface, frame->frame_time_ns);
	if (frame->outcome == FRAME_DELAYED || frame->outcome == FRAME_DROPPED)
		take_miss(surface, frame, heard->evidence);
}

void
top_surfaces_take_sight(struct top_surfaces *surfaces, const struct heard_surface *where,
			const struct surface_sight *sight)
{
	struct surface *surface = surface_for(surfaces, where);

	if (!surface)
		return;
	text_copy(surface->app, sizeof(surface->app), where->app);
	text_copy(surface->app_state, sizeof(surface->app_state), sight->state);
	if (surface->message.drawn == 0)
		surface->message.timed_at_submit = !sight->is_presented;
	surface->message.has_stalled_ns = sight->unfinished_ns >= STALLED_NS;
	surface->message.stalled_ns = (uint64_t)sight->unfinished_ns;
	surface->has_work = sight->unfinished_ns >= BETWEEN_BATCHES_NS / 2 ||
			    sight->n_waiting >= WAITING_FRAMES_OF_A_RUN;
}

void
top_surfaces_end(const struct heard_surface *where)
{
	struct surface *surface = *where->slot;

	if (surface)
		surface->has_ended = true;
}

static Control__TopSurface__Activity
activity_of(const struct surface *surface)
{
	const Control__TopSurface *message = &surface->message;

	if (surface->has_ended)
		return CONTROL__TOP_SURFACE__ACTIVITY__ENDED;
	if (message->has_stalled_ns)
		return CONTROL__TOP_SURFACE__ACTIVITY__STALLED;
	if (message->frame_times || message->dropped || message->superseded || surface->has_work ||
	    (int64_t)monotonic_ns() < surface->paced_until_ns)
		return CONTROL__TOP_SURFACE__ACTIVITY__DRAWING;
	return CONTROL__TOP_SURFACE__ACTIVITY__IDLE;
}

static void
describe(struct surface *surface, int64_t now_ns)
{
	Control__TopSurface *message = &surface->message;

	keep_longest(surface);
	message->longest_ms = surface->longest_ms.items;
	message->n_longest_ms = surface->longest_ms.count;
	message->activity = activity_of(surface);
	surface->miss.ago_ns = (uint64_t)MAX(now_ns - surface->missed_ns, 0);
	message->causes = surface->cause_list;
	for (enum cause cause = 0; cause < N_CAUSES; cause++) {
		Control__TopCause *entry = &surface->causes[cause];

		control__top_cause__init(entry);
		entry->name = (char *)cause_name(cause);
		entry->misses = surface->misses[cause];
		if (entry->misses > 0)
			message->causes[message->n_causes++] = entry;
	}
}

void
top_surfaces_describe(struct top_surfaces *surfaces, Control__Top *top)
{
	int64_t now_ns = (int64_t)boottime_ns();

	for (size_t i = 0; i < surfaces->count; i++)
		describe(surface_at(surfaces, i), now_ns);
	top->surfaces = surfaces->messages;
	top->n_surfaces = surfaces->count;
}

void
top_surfaces_start_period(struct top_surfaces *surfaces)
{
	drop_ended(surfaces, SIZE_MAX);
	for (size_t i = 0; i < surfaces->count; i++) {
		struct surface *surface = surface_at(surfaces, i);
		Control__TopSurface *message = &surface->message;

		message->drawn = message->delayed = message->dropped = message->superseded = 0;
		message->missed_refreshes = message->frame_times = 0;
		message->frame_time_sum_ms = 0;
		message->n_causes = surface->longest_ms.count = 0;
		message->has_stalled_ns = surface->has_work = false;
		message->last_miss = NULL;
		memset(surface->misses, 0, sizeof(surface->misses));
	}
}

void
top_surfaces_clear(struct top_surfaces *surfaces)
{
	while (surfaces->count > 0)
		surface_free(surface_at(surfaces, --surfaces->count));
}
