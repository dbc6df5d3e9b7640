#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/real.h"
#include "base/text.h"
#include "base/units.h"
#include "tests/unit/unit.h"

static uint64_t
parsed(int (*parse)(const char *, uint64_t *), const char *text)
{
	uint64_t value = 0;

	assert_int_equal(parse(text, &value), 0);
	return value;
}

static void
quantities(void **state)
{
	static const char *const bad[] = { "",    "M",   "-1",    "1,5", "0x10",
					   "1e3", "inf", "5 s s", "1..2" };
	uint64_t value;

	assert_int_equal(parsed(parse_size, " 1.5 mib "), 1536 * KIB);
	assert_int_equal(parsed(parse_size, "4096"), 4096);
	assert_int_equal(parsed(parse_duration, "5"), 5 * NS_PER_S);
	assert_int_equal(parsed(parse_duration, "5m"), 300 * NS_PER_S);
	assert_int_equal(parsed(parse_duration, "16.7MS"), 16700 * NS_PER_US);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_int_equal(parse_size(bad[i], &value), -EINVAL);
		assert_int_equal(parse_duration(bad[i], &value), -EINVAL);
	}
	assert_int_equal(parse_size("99999999999T", &value), -ERANGE);
	assert_int_equal(parse_duration("99999999999999999999999", &value), -ERANGE);
	assert_string_equal(format_size(1536 * KIB).text, "1.5 MiB");
	assert_string_equal(format_duration(250 * NS_PER_MS).text, "250 ms");
}

static void
whole_numbers(void **state)
{
	static const char *const bad[] = { "", " ", "+", "+-1", "- 1", "1.0", "5k", "0x10", "1 2" };
	static const char *const outside[] = { "-1", "-18446744073709551615",
					       "18446744073709551616", "99999999999999999999999" };
	const char *size = "640x480";
	uint64_t value = 7;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(parse_whole_number(bad[i], 0, UINT64_MAX, &value), -EINVAL);
	for (size_t i = 0; i < ARRAY_SIZE(outside); i++)
		assert_int_equal(parse_whole_number(outside[i], 0, UINT64_MAX, &value), -ERANGE);
	assert_int_equal(parse_whole_number("9", 10, 20, &value), -ERANGE);
	assert_int_equal(parse_whole_number("21", 10, 20, &value), -ERANGE);
	assert_int_equal(value, 7);
	assert_int_equal(parse_whole_number(" +010 ", 10, 10, &value), 0);
	assert_int_equal(value, 10);
	assert_int_equal(parse_whole_number("-0", 0, 1, &value), 0);
	assert_int_equal(value, 0);
	assert_int_equal(parse_whole_number("18446744073709551615", 0, UINT64_MAX, &value), 0);
	assert_int_equal(value, UINT64_MAX);
	assert_int_equal(take_whole_number(&size, 1, 1000, &value), 0);
	assert_int_equal(value, 640);
	assert_string_equal(size, "x480");
}

static void
the_longest_wait_stays_long_with_any_time_t(void **state)
{
	const time_t thirty_years = (time_t)30 * 365 * 24 * 3600;
	time_t due;

	assert_true(timespec_from_ns(INT64_MAX).tv_sec > 2 * thirty_years);
	assert_true(timespec_from_ns((UINT64_C(1) << 32) * NS_PER_S).tv_sec > 2 * thirty_years);
	assert_false(__builtin_add_overflow(timeval_from_ns(INT64_MAX).tv_sec, thirty_years, &due));
	assert_true(due > 2 * thirty_years);
	assert_int_equal(timespec_from_ns(INT32_MAX * NS_PER_S).tv_sec, INT32_MAX);
}

static void
text_is_made_safe(void **state)
{
	/* An escape, a C1 control, an overlong slash, a surrogate, and a character cut short. */
	char text[] = "é\x1b\xc2\x9b\xc0\xaf\xed\xa0\x80😀\xe2\x82";

	text_make_printable(text);
	assert_string_equal(text, "é????????😀??");
	assert_int_equal(text_cut_length("a😀", 4), 1);
	assert_int_equal(text_cut_length("a😀b", 5), 5);
}

static unsigned
count_allowed(struct log_limit *limit, uint64_t seconds_later)
{
	unsigned count = 0;

	limit->window_start_ns -= seconds_later * NS_PER_S;
	for (int i = 0; i < 100; i++)
		count += log_limit_allows(limit);
	return count;
}

static void
a_lasting_flood_of_messages_gets_ever_fewer_through(void **state)
{
	struct log_limit limit = { .window_start_ns = monotonic_ns() };

	log_set_level(LOG_LEVEL_ERROR);
	assert_int_equal(count_allowed(&limit, 0), 50);
	for (uint64_t window_s = 10; window_s <= 640; window_s *= 2) {
		assert_int_equal(count_allowed(&limit, window_s / 2 + 1), 0);
		assert_int_equal(count_allowed(&limit, window_s / 2), 50);
	}
	assert_int_equal(count_allowed(&limit, 641), 50);
	assert_int_equal(count_allowed(&limit, 1300), 50);
	assert_int_equal(count_allowed(&limit, 11), 50);
}

static void
test_reals_agree_with_libm(void **state)
{
	static const double values[] = { 0,      0.49999999999999994, 0.5,   -0.5,     2.5, -7.4,
					 0x1p52, 0x1p52 - 0.5,        1e300, INFINITY, NAN };

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		double a = values[i];

		assert_true(isnan(a) ? isnan(real_round(a)) : real_round(a) == round(a));
		for (size_t j = 0; j < ARRAY_SIZE(values); j++) {
			double b = values[j];

			if (isnan(a) && isnan(b))
				continue;
			assert_true(real_max(a, b) == fmax(a, b));
			assert_true(real_min(a, b) == fmin(a, b));
		}
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_reals_agree_with_libm),
		cmocka_unit_test(quantities),
		cmocka_unit_test(whole_numbers),
		cmocka_unit_test(the_longest_wait_stays_long_with_any_time_t),
		cmocka_unit_test(text_is_made_safe),
		cmocka_unit_test(a_lasting_flood_of_messages_gets_ever_fewer_through),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
