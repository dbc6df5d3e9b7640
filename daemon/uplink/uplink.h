/* What the parts of judder-uplink share. Everything runs on one event loop. */
#pragma once

#include "daemon/uplink/config.h"

struct uplink {
	struct event_base *events;
	const struct uplink_config *config;
	const char *state_dir;           /* exists, and no other uplink has it */
	char instance[IDENTITY_MAX + 1]; /* the device's name: printable UTF-8 */
	char listen[64];                 /* where /metrics is served, or "" */
	uint64_t n_scrapes_refused;

	/* Each part's own. NULL while it is off. */
	struct daemon_link *link;
	struct statuses *status;
	struct reporter *reporter;
	struct readings *readings;
	struct metrics_server *metrics_server;
	struct remote_write *remote_write;
	struct uploader *uploader;
};
