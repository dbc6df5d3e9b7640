/* GPU intervals from timestamp queries. gpu_timer.h says when these may be called. */
#pragma once

#include "producers/gl/timer_calls.h"

#define MAX_GROUP_DEPTH 16
#define GROUP_NAME_BYTES 64

/* The app's open debug groups. Deeper ones are only counted. */
struct group_stack {
	unsigned depth;
	char names[MAX_GROUP_DEPTH][GROUP_NAME_BYTES];
};

struct query_timer;

/* All that it is given must outlive it. Makes no GL call. */
struct query_timer *query_timer_new(const struct timer_calls *calls,
				    const struct timer_features *features,
				    const struct group_stack *groups, const char *queue);
/* Makes no GL call either: the queries go with their context. */
void query_timer_free(struct query_timer *timer);

/* Opens an interval for the frame, and for each debug group that has none. */
void query_timer_start(struct query_timer *timer, struct capture_frame frame);

/* Closes them all, before something that hands the commands to the GPU. */
void query_timer_pause(struct query_timer *timer);

/* Before the innermost group is taken off the stack. */
void query_timer_end_group(struct query_timer *timer);

/* The flow of the intervals since the last call, or 0 if there were none. */
uint64_t query_timer_take_flow(struct query_timer *timer);

/* At a swap: what was drawn since the last is reported together, or not at all. */
void query_timer_end_batch(struct query_timer *timer);

bool query_timer_has_batches(const struct query_timer *timer);

/* Reports the batches that the GPU has finished. True if none is left. */
bool query_timer_collect(struct query_timer *timer);

bool query_timer_share_disjoint(struct query_timer *timer, bool app_has_read);
