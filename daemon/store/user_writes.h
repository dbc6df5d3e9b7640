/*
 * What each user's incidents have taken of the day's write budget, since the daemon started. The
 * last quarter of the budget is kept from those who have had a quarter already.
 */
#pragma once

#include <stdbool.h>

#include "daemon/store/day_tally.h"

#define USER_WRITES_USERS 8

/* Start from zero. */
struct user_writes {
	struct user_tally {
		uint32_t uid;
		uint64_t latest_bytes; /* the guess at its next snapshot's */
		struct day_tally tally;
	} users[USER_WRITES_USERS];
};

void user_writes_add(struct user_writes *writes, uint32_t uid, uint64_t age_ns, uint64_t bytes);

/* `written` is the day's total, of every kind of snapshot. */
bool user_writes_have_room(struct user_writes *writes, uint32_t uid, uint64_t age_ns,
			   uint64_t written, uint64_t budget);
