/* Turns the readings of one engine of one client into intervals of busy time. */
#pragma once

#include "daemon/sources/fdinfo_driver.h"
#include "daemon/sources/fdinfo_parser.h"

enum fdinfo_measure {
	FDINFO_MEASURE_NONE,
	FDINFO_MEASURE_TIME,
	FDINFO_MEASURE_TOTAL_CYCLES,
	FDINFO_MEASURE_PEAK_CYCLES,
};

/* Start from zero. */
struct fdinfo_meter {
	char name[FDINFO_NAME_SIZE];
	enum fdinfo_measure measure;
	uint64_t busy; /* the highest seen: the kernel lets it step back for a while */
	uint64_t total_cycles;
	uint64_t read_ns;    /* 0 if the next reading starts anew */
	uint64_t settled_ns; /* the end of the last interval; it has been idle from there to read_ns
			      */
	double carried_ns;   /* work that has found no room yet */
	double largest_gain_ns; /* since nothing was carried */
};

struct fdinfo_intervals {
	struct fdinfo_interval {
		uint64_t since_ns, at_ns;
		double percent;
	} items[2];
	size_t count;
};

/* Adds the intervals that the reading settles. True if the engine has worked since the last. */
bool fdinfo_meter_take(struct fdinfo_meter *meter, const struct fdinfo_driver *driver,
		       const struct fdinfo_engine *reading, uint64_t at_ns,
		       struct fdinfo_intervals *intervals);

/* Adds the idle time that has been held back. */
void fdinfo_meter_settle(struct fdinfo_meter *meter, struct fdinfo_intervals *intervals);
