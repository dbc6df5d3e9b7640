/* On SIGHUP, reads the config again. The new one takes effect whole, or the old one stays. */
#pragma once

#include "daemon/daemon.h"

struct reload_status {
	uint64_t n_applied, n_failed;
	struct problem error; /* of the latest attempt; "" if that succeeded */
};

int reload_start(struct daemon *daemon);

/* For a daemon that is on its way out: SIGHUP does nothing from here on. */
void reload_refuse(struct daemon *daemon);

/* After all that uses daemon->config has stopped. */
void reload_stop(struct daemon *daemon);

/* NULL in a daemon that does not reload. */
const struct reload_status *reload_status(const struct daemon *daemon);
