/* The control socket's replies that describe things. They are sent as soon as they are built. */
#pragma once

#include "daemon/connection.h"
#include "daemon/exporter.h"

/* Both send nothing if they fail. */
int reply_with_status(struct connection *connection, struct daemon *daemon);
int reply_with_summary(struct connection *connection, struct daemon *daemon,
		       const struct export_result *result);
