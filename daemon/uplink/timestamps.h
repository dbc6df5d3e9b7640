/*
 * Readings are timed on BOOTTIME, and get their Unix time only when they are sent: by then a clock
 * that was wrong at boot has been set, or the server has told its own. An offset is the Unix time
 * of a boot's start.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* 2025-01-01. A clock that is before this was never set. */
#define TIME_EARLIEST_MS INT64_C(1735689600000)
/* A device's clock that is this close to the server's is believed. */
#define CLOCK_TOLERANCE_MS 30000

/* Start from zero. */
struct server_clock {
	bool is_known;
	int64_t offset_ms;
};

/* From a reply's Date header, with the BOOTTIMEs of the request and of the reply. */
void server_clock_note(struct server_clock *clock, int64_t date_s, int64_t asked_ms,
		       int64_t answered_ms);

int64_t device_offset_ms(void);
int64_t best_offset_ms(const struct server_clock *server, int64_t device_ms);

/* What the spool holds of a boot that has ended. */
struct past_boot {
	int64_t first_ms, last_ms; /* on its BOOTTIME */
	int64_t offset_ms;         /* the last that was known in it */
};

/*
 * The offset for the first of `boots`, which are in order, and lie between what was sent last and
 * the present boot. A boot whose own offset cannot be true is put just before the next.
 */
int64_t place_first_boot(const struct past_boot *boots, size_t count, int64_t sent_until_ms,
			 int64_t present_offset_ms);
