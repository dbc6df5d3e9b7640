/* `judder top` without a screen: a line of JSON, or a page of text, for each interval. */
#pragma once

#include "cli/top/link.h"

/* Until `count` intervals have ended, or a signal. Logs its error, and gives the exit status. */
int top_stream(struct top_link *link, uint64_t count, bool as_json);

/* One page of text. */
void top_print_page(const struct top_link *link, FILE *out);
