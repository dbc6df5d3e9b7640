/* The steps of a merge, in their order. Each returns 0 or a negative errno. */
#pragma once

#include "trace/merge.h"

/* Sets each source's placement, shift and boot, and the merge's lift and clocks. */
int merge_place(struct merge *merge);

int merge_join_tracks(struct merge *merge);

/* Of the sorted items, leaves one of those that several sources have. */
int merge_drop_duplicates(struct merge *merge);
