/* What the service manager is told, as in sd_notify(3). Without libsystemd it is told nothing. */
#pragma once

#ifdef WITH_SYSTEMD
#include <systemd/sd-daemon.h>
#endif

static inline void
notify_manager(const char *state)
{
#ifdef WITH_SYSTEMD
	sd_notify(0, state);
#endif
}
