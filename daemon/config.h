/* judderd's configuration: judder.conf, then judder.conf.d/NAME.conf beside it, in name order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "daemon/live/condition.h"
#include "daemon/telemetry/config.h"
#include "ipc/session_rules.h"

struct session_config {
	char name[SESSION_NAME_MAX + 1];
	uint64_t buffer_bytes;
	char categories[CATEGORY_LIST_MAX + 1];
	uint32_t sources; /* see source_set_parse() */
	uint64_t sample_period_ns;
	uint64_t idle_period_ns; /* 0: it keeps judderd from being idle */
	bool has_own_idle_period;
	uint64_t snapshot_every_ns; /* 0: never */
};

#define TRIGGERS_MAX 64
#define TRIGGER_NAME_MAX 63
#define TRIGGER_FILTER_MAX 255

struct trigger_config {
	char name[TRIGGER_NAME_MAX + 1];
	char session[SESSION_NAME_MAX + 1];
	struct condition when;
	char apps[TRIGGER_FILTER_MAX + 1], surfaces[TRIGGER_FILTER_MAX + 1]; /* "": any */
	char causes[TRIGGER_FILTER_MAX + 1];
	uint32_t cause_set; /* a bit for each that those patterns match; 0 without them */
	uint64_t before_ns, after_ns, cooldown_ns;
	uint32_t max_per_day;
};

#define TRIGGER_OTHERS_NAME "*"       /* for every name that no other trigger has */
#define TRIGGER_SIGNAL_NAME "SIGUSR1" /* for every session */

/* What a trigger has where the config is silent. Its session is "". */
struct trigger_config trigger_config_default(const char *name);

struct storage_config {
	uint64_t disk_budget_bytes; /* 0 for none */
	uint64_t min_free_bytes, daily_write_bytes;
};

struct config {
	struct session_config *sessions;
	size_t n_sessions;
	char *session_places[SESSIONS_MAX]; /* "FILE:LINE" of its buffer or header, or NULL */
	struct trigger_config *triggers;
	size_t n_triggers;
	struct storage_config storage;
	struct telemetry_config telemetry;
	char continuous[1024]; /* patterns for the surfaces that never rest */
	char *path;            /* made absolute; NULL for the default */
};

/*
 * Reads `path`, which must exist, or with NULL the default path, which need not. A config that
 * names no session has one, "default". Logs every error with its file and line, and then returns
 * a negative errno.
 */
int config_load(const char *path, struct config **out);

/* On stdout, as a file that gives the same config. */
void config_print(const struct config *config);

void config_free(struct config *config);
DEFINE_CLEANUP(struct config *, config_free)

struct session_config *config_find_session(const struct config *config, const char *name);
