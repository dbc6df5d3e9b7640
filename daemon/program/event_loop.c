#include "daemon/program/event_loop.h"

struct event_base *
new_event_loop(void)
{
	struct event_config *config = event_config_new();
	struct event_base *events = NULL;

	/* The default clock is as coarse as the scheduler's tick, so a timer wakes repeatedly. */
	if (config && event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER) == 0)
		events = event_base_new_with_config(config);
	if (config)
		event_config_free(config);
	return events;
}

void
break_event_loop(evutil_socket_t fd, short what, void *events)
{
	event_base_loopbreak(events);
}
