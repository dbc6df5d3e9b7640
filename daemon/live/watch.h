/* Watches the events as they come for one trigger's condition. */
#pragma once

#include "daemon/config.h"
#include "daemon/daemon.h"

/* One moment at which a condition held. Its strings are others' text, and last for the call. */
struct sighting {
	uint64_t since_ns, at_ns;  /* CLOCK_BOOTTIME: when the trouble began, and when it counted */
	double severity;           /* how many times its limit it was: 1 or more */
	const char *detail;        /* such as "frame_time 120 ms" */
	int32_t pid;               /* 0 for the machine */
	const char *app, *surface; /* "" if there is none */
	const struct producer *producer; /* whose word it is; NULL for a source or a controller */
};

struct watch;

/*
 * `on_sighting` is called while buffers are being drained, possibly for every frame. It must be
 * cheap, and leave producers, sessions and watches alone. The config is copied.
 */
int watch_new(struct daemon *daemon, const struct trigger_config *config,
	      void (*on_sighting)(void *data, const struct sighting *sighting), void *data,
	      struct watch **out);
void watch_free(struct watch *watch);
