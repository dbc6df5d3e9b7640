/* The parts of the Vulkan layer that no driver at hand exercises. */
#include "base/clock.h"
#include "producers/vulkan/device.h"
#include "tests/unit/unit.h"

#define WRAP (UINT64_C(1) << 36)
#define PERIOD 52.0833333
#define NOW (1000 * NS_PER_S)

static const struct gpu_clock near_wrap = { PERIOD, 36, WRAP - 19200, NOW, true };

static void
assert_near(uint64_t value, uint64_t wanted, uint64_t margin)
{
	assert_in_range(value, wanted - margin, wanted + margin);
}

static void
converts_across_a_wrap_around(void **state)
{
	struct gpu_clock wrapped = { PERIOD, 36, 19200, NOW, true };

	assert_near(gpu_clock_to_ns(&near_wrap, WRAP - 1920), NOW + 900 * NS_PER_US, 1);
	assert_near(gpu_clock_to_ns(&near_wrap, 19200), NOW + 2 * NS_PER_MS, 1);
	assert_near(gpu_clock_to_ns(&wrapped, WRAP - 19200), NOW - 2 * NS_PER_MS, 1);
}

static void
ignores_bits_that_are_not_valid(void **state)
{
	struct gpu_clock wide = near_wrap;

	wide.ticks += 5 * WRAP;
	assert_near(gpu_clock_to_ns(&wide, 19200), NOW + 2 * NS_PER_MS, 1);
}

static void
keeps_every_ns_of_a_large_counter(void **state)
{
	struct gpu_clock clock = { 1, 64, UINT64_MAX - 3, NOW, true };

	assert_int_equal(gpu_clock_to_ns(&clock, UINT64_MAX), NOW + 3);
	assert_int_equal(gpu_clock_to_ns(&clock, 1), NOW + 5);
}

static uint64_t
fitted_begin(struct gpu_clock clock, uint64_t submitted_ns, uint64_t seen_ns)
{
	/* By near_wrap, from 1 to 2 ms after NOW. */
	return gpu_clock_fit(&clock, 0, 19200, submitted_ns, seen_ns) ? clock.at_ns : 0;
}

static void
work_stays_between_its_submit_and_its_results(void **state)
{
	assert_near(fitted_begin(near_wrap, NOW, NOW + NS_PER_S), NOW + NS_PER_MS, 1);
	assert_int_equal(fitted_begin(near_wrap, NOW + 5 * NS_PER_MS, NOW + NS_PER_S),
			 NOW + 5 * NS_PER_MS);
	assert_near(fitted_begin(near_wrap, NOW, NOW + 1500 * NS_PER_US), NOW + 500 * NS_PER_US, 1);
}

static void
impossible_work_is_refused(void **state)
{
	struct gpu_clock clock = near_wrap;

	assert_int_equal(fitted_begin(near_wrap, NOW, NOW + 500 * NS_PER_US), 0);
	assert_false(gpu_clock_fit(&clock, 19200, 0, NOW, NOW + NS_PER_S));
}

/* For ten minutes at 100 Hz, with the GPU idle at every tenth submit, and else 3 ms behind. */
static void
follow_uncalibrated(double rate, uint64_t jump)
{
	struct gpu_clock clock = { .ns_per_tick = PERIOD, .valid_bits = 36 };

	for (uint64_t i = 0; i < 60000; i++) {
		uint64_t submitted_ns = NOW + i * 10 * NS_PER_MS;
		uint64_t begin_ns = submitted_ns + (i % 10 == 9 ? 0 : 3 * NS_PER_MS);
		uint64_t ticks = (uint64_t)((double)(begin_ns - NOW) * rate / PERIOD) + WRAP -
				 1000000 + (i >= 30000 ? jump : 0);

		assert_true(gpu_clock_fit(&clock, ticks % WRAP, (ticks + 19200) % WRAP,
					  submitted_ns, submitted_ns + 9 * NS_PER_MS));
		assert_in_range(clock.at_ns, submitted_ns, begin_ns + NS_PER_US);
		if (i % 30000 >= 9)
			assert_near(clock.at_ns, begin_ns, 30 * NS_PER_US);
	}
}

static void
an_estimate_follows_drift_either_way(void **state)
{
	follow_uncalibrated(1.0001, 0);
	follow_uncalibrated(0.9999, 0);
}

static void
an_estimate_recovers_from_a_jump(void **state)
{
	follow_uncalibrated(1, 123456789);
	follow_uncalibrated(1, WRAP - 123456789);
}

static void
get_families(VkPhysicalDevice physical, uint32_t *count, VkQueueFamilyProperties *out)
{
	static const VkQueueFamilyProperties families[] = {
		{ VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT, 16, 64, { 1, 1, 1 } },
		{ VK_QUEUE_TRANSFER_BIT, 2, 64, { 1, 1, 1 } },
		{ VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT, 8, 36, { 1, 1, 1 } },
		{ VK_QUEUE_COMPUTE_BIT, 1, 0, { 1, 1, 1 } },
	};

	*count = ARRAY_SIZE(families);
	for (size_t i = 0; out && i < *count; i++)
		out[i] = families[i];
}

static void
check_queues(const void *chain, bool is_group)
{
	static const VkDeviceQueueCreateInfo wanted[] = {
		{ .queueFamilyIndex = 0, .queueCount = 1 },
		{ .queueFamilyIndex = 1, .queueCount = 1 },
		{ .queueFamilyIndex = 2, .queueCount = 2 },
		{ .queueFamilyIndex = 3, .queueCount = 1 },
	};
	static const char *const names[] = { "graphics", "transfer", "compute", "compute 1",
					     "compute 2" };
	static const bool can_time[] = { true, false, true, true, false };
	VkDeviceCreateInfo info = { .pNext = chain,
				    .queueCreateInfoCount = ARRAY_SIZE(wanted),
				    .pQueueCreateInfos = wanted };
	struct instance instance = { .vk.GetPhysicalDeviceQueueFamilyProperties = get_families };
	struct device device = { .instance = &instance };

	assert_int_equal(queues_init(&device, &info, 1), 0);
	assert_int_equal(device.n_queues, ARRAY_SIZE(names));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		assert_string_equal(device.queues[i].name, names[i]);
		assert_int_equal(device.queues[i].can_time, can_time[i] && !is_group);
	}
	assert_int_equal(device.queues[2].calibrated_clock.valid_bits, 36);
	queues_free(&device);
}

static void
queues_are_named_by_kind(void **state)
{
	check_queues(NULL, false);
}

static void
a_group_of_devices_is_not_timed(void **state)
{
	VkDeviceGroupDeviceCreateInfo group = {
		.sType = VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO,
		.physicalDeviceCount = 1,
	};

	check_queues(&group, false);
	group.physicalDeviceCount = 2;
	check_queues(&group, true);
}

static void
labels_that_nest_too_deep_still_pair_up(void **state)
{
	struct label_stack stack = { 0 };
	pass_list passes = { 0 };

	label_stack_end(&stack, 2, &passes);
	for (uint32_t i = 0; i < 20; i++)
		label_stack_begin(&stack, "label", 10 + i, &passes);
	for (uint32_t i = 20; i-- > 1;)
		label_stack_end(&stack, 100 - i, &passes);
	assert_int_equal(passes.count, MAX_LABEL_DEPTH);
	for (uint32_t i = 0; i < MAX_LABEL_DEPTH; i++) {
		assert_int_equal(passes.items[i].begin, 10 + i);
		assert_int_equal(passes.items[i].end, i ? 100 - i : STAMP_END);
	}
	free(passes.items);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(converts_across_a_wrap_around),
		cmocka_unit_test(ignores_bits_that_are_not_valid),
		cmocka_unit_test(keeps_every_ns_of_a_large_counter),
		cmocka_unit_test(work_stays_between_its_submit_and_its_results),
		cmocka_unit_test(impossible_work_is_refused),
		cmocka_unit_test(an_estimate_follows_drift_either_way),
		cmocka_unit_test(an_estimate_recovers_from_a_jump),
		cmocka_unit_test(queues_are_named_by_kind),
		cmocka_unit_test(a_group_of_devices_is_not_timed),
		cmocka_unit_test(labels_that_nest_too_deep_still_pair_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
