/* What the recorder costs, and what it has lost. */
#pragma once

#include "daemon/daemon.h"
#include "ipc/telemetry.h"

/* `telemetry` has its started_ns. */
int own_cost_describe(struct daemon *daemon, uint64_t started_wall_s,
		      Control__Telemetry *telemetry);
