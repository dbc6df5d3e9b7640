#include "daemon/service/manager.h"

#include <event2/event.h>
#include <string.h>

#include "base/clock.h"
#include "daemon/program/notify.h"
#include "daemon/service/reload.h"
#include "daemon/session.h"
#include "daemon/sources/beat.h"

#define STATUS_BYTES (SESSIONS_MAX * (SESSION_NAME_MAX + 2) + 128)

struct manager {
	struct event *watchdog;
	uint64_t watchdog_period_ns;
	bool is_ready;
};

static int
schedule_watchdog(struct daemon *daemon)
{
	struct manager *manager = daemon->manager;

	if (daemon->beat_ns && daemon->beat_ns <= manager->watchdog_period_ns)
		return beat_timer_add(manager->watchdog, daemon->beat_ns, 0);
	return beat_timer_add(manager->watchdog, 0, manager->watchdog_period_ns);
}

static void
on_watchdog(evutil_socket_t fd, short what, void *daemon)
{
	notify_manager("WATCHDOG=1");
	schedule_watchdog(daemon);
}

int
manager_start(struct daemon *daemon)
{
	struct manager *manager = daemon->manager = calloc(1, sizeof(*manager));
	uint64_t limit_ns = watchdog_limit_ns();

	if (!manager)
		return -ENOMEM;
	if (limit_ns == 0)
		return 0;
	manager->watchdog_period_ns = limit_ns / 2;
	manager->watchdog = evtimer_new(daemon->events, on_watchdog, daemon);
	return manager->watchdog && schedule_watchdog(daemon) == 0 ? 0 : -ENOMEM;
}

void
manager_stop(struct daemon *daemon)
{
	if (daemon->manager && daemon->manager->watchdog)
		event_free(daemon->manager->watchdog);
	free(STEAL(daemon->manager));
}

static void
tell_with_status(const struct daemon *daemon, const char *state)
{
	char text[STATUS_BYTES + sizeof(struct problem)];
	const struct reload_status *reload = reload_status(daemon);
	const char *separator = " ";
	int length =
		sprintf(text, "%sSTATUS=Recording%s", state, daemon->recording ? ":" : " nothing");

	FOR_EACH_SLOT (slot, daemon->recording) {
		length += sprintf(text + length, "%s%s", separator,
				  daemon->sessions[slot]->config.name);
		separator = ", ";
	}
	if (reload && reload->error.text[0])
		sprintf(text + length, "; the reload failed: %s", reload->error.text);
	notify_manager(text);
}

void
manager_tell_ready(struct daemon *daemon)
{
	if (!daemon->manager)
		return;
	daemon->manager->is_ready = true;
	tell_with_status(daemon, "READY=1\n");
}

static void
tell_not_ready(struct daemon *daemon, const char *state)
{
	if (!daemon->manager)
		return;
	daemon->manager->is_ready = false;
	notify_manager(state);
}

void
manager_tell_reloading(struct daemon *daemon)
{
	char state[64];

	/* Type=notify-reload wants the time. */
	snprintf(state, sizeof(state), "RELOADING=1\nMONOTONIC_USEC=%llu",
		 (unsigned long long)(monotonic_ns() / NS_PER_US));
	tell_not_ready(daemon, state);
}

void
manager_tell_stopping(struct daemon *daemon)
{
	tell_not_ready(daemon, "STOPPING=1\nSTATUS=Stopping");
}

void
manager_update_status(struct daemon *daemon)
{
	if (daemon->manager && daemon->manager->is_ready)
		tell_with_status(daemon, "");
}
