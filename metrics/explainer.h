/* The frame engine's last part: lets judged frames settle, and explains those that were missed. */
#pragma once

#include "metrics/baseline.h"
#include "metrics/frame_engine.h"

#define EXPLAINER_NAME_BYTES 96

struct explainer {
	struct frame_owner *owner;
	bool is_hurried;

	/* The frames that wait, oldest first, in a ring that grows up to FRAME_WINDOW. */
	struct frame *waiting;
	size_t first, count, capacity;

	/* A frame moves through these in turn, with its passes, as far as it qualifies. */
	struct frame_stages previous, slowest_unshown;
	struct baseline baseline;

	int64_t last_tick_ns, n_dropped; /* since that tick */
	int64_t refresh_ns;              /* the latest, since a dropped frame has none */
	int64_t previous_late_by_ns;     /* unknown unless it was missed */
	struct evidence evidence;        /* of the latest miss */
	uint64_t last_missed;
	uint64_t culprit; /* the frame that it is about */
	char other_client[EXPLAINER_NAME_BYTES], throttled[EXPLAINER_NAME_BYTES];
};

/* Of zeroed memory. */
void explainer_init(struct explainer *explainer, struct frame_owner *owner);
void explainer_deinit(struct explainer *explainer);

/* A frame with its verdict. Takes over its passes. */
void explainer_add(struct explainer *explainer, const struct frame *frame);

/* More has been reported about a frame, which may still be waiting. */
void explainer_amend(struct explainer *explainer, const struct frame *frame);

/* Passes on the frames that have settled by now. */
void explainer_hurry(struct explainer *explainer, int64_t now_ns);
void explainer_finish(struct explainer *explainer);

/* Gives `owner` what finishing would, and leaves the explainer as it is. */
void explainer_foresee(const struct explainer *explainer, struct frame_owner *owner);
