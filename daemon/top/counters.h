/* The sources' counters that are known now. */
#pragma once

#include "base/array.h"
#include "daemon/sources/source.h"
#include "ipc/control.pb-c.h"

/* Start from zero. */
struct top_counters {
	struct top_counter *table;
	ARRAY_OF(Control__TopCounter *) messages;
};

void top_counters_take(struct top_counters *counters, const struct source_sample *sample);

/* Lends them to the message, and starts the next period. 0 or -ENOMEM. */
int top_counters_describe(struct top_counters *counters, uint64_t now_ns, Control__Top *top);
void top_counters_clear(struct top_counters *counters);
