/* The name that tells this device from the rest of a fleet. */
#pragma once

#include "daemon/uplink/uplink.h"

/* Fills in uplink->instance. */
int instance_find(struct uplink *uplink);
