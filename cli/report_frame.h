/* `judder report --frame`: one frame of each surface that has that number. */
#pragma once

#include "metrics/report.h"

/* Logs why not. */
bool report_has_frame(const struct report *report, uint64_t number);

/* 0 or -ENOMEM. */
int report_write_frame_text(const struct report *report, uint64_t number, FILE *out);
int report_write_frame_json(const struct report *report, uint64_t number, FILE *out);
