/* Starts and stops the parts of judderd, each after those that it needs. */
#pragma once

#include "daemon/daemon.h"

/* The parts that a daemon can do without. */
enum optional_parts {
	PART_MANAGER = 1 << 0,
	PART_RELOAD = 1 << 1,
	PART_JOURNAL = 1 << 2, /* once in a process */
	PART_TELEMETRY = 1 << 3,
	PART_BUS = 1 << 4,
	PARTS_ALL = PART_MANAGER | PART_RELOAD | PART_JOURNAL | PART_TELEMETRY | PART_BUS,
};

/* Once the daemon has its event loop, and has claimed its runtime directory. */
int parts_start(struct daemon *daemon, enum optional_parts wanted, struct problem *problem);

/* Stops whichever have started, even if the start failed. */
void parts_stop(struct daemon *daemon);
