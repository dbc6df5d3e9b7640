/* The [upload] section. */
#pragma once

#include "daemon/uplink/endpoint.h"

/* Of snapshots, in the order in which they go. */
enum upload_kind {
	UPLOAD_MANUAL,
	UPLOAD_TRIGGERED,
	UPLOAD_RECOVERED,
	UPLOAD_PERIODIC,
	N_UPLOAD_KINDS,
};

struct upload_config {
	struct endpoint endpoint; /* off without a URL */
	uint64_t daily_bytes, check_every_ns;
	unsigned kinds; /* a bit for each */
	bool sends_earlier;
};

/* N_UPLOAD_KINDS for one that this release does not know. */
enum upload_kind upload_kind_named(const char *name);

/* Returns NULL, or the rule that the value breaks. */
const char *upload_set_kinds(struct upload_config *config, const char *value);

void upload_config_print(const struct upload_config *config);
