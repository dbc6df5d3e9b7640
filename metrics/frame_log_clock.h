/* When the frames of a log happened. */
#pragma once

#include "trace/frame_log.h"

struct frame_log_times {
	ARRAY_OF(int64_t) starts_ns; /* of one chain's rows, from the start of the log */
	int64_t end_ns;
	bool uses_clock; /* or else they are sums of frame times */
};

/* MangoHud may give its first row the time since boot, for lack of a frame before it. */
bool frame_log_row_is_older_than_log(const struct frame_log *log, const struct frame_log_row *row);

/* 0 or -ENOMEM. Start `out` from zero. */
int frame_log_get_times(const struct frame_log *log, uint32_t chain, struct frame_log_times *out);
