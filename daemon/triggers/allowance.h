/* How often one trigger may start a snapshot. Times are of store_age_ns(). */
#pragma once

#include "daemon/config.h"
#include "daemon/daemon.h"
#include "daemon/store/day_tally.h"

#define ALLOWANCE_USERS 8

/* Start from zero. */
struct allowance {
	bool has_started;
	uint64_t started_ns; /* the latest snapshot */
	struct day_tally snapshots;
	uint64_t failed_ns, retry_ns; /* the pause after failures is 0 without any */
	/* The users whose apps have started one since the daemon did, and when each last did. */
	struct allowance_user {
		uint32_t uid;
		uint64_t started_ns;
	} users[ALLOWANCE_USERS];
	size_t n_users;
};

/* `why` may be NULL. */
bool allowance_permits(struct allowance *allowance, const struct trigger_config *config,
		       uint64_t now_ns, struct problem *why);
void allowance_spend(struct allowance *allowance, uint64_t now_ns);

/*
 * One user's apps must not hide another's trouble. Where another user's have had a snapshot in the
 * last day and this user's none, they are owed one, whatever the cooldown and the cap say.
 */
bool allowance_is_owed_to(const struct allowance *allowance, uint32_t uid, uint64_t now_ns);
void allowance_note_user(struct allowance *allowance, uint32_t uid, uint64_t now_ns);

/*
 * How the snapshot that was started at `spent_ns` ended. One that failed uses up neither cooldown
 * nor cap. Instead, each failure in a row doubles a pause.
 */
void allowance_settle(struct allowance *allowance, uint64_t spent_ns, uint64_t now_ns,
		      bool has_failed);

uint32_t allowance_count_today(struct allowance *allowance, uint64_t now_ns);
uint64_t allowance_cooldown_left_ns(const struct allowance *allowance,
				    const struct trigger_config *config, uint64_t now_ns);

/* Numbers between spaces. Parsing gives false if they are damaged. */
void allowance_print(const struct allowance *allowance, FILE *out);
bool allowance_parse(const char *text, uint64_t now_ns, struct allowance *out);
