/* The state directory, as the event loop sees it. No call but the start and stop waits for it. */
#pragma once

#include "daemon/daemon.h"
#include "daemon/store/incident.h"

/* A directory that cannot be written is no failure: recording goes on. */
int store_start(struct daemon *daemon);
void store_stop(struct daemon *daemon);

/* After daemon->config has changed. */
void store_configure(struct daemon *daemon);

/* A clock for cooldowns and days. It goes on over restarts and boots, and never jumps back. */
uint64_t store_age_ns(const struct daemon *daemon);

/* A small file of what must survive a restart. Loading is for the start; the caller frees. */
char *store_load_state(struct daemon *daemon, const char *name);
void store_save_state(struct daemon *daemon, const char *name, const char *text);

struct store_listener {
	void (*on_saved)(struct store_listener *listener, const char *session, const char *path,
			 const struct incident *incident);
	struct store_listener *next;
};

void store_listen(struct daemon *daemon, struct store_listener *listener);
void store_unlisten(struct daemon *daemon, struct store_listener *listener);
