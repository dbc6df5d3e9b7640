/* The frame engine's second part: pacing and verdicts, from complete frames in order of number. */
#pragma once

#include "metrics/explainer.h"
#include "metrics/recent.h"

struct frame_judge {
	struct frame_owner *owner;
	struct frame_engine_counts counts;

	/* About the frames that have been added. */
	bool has_begun;
	uint64_t last_number;
	int64_t busy_until_ns;
	bool has_loss;       /* since the last frame in the queue */
	int64_t n_cancelled; /* likewise */

	/* Frames wait here, by tick where they have one, until enough of their successors are
	 * known. */
	struct frame queue[FRAME_WINDOW];
	uint64_t first, end;
	uint64_t next_drawn; /* no frame after the first and before this one has a tick */
	uint64_t next_later; /* none between that and this one was presented later than that */

	/* About the frames that have been judged. */
	enum frame_timing timing;
	int64_t last_tick_ns;
	int64_t longest_rest_ns, n_cancelled_in_gap; /* since that tick */
	bool is_gap_lost;
	struct recent gaps;
	struct explainer explainer;
};

/* Of zeroed memory. */
void frame_judge_init(struct frame_judge *judge, struct frame_owner *owner);
void frame_judge_deinit(struct frame_judge *judge);

/* Takes over the frame's passes. */
void frame_judge_add(struct frame_judge *judge, const struct frame *frame);
void frame_judge_finish(struct frame_judge *judge);

/* Unknown if it has none. */
int64_t frame_judge_tick(const struct frame_judge *judge, const struct frame *frame);

/* Sets `spans_suspend`, and takes away what is then no measurement. */
void frame_judge_mark_suspend(const struct frame_judge *judge, struct frame *frame);

/* More has been reported about a frame that was added, which can shorten the next one's rest. */
void frame_judge_amend(struct frame_judge *judge, const struct frame *frame);

/* `next_submit_ns` is of the frame after those added, if it is known and awaits its fate. */
void frame_judge_hurry(struct frame_judge *judge, int64_t now_ns, int64_t next_submit_ns);
