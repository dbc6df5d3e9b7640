/*
 * An interval runs from a stamp before a drawing call to one before the next flush or swap. Both
 * wait in the driver's buffer until then, so the time that the app sleeps in between is not in it.
 *
 * llvmpipe is different ("starts at flush"). It draws tile by tile and runs each query in every
 * tile, so all stamps of one flush tell when its last tile was drawn. There each interval is
 * flushed by itself, and starts at that flush or when the one before it ends.
 *
 * softpipe has no buffer ("draws at once"), so there each drawing call is an interval.
 */
#include "producers/gl/query_timer.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "producers/gl/stamps.h"

#define MAX_INTERVALS 1024
#define MAX_BATCHES 64
/* Groups leave this much room, so that a frame with too many still has its total. */
#define ROOM_FOR_WHOLES 256

struct interval {
	struct capture_frame frame;
	uint64_t start, end; /* stamps */
	uint64_t flow;       /* 0 for a group */
	char name[GROUP_NAME_BYTES];
};

struct batch {
	uint64_t stamps_end, intervals_end;
	bool lacks_groups, is_spoilt;
};

struct query_timer {
	const struct group_stack *groups;
	const char *queue;

	struct capture_frame frame; /* with a reference, while intervals are open */
	uint64_t start, flow;
	unsigned n_open_groups;
	uint64_t group_starts[MAX_GROUP_DEPTH];
	struct batch open_batch;

	uint64_t first_interval, intervals_end, first_batch, batches_end;
	uint64_t last_end_ns;
	bool owes_disjoint; /* to the app */
	struct batch batches[MAX_BATCHES];
	struct interval intervals[MAX_INTERVALS];
	struct stamps stamps;
};

struct query_timer *
query_timer_new(const struct timer_calls *calls, const struct timer_features *features,
		const struct group_stack *groups, const char *queue)
{
	struct query_timer *timer = calloc(1, sizeof(*timer));

	if (timer) {
		timer->groups = groups;
		timer->queue = queue;
		timer->stamps.calls = calls;
		timer->stamps.features = *features;
	}
	return timer;
}

static struct interval *
interval_at(struct query_timer *timer, uint64_t number)
{
	return &timer->intervals[number % MAX_INTERVALS];
}

static void
release_intervals(struct query_timer *timer, uint64_t end)
{
	for (; timer->first_interval < end; timer->first_interval++)
		capture_surface_unref(interval_at(timer, timer->first_interval)->frame.surface);
}

void
query_timer_free(struct query_timer *timer)
{
	if (!timer)
		return;
	release_intervals(timer, timer->intervals_end);
	capture_surface_unref(timer->frame.surface);
	free(timer);
}

static unsigned
room(const struct query_timer *timer)
{
	return MIN(stamps_room(&timer->stamps),
		   MAX_INTERVALS - (unsigned)(timer->intervals_end - timer->first_interval));
}

static bool
starts_at_flush(const struct query_timer *timer)
{
	return timer->stamps.features.starts_at_flush;
}

static void
add_interval(struct query_timer *timer, const char *name, uint64_t start, uint64_t end,
	     uint64_t flow)
{
	struct interval *interval = interval_at(timer, timer->intervals_end++);

	interval->frame = timer->frame;
	capture_surface_ref(timer->frame.surface);
	interval->start = start;
	interval->end = end;
	interval->flow = flow;
	memcpy(interval->name, name, strlen(name) + 1);
}

static void
close_groups(struct query_timer *timer, unsigned n_left, uint64_t end)
{
	for (unsigned i = n_left; i < timer->n_open_groups; i++)
		add_interval(timer, timer->groups->names[i], timer->group_starts[i], end, 0);
	timer->n_open_groups = n_left;
}

void
query_timer_pause(struct query_timer *timer)
{
	uint64_t end;

	if (!timer->frame.surface)
		return;
	/* Mesa holds back what was drawn with glBegin, even from a query. */
	if (timer->stamps.features.draws_at_once)
		timer->stamps.calls->flush();
	end = stamps_issue(&timer->stamps);
	if (starts_at_flush(timer)) {
		stamps_at(&timer->stamps, timer->start)->at_ns = monotonic_ns();
		timer->stamps.calls->flush();
	}
	timer->flow = timer->flow ?: capture_new_flow();
	add_interval(timer, GPU_WHOLE_SUBMIT, timer->start, end, timer->flow);
	close_groups(timer, 0, end);
	capture_surface_unref(timer->frame.surface);
	timer->frame = (struct capture_frame){ 0 };
}

static unsigned
n_groups_wanted(struct query_timer *timer)
{
	unsigned depth = MIN(timer->groups->depth, MAX_GROUP_DEPTH);

	if (depth > timer->n_open_groups && room(timer) < ROOM_FOR_WHOLES)
		timer->open_batch.lacks_groups = true;
	return timer->open_batch.lacks_groups ? 0 : depth;
}

void
query_timer_start(struct query_timer *timer, struct capture_frame frame)
{
	bool is_running =
		timer->frame.surface == frame.surface && timer->frame.number == frame.number;
	unsigned n_groups;
	uint64_t start;

	if (is_running && n_groups_wanted(timer) <= timer->n_open_groups)
		return;
	if (!is_running || starts_at_flush(timer))
		query_timer_pause(timer);
	n_groups = n_groups_wanted(timer);
	timer->open_batch.is_spoilt |= room(timer) < 2 && !timer->frame.surface;
	if (timer->open_batch.is_spoilt)
		return;
	start = starts_at_flush(timer) ? stamps_add_blank(&timer->stamps)
				       : stamps_issue(&timer->stamps);
	if (!timer->frame.surface) {
		timer->frame = frame;
		capture_surface_ref(frame.surface);
		timer->start = start;
	}
	while (timer->n_open_groups < n_groups)
		timer->group_starts[timer->n_open_groups++] = start;
}

void
query_timer_end_group(struct query_timer *timer)
{
	if (timer->n_open_groups == 0 || timer->n_open_groups < timer->groups->depth)
		return;
	if (starts_at_flush(timer))
		query_timer_pause(timer);
	else
		close_groups(timer, timer->n_open_groups - 1, stamps_issue(&timer->stamps));
}

uint64_t
query_timer_take_flow(struct query_timer *timer)
{
	uint64_t flow = timer->flow;

	timer->flow = 0;
	return flow;
}

void
query_timer_end_batch(struct query_timer *timer)
{
	struct batch *last = &timer->batches[(timer->batches_end - 1) % MAX_BATCHES];
	struct batch batch = timer->open_batch;

	query_timer_pause(timer);
	timer->open_batch = (struct batch){ 0 };
	batch.stamps_end = timer->stamps.end;
	batch.intervals_end = timer->intervals_end;
	if (batch.stamps_end == last->stamps_end)
		return;
	if (timer->batches_end - timer->first_batch < MAX_BATCHES) {
		timer->batches[timer->batches_end++ % MAX_BATCHES] = batch;
		return;
	}
	batch.lacks_groups |= last->lacks_groups;
	batch.is_spoilt |= last->is_spoilt;
	*last = batch;
}

/* Nothing says which stamps the jump fell between. */
static void
spoil_all(struct query_timer *timer)
{
	for (uint64_t i = timer->first_batch; i < timer->batches_end; i++)
		timer->batches[i % MAX_BATCHES].is_spoilt = true;
	timer->open_batch.is_spoilt |=
		timer->stamps.end !=
		timer->batches[(timer->batches_end - 1) % MAX_BATCHES].stamps_end;
	stamps_forget_anchor(&timer->stamps);
}

static void
check_for_disjoint(struct query_timer *timer)
{
	GLint is_disjoint = 0;

	if (timer->stamps.features.can_be_disjoint)
		timer->stamps.calls->get_integer(GL_GPU_DISJOINT_EXT, &is_disjoint);
	if (is_disjoint)
		spoil_all(timer);
	timer->owes_disjoint |= is_disjoint != 0;
}

bool
query_timer_share_disjoint(struct query_timer *timer, bool app_has_read)
{
	bool is_disjoint = app_has_read || timer->owes_disjoint;

	if (app_has_read)
		spoil_all(timer);
	timer->owes_disjoint = false;
	return is_disjoint;
}

static void
report(struct query_timer *timer, const struct batch *batch)
{
	for (uint64_t number = timer->first_interval; number < batch->intervals_end; number++) {
		const struct interval *interval = interval_at(timer, number);
		struct stamp *start = stamps_at(&timer->stamps, interval->start);
		uint64_t end_ns = stamps_at(&timer->stamps, interval->end)->at_ns;

		/* A whole comes before its groups, which share its stamps. */
		if (interval->flow && starts_at_flush(timer)) {
			start->at_ns = MAX(start->at_ns, timer->last_end_ns);
			timer->last_end_ns = end_ns;
		}
		if (interval->flow || !batch->lacks_groups)
			capture_frame_gpu(interval->frame, timer->queue, interval->name,
					  MIN(start->at_ns, end_ns), end_ns, interval->flow);
	}
}

bool
query_timer_has_batches(const struct query_timer *timer)
{
	return timer->first_batch < timer->batches_end;
}

bool
query_timer_collect(struct query_timer *timer)
{
	if (!query_timer_has_batches(timer))
		return true;
	stamps_begin_reading(&timer->stamps);
	for (; timer->first_batch < timer->batches_end; timer->first_batch++) {
		const struct batch *batch = &timer->batches[timer->first_batch % MAX_BATCHES];
		bool are_sound;

		if (!stamps_is_ready(&timer->stamps, batch->stamps_end - 1))
			break;
		are_sound = stamps_read(&timer->stamps, batch->stamps_end);
		check_for_disjoint(timer);
		if (!are_sound)
			stamps_forget_anchor(&timer->stamps);
		else if (!batch->is_spoilt)
			report(timer, batch);
		release_intervals(timer, batch->intervals_end);
		stamps_release(&timer->stamps, batch->stamps_end);
	}
	stamps_end_reading(&timer->stamps);
	return !query_timer_has_batches(timer);
}
