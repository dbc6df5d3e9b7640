/* In the helper: one connection from judderd, and the source that runs for it. */
#pragma once

#include "base/log.h"

struct event_base;

struct relays {
	struct event_base *events;
	struct relay *list;
	unsigned count;
	struct log_limit log_limit;
};

/* Takes over `fd`. A relay ends by itself when its peer leaves, misbehaves or stops reading. */
void relays_add(struct relays *relays, int fd);
void relays_clear(struct relays *relays);
