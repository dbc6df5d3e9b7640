/* Missed frames and their causes, for people. */
#pragma once

#include "metrics/report.h"

/* Two lines: what happened and its cause, and then the evidence. */
void miss_print(const struct report *report, const struct missed_frame *miss, FILE *out);

/* By cause and app state, with the worst frames of each. 0 or -ENOMEM, as for the next. */
int misses_print(const struct report *report, FILE *out);

/* Only the worst causes, and one frame of each. */
int misses_print_briefly(const struct report *report, FILE *out);
