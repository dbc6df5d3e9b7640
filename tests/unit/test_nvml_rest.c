/* When the nvml source leaves an idle GPU alone, on a clock of our own and with no library. */
#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "daemon/sources/nvml_reader.h"
#include "tests/unit/unit.h"

#define APP 4000001
/* The driver's timers run for up to this long before the GPU falls asleep. */
#define DRIVER_DELAY_NS (15 * NS_PER_S)

static uint64_t clock_now_ns = 1000 * NS_PER_S;
static struct nvml_reader reader;

static struct machine {
	uint32_t busy;
	uint64_t app_started_ns; /* in BOOTTIME; 0 if there is no app */
	bool is_running;
	uint64_t stopped_ns, work_seen_ns;
	unsigned long_silences;
} machine;

static uint64_t
now_ns(void)
{
	return clock_now_ns;
}

static ssize_t
fetch(void *context, const char *path, void *bytes, size_t size)
{
	const char *name = strrchr(path, '/') + 1;

	if (strcmp(name, "runtime_status") == 0)
		return snprintf(bytes, size, "active\n");
	if (strcmp(name, "control") == 0)
		return snprintf(bytes, size, "auto\n");
	if (strcmp(name, "stat") != 0)
		return -ENOENT;
	return snprintf(bytes, size,
			"%d (a) b) S 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 %" PRIu64 " 1\n", APP,
			machine.app_started_ns / (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK)));
}

static enum nvml_result
start_library(void)
{
	machine.is_running = true;
	machine.long_silences +=
		machine.stopped_ns && clock_now_ns - machine.stopped_ns > DRIVER_DELAY_NS;
	return NVML_OK;
}

static enum nvml_result
stop_library(void)
{
	machine.is_running = false;
	machine.stopped_ns = clock_now_ns;
	return NVML_OK;
}

static const char *
explain(enum nvml_result result)
{
	return "";
}

static enum nvml_result
find_gpu(const char *address, struct nvml_device **handle)
{
	*handle = (struct nvml_device *)&machine;
	return NVML_OK;
}

static enum nvml_result
tell_busy(struct nvml_device *handle, struct nvml_utilization *busy)
{
	busy->gpu = machine.busy;
	if (machine.busy)
		machine.work_seen_ns = clock_now_ns;
	return NVML_OK;
}

static enum nvml_result
list_apps(struct nvml_device *handle, uint32_t *count, void *entries)
{
	*(struct nvml_process *)entries = (struct nvml_process){ APP, 1 };
	*count = machine.app_started_ns != 0;
	return NVML_OK;
}

static void
ignore_sample(void *context, const struct gpu_sample *sample)
{
}

static int
set_up(void **state)
{
	static const struct gpu_files files = { .root = "/nowhere",
						.now_ns = now_ns,
						.fetch = fetch };
	struct nvml_gpu gpu = { .context = &reader.context,
				.device = gpu_device_of_nvidia("0000:01:00.0") };

	nvml_reader_clear(&reader);
	machine = (struct machine){ 0 };
	clock_now_ns += 100 * NS_PER_S;
	reader = (struct nvml_reader){
		.context = { .files = &files,
			     .output.sample = ignore_sample,
			     .period_ns = 100 * NS_PER_MS,
			     .library = { .handle = dlopen(NULL, RTLD_LAZY),
					  .calls = { .init = start_library,
						     .shutdown = stop_library,
						     .error_string = explain,
						     .device_at_address = find_gpu,
						     .utilization = tell_busy,
						     .graphics_processes[0] = list_apps } } },
		.has_driver = true,
		.search_due_ns = UINT64_MAX,
	};
	return ARRAY_APPEND(&reader.gpus, gpu);
}

static void
run_for(uint64_t length_ns)
{
	for (uint64_t end_ns = clock_now_ns + length_ns; clock_now_ns < end_ns;) {
		uint64_t next_ns = nvml_reader_read(&reader);

		assert_true(next_ns > clock_now_ns);
		clock_now_ns = next_ns;
	}
}

static void
test_work_that_starts_in_a_rest_is_seen_after_one_silence(void **state)
{
	for (uint64_t phase = 0; phase < 21; phase++) {
		set_up(state);
		clock_now_ns += phase * NS_PER_S;
		for (int rest = 0; rest < 2; rest++) {
			machine.busy = 0;
			run_for(4 * NS_PER_S);
			assert_false(machine.is_running);
			machine.busy = 50;
			run_for(21 * NS_PER_S);
			assert_true(machine.work_seen_ns > machine.stopped_ns);
			assert_int_equal(machine.long_silences, rest + 1);
		}
	}
}

/* Returns the number of reads. */
static unsigned
run_on_beat_for(uint64_t length_ns)
{
	uint64_t beat_ns = reader.context.files->beat_ns;
	unsigned count = 0;

	for (uint64_t end_ns = clock_now_ns + length_ns; clock_now_ns < end_ns; count++) {
		clock_now_ns = nvml_reader_read(&reader);
		if (!nvml_reader_holds_gpu_awake(&reader))
			clock_now_ns = source_next_tick(clock_now_ns - 1, beat_ns);
	}
	return count;
}

static void
test_on_a_beat_it_lets_the_gpu_sleep_and_still_sees_work(void **state)
{
	static struct gpu_files files;

	run_for(4 * NS_PER_S);
	files = *reader.context.files;
	files.beat_ns = 10 * NS_PER_S;
	reader.context.files = &files;
	assert_in_range(run_on_beat_for(300 * NS_PER_S), 30, 60);
	assert_in_range(machine.long_silences, 9, 11);
	machine.busy = 50;
	run_on_beat_for(31 * NS_PER_S);
	assert_int_not_equal(machine.work_seen_ns, 0);
}

/* Two daemons whose looks stayed apart would keep the GPU awake by turns. */
static void
test_later_looks_are_at_the_times_that_all_sources_share(void **state)
{
	struct gpu_device another = reader.gpus.items[0].device;
	uint64_t look_ns;

	gpu_take_turn(reader.context.files, &another, NS_PER_S, &look_ns);
	run_for(45 * NS_PER_S);
	machine.long_silences = 0;
	for (uint64_t end_ns = clock_now_ns + 81 * NS_PER_S; clock_now_ns < end_ns;) {
		uint64_t next_ns = nvml_reader_read(&reader);

		if (machine.is_running)
			assert_int_equal(
				gpu_take_turn(reader.context.files, &another, NS_PER_S, &look_ns),
				GPU_READABLE);
		clock_now_ns = next_ns;
	}
	assert_in_range(machine.long_silences, 3, 4);
}

static void
test_an_app_that_is_still_loading_puts_off_the_rest(void **state)
{
	machine.app_started_ns = boottime_ns();
	run_for(15 * NS_PER_S);
	assert_int_equal(machine.stopped_ns, 0);
	run_for(10 * NS_PER_S);
	assert_false(machine.is_running);
}

static void
test_an_old_app_does_not(void **state)
{
	if (boottime_ns() < 30 * NS_PER_S)
		skip(); /* no process is old yet */
	machine.app_started_ns = boottime_ns() - 25 * NS_PER_S;
	run_for(4 * NS_PER_S);
	assert_false(machine.is_running);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_work_that_starts_in_a_rest_is_seen_after_one_silence),
		cmocka_unit_test_setup(test_on_a_beat_it_lets_the_gpu_sleep_and_still_sees_work,
				       set_up),
		cmocka_unit_test_setup(test_later_looks_are_at_the_times_that_all_sources_share,
				       set_up),
		cmocka_unit_test_setup(test_an_app_that_is_still_loading_puts_off_the_rest, set_up),
		cmocka_unit_test_setup(test_an_old_app_does_not, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
