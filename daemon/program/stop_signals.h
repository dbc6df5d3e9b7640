/* SIGTERM and SIGINT, which ask a service to stop. */
#pragma once

#include <event2/event.h>

struct stop_signals {
	struct event *events[2];
};

int stop_signals_init(struct stop_signals *signals, struct event_base *events,
		      event_callback_fn on_stop, void *data);

/* They are ignored from here on, so that asking twice does not cut the exit short. */
void stop_signals_deinit(struct stop_signals *signals);
