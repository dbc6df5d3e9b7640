/* What the service manager is told, as in sd_notify(3). Without libsystemd it is told nothing. */
#pragma once

#ifdef WITH_SYSTEMD
#include <systemd/sd-daemon.h>
#endif

#include "base/clock.h"
#include "base/macros.h"

static inline void
notify_manager(const char *state)
{
#ifdef WITH_SYSTEMD
	sd_notify(0, state);
#endif
}

/* 0 if there is no watchdog. */
static inline uint64_t
watchdog_limit_ns(void)
{
	uint64_t limit_us = 0;

#ifdef WITH_SYSTEMD
	if (sd_watchdog_enabled(0, &limit_us) <= 0)
		return 0;
#endif
	return MIN(limit_us, UINT64_MAX / NS_PER_US) * NS_PER_US;
}
