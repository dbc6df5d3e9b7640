/* Gathers the figures and names behind a claim. */
#pragma once

#include "metrics/cause_rules.h"
#include "metrics/frame_engine.h"

/* All of the evidence but the part below. Returns the number of the frame that it is about. */
uint64_t miss_evidence_gather(struct frame_owner *owner, const struct miss_case *miss,
			      struct claim claim, struct evidence *evidence);

/* The part that is the missed frame's own, wherever its time went. */
void miss_evidence_add_lateness(struct frame_owner *owner, const struct miss_case *miss,
				struct evidence *evidence);
