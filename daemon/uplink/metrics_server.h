/* Serves /metrics. */
#pragma once

#include "daemon/uplink/uplink.h"

int metrics_server_start(struct uplink *uplink);
void metrics_server_stop(struct uplink *uplink);
