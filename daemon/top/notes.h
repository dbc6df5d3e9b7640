/* Why a watcher gets no outputs, or not every GPU and client. */
#pragma once

#include "daemon/daemon.h"
#include "ipc/control.pb-c.h"

struct top_notes {
	char outputs[600], gpus[600];
};

/* Once the message has its outputs and counters. Lends it the texts. */
void top_notes_describe(struct top_notes *notes, struct daemon *daemon, Control__Top *top);
