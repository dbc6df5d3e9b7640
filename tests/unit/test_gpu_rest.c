/* A model GPU, which falls asleep once nothing has read it for its delay, on a clock of our own. */
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "daemon/sources/gpu_rest.h"
#include "daemon/sources/pace.h"
#include "tests/unit/unit.h"

#define CARD "/sys/class/drm/card0"
#define DELAY_NS (5 * NS_PER_S)
#define PERIOD_NS (100 * NS_PER_MS)

static char root[] = "/tmp/judder-rest-XXXXXX";
static uint64_t clock_now_ns = 1000 * NS_PER_S;
static struct gpu_device devices[2]; /* one GPU, as two sources know it */

static uint64_t
now_ns(void)
{
	return clock_now_ns;
}

static const struct gpu_files files = { .root = root, .now_ns = now_ns };

static void
set(const char *directory, const char *name, const char *text)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s" CARD "/%s", root, directory);
	assert_int_equal(make_directories(path, 0700), 0);
	snprintf(path, sizeof(path), "%s" CARD "/%s/%s", root, directory, name);
	file = fopen(path, "we");
	assert_non_null(file);
	fputs(text, file);
	fclose(file);
}

static int
reset(void **state)
{
	set("device/power", "runtime_status", "active\n");
	set("device/power", "control", "auto\n");
	set("device/power", "autosuspend_delay_ms", "5000\n");
	set("card0-DP-1", "enabled", "disabled\n");
	set("card0-DP-1", "dpms", "On\n");
	devices[0] = devices[1] = (struct gpu_device){ .directory = CARD, .label = "amdgpu" };
	clock_now_ns += 100 * NS_PER_S;
	return 0;
}

static enum gpu_turn
turn(size_t source)
{
	uint64_t next_look_ns;

	return gpu_take_turn(&files, &devices[source], PERIOD_NS, &next_look_ns);
}

struct silences {
	unsigned long_ones, reads;
	uint64_t first_began_ns;
};

/* The second source starts later, and ticks between the first one's ticks. */
static struct silences
watch(uint64_t length_ns)
{
	uint64_t start_ns = clock_now_ns, read_ns = start_ns;
	struct silences seen = { 0 };

	for (size_t tick = 0; clock_now_ns < start_ns + length_ns; tick++) {
		if (turn(tick > 10 ? tick % 2 : 0) == GPU_READABLE) {
			if (clock_now_ns - read_ns > DELAY_NS + NS_PER_S && !seen.long_ones++)
				seen.first_began_ns = read_ns - start_ns;
			read_ns = clock_now_ns;
			seen.reads++;
		}
		clock_now_ns += PERIOD_NS / 2;
	}
	return seen;
}

static void
test_an_idle_gpu_is_left_alone_by_all_sources_together(void **state)
{
	for (int phase = 0; phase < 8; phase++) {
		struct silences seen;

		reset(state);
		clock_now_ns += 700 * NS_PER_MS;
		seen = watch(40 * NS_PER_S);
		assert_in_range(seen.long_ones, 4, 5);
		assert_in_range(seen.first_began_ns, NS_PER_S, 2 * NS_PER_S);
	}
}

static void
test_a_source_with_a_long_period_is_told_when_to_look(void **state)
{
	uint64_t next_look_ns = 0;

	watch(3 * NS_PER_S);
	for (int asked = 0; gpu_take_turn(&files, devices, PERIOD_NS, &next_look_ns) == GPU_RESTING;
	     asked++) {
		assert_in_range(asked, 0, 1);
		clock_now_ns = next_look_ns;
	}
	assert_int_not_equal(next_look_ns, 0);
}

static void
test_on_a_beat_the_looks_are_the_first_beats_after_a_silence(void **state)
{
	static const unsigned beats_s[] = { 1, 5, 10 }, looks_in_80_s[] = { 10, 8, 8 };

	watch(20 * NS_PER_S);
	for (size_t i = 0; i < ARRAY_SIZE(beats_s); i++) {
		struct gpu_files on_beat = files;
		uint64_t next_look_ns;
		unsigned n_looks = 0;

		on_beat.beat_ns = beats_s[i] * NS_PER_S;
		clock_now_ns -= clock_now_ns % on_beat.beat_ns;
		for (unsigned beat = 0; beat < 80 / beats_s[i]; beat++) {
			clock_now_ns += on_beat.beat_ns;
			n_looks += gpu_take_turn(&on_beat, devices, PERIOD_NS, &next_look_ns) ==
				   GPU_READABLE;
		}
		assert_int_equal(n_looks, looks_in_80_s[i]);
	}
}

static void
test_work_seen_by_one_source_ends_the_rest_of_all(void **state)
{
	watch(3 * NS_PER_S);
	gpu_note_busy(&(struct gpu_device){ .label = "another GPU" }, clock_now_ns);
	assert_int_equal(turn(1), GPU_RESTING);
	gpu_note_busy(&devices[0], clock_now_ns);
	assert_int_equal(turn(1), GPU_READABLE);
}

static void
test_a_sleeping_gpu_is_read_again_as_soon_as_it_wakes(void **state)
{
	static const char *const states[] = { "suspending\n", "suspended\n", "resuming\n", "act" };

	watch(3 * NS_PER_S);
	for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
		set("device/power", "runtime_status", states[i]);
		gpu_note_busy(&devices[0], clock_now_ns - 2 * NS_PER_S);
		assert_int_equal(turn(0), GPU_ASLEEP);
	}
	set("device/power", "runtime_status", "active\n");
	assert_int_equal(turn(0), GPU_READABLE);
}

static void
fall_asleep(void *context, const char *path, const void *bytes, ssize_t size)
{
	set("device/power", "runtime_status", "suspending\n");
}

static void
test_a_gpu_that_falls_asleep_while_we_ask_is_not_read(void **state)
{
	struct gpu_files drowsy = files;
	uint64_t next_look_ns;

	watch(3 * NS_PER_S);
	clock_now_ns += NS_PER_S;
	drowsy.witness = fall_asleep;
	assert_int_equal(gpu_take_turn(&drowsy, devices, PERIOD_NS, &next_look_ns), GPU_RESTING);
}

static void
test_a_gpu_that_cannot_sleep_never_rests(void **state)
{
	static const char *const reasons[][3] = {
		{ "device/power", "runtime_status", "unsupported\n" },
		{ "device/power", "control", "on\n" },
		{ "device/power", "autosuspend_delay_ms", "-1\n" },
		{ "card0-DP-1", "enabled", "enabled\n" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
		reset(state);
		set(reasons[i][0], reasons[i][1], reasons[i][2]);
		assert_int_equal(watch(10 * NS_PER_S).reads, 200);
	}
}

static void
test_an_nvidia_gpu_rests_for_longer_than_its_drivers_timers(void **state)
{
	set("device/power", "autosuspend_delay_ms", "");
	for (size_t i = 0; i < ARRAY_SIZE(devices); i++)
		memcpy(devices[i].driver, GPU_NVIDIA_DRIVER, sizeof(GPU_NVIDIA_DRIVER));
	watch(3 * NS_PER_S);
	assert_int_equal(watch(18 * NS_PER_S).reads, 0);
	assert_in_range(watch(81 * NS_PER_S).reads, 15, 20);
}

static void
test_a_read_is_backed_off_only_when_slow_twice(void **state)
{
	struct pace pace = { 0 };

	pace_note_read(&pace, 0, 10);
	pace_note_read(&pace, 1000, 2000);
	assert_int_equal(pace.due_ns, 2190);
	pace_note_read(&pace, 3000, 4000);
	assert_false(pace_is_due(&pace, 22999));
	assert_true(pace_is_due(&pace, 23000));
}

static int
make_root(void **state)
{
	return mkdtemp(root) ? 0 : -1;
}

static int
remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static int
remove_root(void **state)
{
	return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_an_idle_gpu_is_left_alone_by_all_sources_together),
		cmocka_unit_test_setup(test_a_source_with_a_long_period_is_told_when_to_look,
				       reset),
		cmocka_unit_test_setup(test_on_a_beat_the_looks_are_the_first_beats_after_a_silence,
				       reset),
		cmocka_unit_test_setup(test_work_seen_by_one_source_ends_the_rest_of_all, reset),
		cmocka_unit_test_setup(test_a_sleeping_gpu_is_read_again_as_soon_as_it_wakes,
				       reset),
		cmocka_unit_test_setup(test_a_gpu_that_falls_asleep_while_we_ask_is_not_read,
				       reset),
		cmocka_unit_test(test_a_gpu_that_cannot_sleep_never_rests),
		cmocka_unit_test_setup(test_an_nvidia_gpu_rests_for_longer_than_its_drivers_timers,
				       reset),
		cmocka_unit_test(test_a_read_is_backed_off_only_when_slow_twice),
	};

	return cmocka_run_group_tests(tests, make_root, remove_root);
}
