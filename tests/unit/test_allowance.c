#include <string.h>

#include "daemon/store/age_clock.h"
#include "daemon/triggers/allowance.h"
#include "tests/unit/unit.h"

static const struct trigger_config rules = { .name = "t",
					     .cooldown_ns = 5 * NS_PER_MINUTE,
					     .max_per_day = 10 };

static bool
fire(struct allowance *allowance, uint64_t now_ns)
{
	if (!allowance_permits(allowance, &rules, now_ns, NULL))
		return false;
	allowance_spend(allowance, now_ns);
	return true;
}

static void
restart(struct allowance *allowance, uint64_t now_ns)
{
	autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	allowance_print(allowance, out);
	assert_int_equal(fclose(out), 0);
	memset(allowance, 0xff, sizeof(*allowance));
	assert_true(allowance_parse(text, now_ns, allowance));
}

static void
a_cooldown_ends_on_time(void **state)
{
	struct allowance allowance = { 0 };

	assert_true(fire(&allowance, 0));
	restart(&allowance, NS_PER_S);
	assert_false(fire(&allowance, rules.cooldown_ns - 1));
	assert_true(fire(&allowance, rules.cooldown_ns));
}

static void
no_day_of_a_year_holds_more_than_the_cap(void **state)
{
	uint64_t latest_ns[10] = { 0 }, count = 0;
	struct allowance allowance = { 0 };

	for (uint64_t now_ns = NS_PER_DAY; now_ns < 366 * NS_PER_DAY; now_ns += 7 * NS_PER_MINUTE) {
		if (!fire(&allowance, now_ns))
			continue;
		assert_true(now_ns - latest_ns[count % 10] >= NS_PER_DAY);
		latest_ns[count++ % 10] = now_ns;
		restart(&allowance, now_ns);
	}
	assert_in_range(count, 10 * 365 * 24 / 25, 10 * 365);
}

static void
failures_cost_only_a_growing_pause(void **state)
{
	struct allowance allowance = { 0 };
	uint64_t now_ns = 0;

	for (unsigned i = 0; i < 30; i++) {
		assert_true(fire(&allowance, now_ns));
		allowance_settle(&allowance, now_ns, now_ns, true);
		now_ns += MIN(UINT64_C(1) << i, 600) * NS_PER_S;
		assert_false(fire(&allowance, now_ns - 1));
	}
	assert_true(fire(&allowance, now_ns));
	allowance_settle(&allowance, now_ns, now_ns, false);
	assert_int_equal(allowance_count_today(&allowance, now_ns), 1);
	assert_int_equal(allowance.retry_ns, 0);
}

static void
a_lost_clock_costs_one_cooldown(void **state)
{
	struct allowance allowance = { 0 };

	assert_true(fire(&allowance, 300 * NS_PER_DAY));
	restart(&allowance, 0);
	assert_true(fire(&allowance, rules.cooldown_ns));
}

static void
few_users_are_owed_a_snapshot_and_once_a_day(void **state)
{
	struct allowance allowance = { 0 };
	uint32_t uid = 1;

	assert_false(allowance_is_owed_to(&allowance, uid, 0));
	do
		allowance_note_user(&allowance, uid, uid * NS_PER_HOUR);
	while (++uid < 20 && allowance_is_owed_to(&allowance, uid, uid * NS_PER_HOUR));
	assert_int_equal(uid, ALLOWANCE_USERS + 1);
	assert_false(allowance_is_owed_to(&allowance, 1, 25 * NS_PER_HOUR - 1));
	assert_true(allowance_is_owed_to(&allowance, 1, 25 * NS_PER_HOUR));
	assert_false(allowance_is_owed_to(&allowance, 2, 25 * NS_PER_HOUR));
}

static void
a_snapshot_that_failed_is_still_owed(void **state)
{
	struct allowance allowance = { 0 };

	allowance_note_user(&allowance, 1, NS_PER_HOUR);
	allowance_spend(&allowance, 2 * NS_PER_HOUR);
	allowance_note_user(&allowance, 2, 2 * NS_PER_HOUR);
	allowance_settle(&allowance, 2 * NS_PER_HOUR, 2 * NS_PER_HOUR, true);
	assert_false(allowance_is_owed_to(&allowance, 2, 2 * NS_PER_HOUR));
	assert_true(allowance_is_owed_to(&allowance, 2, 3 * NS_PER_HOUR));
	assert_false(allowance_is_owed_to(&allowance, 1, 3 * NS_PER_HOUR));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cooldown_ends_on_time),
		cmocka_unit_test(no_day_of_a_year_holds_more_than_the_cap),
		cmocka_unit_test(failures_cost_only_a_growing_pause),
		cmocka_unit_test(a_lost_clock_costs_one_cooldown),
		cmocka_unit_test(few_users_are_owed_a_snapshot_and_once_a_day),
		cmocka_unit_test(a_snapshot_that_failed_is_still_owed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
