/*
 * How long this installation has existed, as far as it can tell. Within a boot that follows
 * CLOCK_BOOTTIME. The wall clock is asked only how long the machine was off, once after each boot.
 */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

#define BOOT_ID_BYTES 40
#define BOOT_ID_UNKNOWN "-"
#define AGE_CLOCK_TEXT_BYTES 160
/* How long after a boot a wall clock that looks right may still be set forward, as by NTP. */
#define AGE_CLOCK_SETTLE_NS (15 * NS_PER_MINUTE)

struct machine_time {
	uint64_t boottime_ns, wall_ns;
};

struct age_clock {
	char boot_id[BOOT_ID_BYTES];
	uint64_t age_at_boot_ns;
	uint64_t anchor_age_ns, anchor_wall_ns; /* when the wall clock was last believed, or 0 */
	bool knows_time_off;                    /* or has given up on it */
};

struct machine_time machine_time_now(void);

/* `saved` is from age_clock_format(), or else NULL or damaged: then the age is the uptime. */
void age_clock_resume(struct age_clock *clock, const char *saved, const char *boot_id,
		      struct machine_time now);
uint64_t age_clock_read(struct age_clock *clock, struct machine_time now);
void age_clock_format(struct age_clock *clock, struct machine_time now,
		      char out[AGE_CLOCK_TEXT_BYTES]);

/* If so, the next boot will learn of the time since the last save even after a power cut. */
bool age_clock_trusts_wall(const struct age_clock *clock, struct machine_time now);
