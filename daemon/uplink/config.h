/* judder-uplink's configuration: uplink.conf, then uplink.conf.d/NAME.conf, in name order. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "daemon/uplink/upload_config.h"

#define UPLINK_CONFIG_DEFAULT_PATH SYSCONFDIR "/judder/uplink.conf"

#define LISTEN_DEFAULT "127.0.0.1:9977"
#define IDENTITY_MAX 127

struct metrics_config {
	char listen[64]; /* "": off */
	uint64_t timeout_ns;
};

struct remote_write_config {
	struct endpoint endpoint; /* off without a URL */
	uint64_t interval_ns, send_every_ns;
	uint64_t spool_bytes;
	bool keeps_device_clock; /* whatever the server says the time is */
};

struct uplink_config {
	char job[IDENTITY_MAX + 1];
	char instance[IDENTITY_MAX + 1]; /* "": automatic; see uplink->instance */
	struct metrics_config metrics;
	struct remote_write_config remote_write;
	struct upload_config upload;
};

/*
 * Reads `path`, which must exist, or with NULL the default path, which need not. Logs every error
 * with its file and line, and then returns a negative errno.
 */
int uplink_config_load(const char *path, struct uplink_config *config);
void uplink_config_deinit(struct uplink_config *config); /* also after a failure */

/* Whether it turns anything on. */
bool uplink_config_has_work(const struct uplink_config *config);

/* On stdout, as a file that gives the same config. */
void uplink_config_print(const struct uplink_config *config);
