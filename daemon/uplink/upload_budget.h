/*
 * The bytes that uploads have cost in the last day, by the same age as judderd's budgets. A request
 * is paid for on the disk before it starts, so no crash can send more than the budget.
 */
#pragma once

#include "daemon/store/age_clock.h"
#include "daemon/store/day_tally.h"

struct upload_budget {
	const char *directory;
	struct age_clock clock;
	struct day_tally tally;
	uint64_t paid_age_ns, paid_bytes; /* for the request under way */
	uint64_t saved_boottime_ns;
};

/* A file that is missing or damaged gives an unused budget; the second is logged. */
void upload_budget_load(struct upload_budget *budget, const char *directory);

uint64_t upload_budget_used(struct upload_budget *budget);

/* 0, or a negative errno if that cannot be saved: then nothing is paid, and nothing may go. */
int upload_budget_pay(struct upload_budget *budget, uint64_t bytes);

/* What the request did cost. */
void upload_budget_settle(struct upload_budget *budget, uint64_t bytes);

/* Call it often. Without a wall clock, the time since the last save is lost in a power cut. */
void upload_budget_keep_time(struct upload_budget *budget, bool is_stopping);
