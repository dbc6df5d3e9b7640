#pragma once

#include "trace/timeline.h"

/*
 * Gives each sample of a counter the next one's value, and the last a gap. A counter that ends in
 * a gap is over its intervals already, and stays. Returns how many it redrew, or -ENOMEM.
 */
int counters_draw_before(struct timeline *timeline);
