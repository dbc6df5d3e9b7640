/* The state directory, as the event loop sees it. No call but the start and stop waits for it. */
#pragma once

#include "daemon/daemon.h"
#include "daemon/ledger.h"
#include "daemon/store/keeper.h"
#include "daemon/store/snapshot_file.h"

/* A directory that cannot be written is no failure: recording goes on. */
int store_start(struct daemon *daemon);
void store_stop(struct daemon *daemon);

/* After daemon->config has changed. */
void store_configure(struct daemon *daemon);

/* A clock for cooldowns and days. It goes on over restarts and boots, and never jumps back. */
uint64_t store_age_ns(const struct daemon *daemon);

/*
 * A small text that must survive a restart, under a name of one word; the caller frees it. Saving
 * is cheap. The disk gets ten changes at once and then one in five minutes, and is also brought up
 * to date before a snapshot appears and at the stop.
 */
char *store_load_state(struct daemon *daemon, const char *name);
void store_save_state(struct daemon *daemon, const char *name, const char *text);

/* Fails if a snapshot of this kind would be refused, as far as is known without the disk. */
int store_check_room(const struct daemon *daemon, enum incident_kind kind, struct problem *why);

/* False if this user's apps have had their share of the day's writes. */
bool store_has_room_for_user(struct daemon *daemon, uint32_t uid);

struct store_listener {
	void (*on_saved)(struct store_listener *listener, const char *session, const char *path,
			 const struct incident *incident);
	struct store_listener *next;
};

void store_listen(struct daemon *daemon, struct store_listener *listener);
void store_unlisten(struct daemon *daemon, struct store_listener *listener);

/* Since the start. */
struct store_history {
	uint64_t n_saved, n_failed;
	bool is_failing; /* the last one did */
	uint64_t failed_ns;
	struct problem failure;
};

struct store_status {
	const char *directory;
	struct archive_usage usage;
	uint64_t written_today_bytes;
	const struct store_history *history;
};

/* False without a state directory. */
bool store_status(const struct daemon *daemon, struct store_status *out);

int store_list(struct daemon *daemon, listing_done *on_done, void *data, struct listing **out,
	       struct problem *why);

/* How long ago a snapshot's incident was, by the best clock that can tell. */
uint64_t store_time_since(const struct daemon *daemon, const struct label *label);

/* For the exporter: before it saves a snapshot, and after. The incident's at_ns is set. */
int store_prepare(const struct daemon *daemon, const char *session, const struct incident *incident,
		  const struct ledger *ledger, struct snapshot_request *out);
void store_saved(struct daemon *daemon, const struct label *label, const char *path,
		 uint64_t bytes);
void store_failed(struct daemon *daemon, const struct label *label, int error,
		  const struct problem *why);
