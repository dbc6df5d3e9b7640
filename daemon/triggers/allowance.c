#include "daemon/triggers/allowance.h"

#include <inttypes.h>

#include "daemon/store/state_file.h"

#define RETRY_FIRST_NS NS_PER_S
#define RETRY_LONGEST_NS (600 * NS_PER_S)

static uint64_t
time_left_ns(uint64_t since_ns, uint64_t length_ns, uint64_t now_ns)
{
	return length_ns - MIN(length_ns, now_ns - MIN(since_ns, now_ns));
}

uint32_t
allowance_count_today(struct allowance *allowance, uint64_t now_ns)
{
	return (uint32_t)day_tally_total(&allowance->snapshots, now_ns);
}

uint64_t
allowance_cooldown_left_ns(const struct allowance *allowance, const struct trigger_config *config,
			   uint64_t now_ns)
{
	if (!allowance->has_started)
		return 0;
	return time_left_ns(allowance->started_ns, config->cooldown_ns, now_ns);
}

bool
allowance_permits(struct allowance *allowance, const struct trigger_config *config, uint64_t now_ns,
		  struct problem *why)
{
	uint64_t cooldown_ns = allowance_cooldown_left_ns(allowance, config, now_ns);
	uint64_t retry_ns = time_left_ns(allowance->failed_ns, allowance->retry_ns, now_ns);
	bool is_capped = allowance_count_today(allowance, now_ns) >= config->max_per_day;

	if (why && is_capped)
		problem_set(why, 0, "[trigger %s] has reached its max_per_day of %u", config->name,
			    config->max_per_day);
	else if (why && cooldown_ns)
		problem_set(why, 0, "the cooldown of [trigger %s] has %s to go", config->name,
			    format_duration(cooldown_ns).text);
	else if (why && retry_ns)
		problem_set(why, 0, "the last snapshot of [trigger %s] failed; try again in %s",
			    config->name, format_duration(retry_ns).text);
	return !is_capped && !cooldown_ns && !retry_ns;
}

void
allowance_spend(struct allowance *allowance, uint64_t now_ns)
{
	day_tally_add(&allowance->snapshots, now_ns, 1);
	allowance->has_started = true;
	allowance->started_ns = now_ns;
}

static bool
is_recent(const struct allowance_user *user, uint64_t now_ns)
{
	return time_left_ns(user->started_ns, NS_PER_DAY, now_ns) > 0;
}

bool
allowance_is_owed_to(const struct allowance *allowance, uint32_t uid, uint64_t now_ns)
{
	size_t n_others = 0;

	for (size_t i = 0; i < allowance->n_users; i++) {
		if (!is_recent(&allowance->users[i], now_ns))
			continue;
		if (allowance->users[i].uid == uid)
			return false;
		n_others++;
	}
	return n_others > 0 && n_others < ALLOWANCE_USERS &&
	       !time_left_ns(allowance->failed_ns, allowance->retry_ns, now_ns);
}

void
allowance_note_user(struct allowance *allowance, uint32_t uid, uint64_t now_ns)
{
	size_t n_kept = 0;

	for (size_t i = 0; i < allowance->n_users; i++)
		if (allowance->users[i].uid != uid && is_recent(&allowance->users[i], now_ns))
			allowance->users[n_kept++] = allowance->users[i];
	if (n_kept < ALLOWANCE_USERS)
		allowance->users[n_kept++] = (struct allowance_user){ uid, now_ns };
	allowance->n_users = n_kept;
}

void
allowance_settle(struct allowance *allowance, uint64_t spent_ns, uint64_t now_ns, bool has_failed)
{
	if (!has_failed) {
		allowance->retry_ns = 0;
		return;
	}
	day_tally_take_back(&allowance->snapshots, spent_ns, 1);
	if (allowance->started_ns == spent_ns)
		allowance->has_started = false;
	for (size_t i = allowance->n_users; i-- > 0;)
		if (allowance->users[i].started_ns == spent_ns)
			allowance->users[i] = allowance->users[--allowance->n_users];
	allowance->failed_ns = now_ns;
	allowance->retry_ns = MIN(MAX(2 * allowance->retry_ns, RETRY_FIRST_NS), RETRY_LONGEST_NS);
}

void
allowance_print(const struct allowance *allowance, FILE *out)
{
	char snapshots[DAY_TALLY_TEXT_BYTES];

	day_tally_format(&allowance->snapshots, snapshots);
	fprintf(out, "%d %" PRIu64 " %s", allowance->has_started, allowance->started_ns, snapshots);
}

bool
allowance_parse(const char *text, uint64_t now_ns, struct allowance *out)
{
	uint64_t values[2];

	text = state_parse_numbers(text, values, ARRAY_SIZE(values));
	if (!text)
		return false;
	/* After a clock that was lost, a start in the future would hold for years. */
	*out = (struct allowance){ .has_started = values[0], .started_ns = MIN(values[1], now_ns) };
	day_tally_parse(&out->snapshots, text, now_ns);
	return true;
}
