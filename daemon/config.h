/* judderd's configuration: judder.conf, then judder.conf.d/NAME.conf beside it, in name order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "ipc/session_rules.h"

#define CONFIG_DEFAULT_PATH SYSCONFDIR "/judder/judder.conf"

struct session_config {
	char name[SESSION_NAME_MAX + 1];
	uint64_t buffer_bytes;
	char categories[CATEGORY_LIST_MAX + 1];
	uint32_t sources; /* see source_set_parse() */
	uint64_t sample_period_ns;
};

struct config {
	struct session_config *sessions;
	size_t n_sessions;
	char continuous[1024]; /* patterns for the surfaces that never rest */
	char *path;            /* made absolute; NULL for the default */
};

/*
 * Reads `path`, which must exist, or with NULL the default path, which need not. A config that
 * names no session has one, "default". Logs every error with its file and line, and then returns
 * a negative errno.
 */
int config_load(const char *path, struct config **out);
void config_free(struct config *config);
DEFINE_CLEANUP(struct config *, config_free)
