/* A copy of a session's ring as it is now. The session may go on, or be stopped, meanwhile. */
#pragma once

#include "daemon/exporter.h"

int snapshot_start(struct session *session, const struct exporter_options *options,
		   struct exporter **out);
