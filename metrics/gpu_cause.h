/* Tells an app's own GPU work from another client's, and from a clock that was held down. */
#pragma once

#include "metrics/baseline.h"
#include "metrics/surroundings.h"

/*
 * For a frame that lost `lost_ns` to the GPU. Sets the cause and the GPU's part of the evidence,
 * whose names last until the surroundings change.
 */
void gpu_cause_find(const struct surroundings *surroundings, int32_t pid,
		    const struct baseline *baseline, const struct frame_stages *stages,
		    int64_t lost_ns, struct evidence *evidence);
