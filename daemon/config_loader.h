/* What config.c, which reads the files, shares with config_keys.c, which knows their keys. */
#pragma once

#include <limits.h>

#include "daemon/config.h"
#include "daemon/config_sections.h"

/* Kept until every file is read, because a later one may define the session or name another. */
struct config_place {
	char path[PATH_MAX];
	unsigned line;
};

struct loader {
	struct config_reader reader;
	struct config *config;
	struct config_place *trigger_places; /* of each one's `session`, or else of its header */

	struct session_config *session;
	struct trigger_config *trigger;
	char problem[512];
};

/* Ended by one without a kind. */
extern const struct section config_sections[];

const char *config_open_session(struct loader *loader, const char *name);
