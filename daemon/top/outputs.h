/* Each output's vsyncs in the period since a watcher last asked. */
#pragma once

#include "daemon/sources/source.h"
#include "ipc/control.pb-c.h"

#define TOP_OUTPUTS_MAX 16

/* Start from zero. */
struct top_outputs {
	struct top_output {
		Control__TopOutput message;
		char name[64];
		uint64_t seen_ns, n_vsyncs;
	} outputs[TOP_OUTPUTS_MAX];
	Control__TopOutput *messages[TOP_OUTPUTS_MAX];
};

void top_outputs_take(struct top_outputs *outputs, const struct source_vsync *vsync);

/* Lends them to the message, and starts the next period. */
void top_outputs_describe(struct top_outputs *outputs, uint64_t now_ns, Control__Top *top);
