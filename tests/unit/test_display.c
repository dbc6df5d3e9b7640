/* The display feeds' clocks, and the matching of X11's swap numbers to frames. */
#include "producers/display/clocks.h"
#include "producers/display/swap_log.h"
#include "tests/unit/unit.h"

#define NOW_NS (1000 * NS_PER_S)

static void
test_a_clock_with_an_offset(void **state)
{
	uint64_t before_ns = monotonic_ns(), real_ns = clock_ns(CLOCK_REALTIME);
	uint64_t after_ns = monotonic_ns();
	int64_t offset_ns;

	assert_true(clock_offset_to_monotonic(CLOCK_REALTIME, &offset_ns));
	assert_in_range(real_ns + (uint64_t)offset_ns, before_ns - 100 * NS_PER_US,
			after_ns + 100 * NS_PER_US);
	assert_true(clock_offset_to_monotonic(CLOCK_MONOTONIC, &offset_ns));
	assert_int_equal(offset_ns, 0);
	assert_false(clock_offset_to_monotonic(1000, &offset_ns));
}

static void
test_the_clock_of_a_ust(void **state)
{
	uint64_t now_ns = monotonic_ns(), real_us = clock_ns(CLOCK_REALTIME) / NS_PER_US;

	assert_int_equal(ust_to_monotonic(999990000, NOW_NS), NOW_NS - 10 * NS_PER_MS);
	assert_int_equal(ust_to_monotonic(NOW_NS + 500, NOW_NS), NOW_NS + 500);
	assert_int_equal(ust_to_monotonic(0, NOW_NS), 0);
	assert_int_equal(ust_to_monotonic(990000000, NOW_NS), 0);
	assert_in_range(ust_to_monotonic(real_us - 5000, monotonic_ns()), now_ns - 6 * NS_PER_MS,
			monotonic_ns() - 4 * NS_PER_MS);
}

static void
test_the_refresh_outlasts_a_jump_in_the_count(void **state)
{
	struct refresh_meter meter = { 0 };

	refresh_meter_add(&meter, NOW_NS, 500);
	refresh_meter_add(&meter, NOW_NS + 10 * NS_PER_MS, 501);
	assert_int_equal(meter.refresh_ns, 0);
	refresh_meter_add(&meter, NOW_NS + 100 * NS_PER_MS, 510);
	assert_int_equal(meter.refresh_ns, 10 * NS_PER_MS);
	refresh_meter_add(&meter, NOW_NS + 110 * NS_PER_MS, 7);
	assert_int_equal(meter.refresh_ns, 10 * NS_PER_MS);
	refresh_meter_add(&meter, NOW_NS + 270 * NS_PER_MS, 15);
	assert_int_equal(meter.refresh_ns, 20 * NS_PER_MS);
}

static void
add(struct swap_log *log, uint64_t first, uint64_t last)
{
	for (uint64_t frame = first; frame <= last; frame++)
		swap_log_add(log, frame, NOW_NS);
}

static uint64_t
take(struct swap_log *log, uint32_t number, bool is_guess)
{
	struct logged_swap swap = swap_log_take(log, number, NOW_NS);

	assert_int_equal(swap.is_guess, is_guess);
	return swap.frame;
}

static void
test_swaps_out_of_turn(void **state)
{
	struct swap_log log = { 0 };

	add(&log, 1, 3);
	assert_int_equal(take(&log, 2, false), 2);
	assert_int_equal(take(&log, 1, false), 1);
	assert_int_equal(take(&log, 3, false), 3);
}

static void
test_recording_starts_and_pauses_with_swaps_queued(void **state)
{
	struct swap_log log = { 0 };

	add(&log, 100, 101);
	assert_int_equal(take(&log, 98, false), 0);
	assert_int_equal(take(&log, 99, false), 0);
	assert_int_equal(take(&log, 100, false), 100);
	assert_int_equal(take(&log, 101, false), 101);
	add(&log, 200, 201);
	assert_int_equal(take(&log, 199, false), 0);
	assert_int_equal(take(&log, 200, false), 200);
}

static void
test_a_new_swapchain_counts_from_one(void **state)
{
	struct swap_log log = { 0 };

	add(&log, 3, 6);
	for (uint32_t number = 1; number <= 4; number++)
		assert_int_equal(take(&log, number, false), number + 2);
}

static void
test_failed_swaps_and_cancelled_frames_have_no_number(void **state)
{
	struct swap_log log = { 0 };

	add(&log, 1, 2);
	swap_log_take_back(&log);
	add(&log, 4, 5);
	assert_int_equal(take(&log, 1, false), 1);
	assert_int_equal(take(&log, 2, false), 4);
	assert_int_equal(take(&log, 3, false), 5);
}

static void
test_a_guess_is_corrected_when_the_queue_empties(void **state)
{
	struct swap_log log = { 0 };

	add(&log, 1, 2);
	assert_int_equal(take(&log, UINT32_MAX - 100, true), 2);
	assert_int_equal(take(&log, UINT32_MAX - 99, true), 0);
	add(&log, 3, 4);
	assert_int_equal(take(&log, UINT32_MAX - 98, true), 3);
}

static void
test_old_swaps_that_went_another_way_are_passed_over(void **state)
{
	struct swap_log log = { 0 };

	swap_log_add(&log, 1, NOW_NS - NS_PER_S);
	add(&log, 2, 2);
	assert_int_equal(take(&log, 1, true), 2);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_clock_with_an_offset),
		cmocka_unit_test(test_the_clock_of_a_ust),
		cmocka_unit_test(test_the_refresh_outlasts_a_jump_in_the_count),
		cmocka_unit_test(test_swaps_out_of_turn),
		cmocka_unit_test(test_recording_starts_and_pauses_with_swaps_queued),
		cmocka_unit_test(test_a_new_swapchain_counts_from_one),
		cmocka_unit_test(test_failed_swaps_and_cancelled_frames_have_no_number),
		cmocka_unit_test(test_a_guess_is_corrected_when_the_queue_empties),
		cmocka_unit_test(test_old_swaps_that_went_another_way_are_passed_over),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
