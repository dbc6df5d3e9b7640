#include <string.h>

#include "daemon/store/archive.h"
#include "daemon/store/day_tally.h"
#include "daemon/store/eviction.h"
#include "daemon/store/state_file.h"
#include "tests/unit/unit.h"
#include "trace/perfetto_compressor.h"
#include "trace/perfetto_reader.h"

#define YEAR_2030_NS (1893456000 * NS_PER_S)
#define STARTUP_NS (10 * NS_PER_S)

/* A machine that is switched on and off. */
struct device {
	struct age_clock clock;
	char saved[AGE_CLOCK_TEXT_BYTES];
	struct machine_time now;
	int n_boots;
};

static uint64_t
restart_daemon(struct device *device)
{
	char boot_id[BOOT_ID_BYTES];

	snprintf(boot_id, sizeof(boot_id), "boot-%d", device->n_boots);
	age_clock_resume(&device->clock, device->saved, boot_id, device->now);
	return age_clock_read(&device->clock, device->now);
}

static uint64_t
boot(struct device *device, uint64_t wall_ns)
{
	device->n_boots++;
	device->now = (struct machine_time){ STARTUP_NS, wall_ns + STARTUP_NS };
	return restart_daemon(device);
}

static uint64_t
run_and_save(struct device *device, uint64_t ns)
{
	device->now.boottime_ns += ns;
	device->now.wall_ns += ns;
	age_clock_format(&device->clock, device->now, device->saved);
	return age_clock_read(&device->clock, device->now);
}

static void
a_car_that_runs_an_hour_a_day_gets_its_days(void **state)
{
	struct device car = { 0 };

	for (uint64_t day = 0; day < 5; day++) {
		assert_int_equal(boot(&car, YEAR_2030_NS + day * NS_PER_DAY),
				 day * NS_PER_DAY + STARTUP_NS);
		run_and_save(&car, NS_PER_HOUR);
	}
}

static void
without_a_wall_clock_the_age_is_the_time_switched_on(void **state)
{
	struct device device = { 0 };

	for (uint64_t i = 1; i <= 30; i++) {
		boot(&device, 0);
		assert_int_equal(run_and_save(&device, NS_PER_HOUR),
				 i * (NS_PER_HOUR + STARTUP_NS));
		assert_false(age_clock_trusts_wall(&device.clock, device.now));
	}
}

/* It starts at 1970, at the image's date, or where it stopped. */
static void
a_clock_that_is_set_after_the_boot_gives_the_time_off_once(void **state)
{
	const uint64_t starts[] = { 0, YEAR_2030_NS - 100 * NS_PER_DAY,
				    YEAR_2030_NS + NS_PER_HOUR + STARTUP_NS };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		struct device device = { 0 };

		boot(&device, YEAR_2030_NS);
		run_and_save(&device, NS_PER_HOUR);
		assert_int_equal(boot(&device, starts[i]), NS_PER_HOUR + 2 * STARTUP_NS);
		run_and_save(&device, 5 * NS_PER_MINUTE);
		device.now.wall_ns = YEAR_2030_NS + NS_PER_DAY;
		assert_int_equal(run_and_save(&device, 0), NS_PER_DAY);
		device.now.wall_ns += 50 * NS_PER_DAY;
		assert_int_equal(restart_daemon(&device), NS_PER_DAY);
		device.now.wall_ns = 0;
		assert_int_equal(restart_daemon(&device), NS_PER_DAY);
	}
}

static void
a_jump_long_after_a_quick_reboot_counts_for_nothing(void **state)
{
	struct device device = { 0 };
	uint64_t age_ns;

	boot(&device, YEAR_2030_NS);
	run_and_save(&device, NS_PER_HOUR);
	boot(&device, device.now.wall_ns + NS_PER_S);
	age_ns = run_and_save(&device, AGE_CLOCK_SETTLE_NS);
	device.now.wall_ns += NS_PER_DAY;
	assert_int_equal(run_and_save(&device, 0), age_ns);
}

static void
a_date_from_the_future_is_forgotten_after_a_day(void **state)
{
	struct device device = { 0 };
	uint64_t age_ns;

	boot(&device, YEAR_2030_NS + 9000 * NS_PER_DAY);
	run_and_save(&device, 0);
	boot(&device, YEAR_2030_NS);
	age_ns = run_and_save(&device, NS_PER_DAY);
	assert_int_equal(age_ns, NS_PER_DAY + 2 * STARTUP_NS);
	assert_int_equal(boot(&device, device.now.wall_ns + NS_PER_DAY),
			 age_ns + NS_PER_DAY + STARTUP_NS);
}

static void
bytes_count_for_a_whole_day_and_no_longer(void **state)
{
	struct day_tally tally = { 0 }, loaded;
	char text[DAY_TALLY_TEXT_BYTES];

	day_tally_add(&tally, NS_PER_HOUR - 1, 100);
	day_tally_add(&tally, 5 * NS_PER_HOUR, 20);
	day_tally_format(&tally, text);
	day_tally_parse(&loaded, text, 5 * NS_PER_HOUR);
	assert_int_equal(day_tally_total(&loaded, NS_PER_DAY + NS_PER_HOUR - 1), 120);
	assert_int_equal(day_tally_total(&loaded, NS_PER_DAY + NS_PER_HOUR), 20);
	assert_int_equal(day_tally_total(&tally, 400 * NS_PER_DAY), 0);
	day_tally_parse(&loaded, text, NS_PER_HOUR);
	assert_int_equal(day_tally_total(&loaded, NS_PER_HOUR), 0);
}

static void
periodic_snapshots_leave_half_the_day_to_incidents(void **state)
{
	struct archive *archive;
	struct memory *memory;
	struct problem why;

	assert_int_equal(memory_open(NULL, &memory), 0);
	assert_int_equal(archive_new("/unused", memory, &archive), 0);
	archive_set_budgets(archive, (struct storage_config){ .daily_write_bytes = 10 * MIB });
	memory_count_written(memory, 4 * MIB);
	assert_int_equal(archive_check_day(archive, INCIDENT_PERIODIC, MIB, &why), 0);
	assert_int_equal(archive_check_day(archive, INCIDENT_PERIODIC, MIB + 1, &why), -EDQUOT);
	assert_int_equal(archive_check_day(archive, INCIDENT_TRIGGERED, 6 * MIB, &why), 0);
	assert_int_equal(archive_check_day(archive, INCIDENT_RECOVERED, 7 * MIB, &why), -EDQUOT);
	assert_int_equal(archive_check_day(archive, INCIDENT_MANUAL, GIB, &why), 0);
	archive_free(archive);
	memory_free(memory);
}

static void
a_flood_of_changes_is_ten_writes_and_the_last_is_not_lost(void **state)
{
	char directory[] = "/tmp/judder-test-XXXXXX", path[64], text[32];
	struct memory *memory;
	int n_writes = 0;
	char *loaded;

	assert_non_null(mkdtemp(directory));
	snprintf(path, sizeof(path), "%s/" STATE_FILE_NAME, directory);
	assert_int_equal(memory_open(directory, &memory), 0);
	for (int i = 0; i <= 1000; i++) {
		snprintf(text, sizeof(text), "two\nlines %d", i);
		assert_true(memory_set(memory, "counts", text));
		assert_false(memory_set(memory, "counts", text));
		memory_flush_if_due(memory);
		n_writes += unlink(path) == 0;
	}
	assert_int_equal(n_writes, 10);
	memory_flush(memory);
	memory_free(memory);

	assert_int_equal(memory_open(directory, &memory), 0);
	loaded = memory_get(memory, "counts");
	assert_string_equal(loaded, text);
	free(loaded);
	memory_free(memory);

	/* Cut anywhere, it gives whole texts or none. */
	for (off_t size = 60; size >= 0; size--) {
		assert_int_equal(truncate(path, size), 0);
		assert_int_equal(memory_open(directory, &memory), 0);
		loaded = memory_get(memory, "counts");
		assert_true(loaded ? strcmp(loaded, text) == 0 : size < 40);
		free(loaded);
		memory_free(memory);
	}
	assert_int_equal(unlink(path) | rmdir(directory), 0);
}

static void
the_first_and_the_worst_go_last(void **state)
{
	static const struct incident incidents[] = {
		{ .kind = INCIDENT_TRIGGERED, .trigger = "stutter", .app = "map", .severity = 2 },
		{ .kind = INCIDENT_MANUAL, .note = "froze" },
		{ .kind = INCIDENT_TRIGGERED, .trigger = "stutter", .app = "map", .severity = 3 },
		{ .kind = INCIDENT_TRIGGERED, .trigger = "stutter", .app = "radio", .severity = 1 },
		{ .kind = INCIDENT_TRIGGERED, .trigger = "stutter", .app = "map", .severity = 9 },
		{ .kind = INCIDENT_MANUAL },
		{ .kind = INCIDENT_TRIGGERED, .trigger = "stutter", .app = "map", .severity = 9 },
		{ .kind = INCIDENT_RECOVERED },
		{ .kind = INCIDENT_PERIODIC },
		{ .kind = INCIDENT_TRIGGERED, .trigger = "hot", .severity = 1 },
		{ .kind = INCIDENT_RECOVERED },
	};
	static const uint64_t order[] = { 8, 2, 5, 6, 10, 1, 3, 0, 4, 7, 9 };
	struct catalog_entry entries[ARRAY_SIZE(incidents)];
	struct catalog catalog = { .entries = { entries, ARRAY_SIZE(entries), 0 } };

	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		entries[i] = (struct catalog_entry){
			.label = { .serial = i, .wall_ns = 100 - i, .incident = incidents[i] },
			.bytes = 1 + i * KIB
		};
	eviction_sort(&catalog);
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		assert_int_equal(entries[i].label.serial, order[i]);
	assert_int_equal(eviction_reach(&entries[0]), RANK_ORDINARY);
	assert_int_equal(eviction_reach(&entries[1]), RANK_NOTABLE);
	assert_int_equal(eviction_reach(&entries[2]), RANK_PRIME);
}

static void
a_user_who_makes_up_apps_gives_up_their_own_first(void **state)
{
	static const struct {
		uint64_t uid;
		struct incident incident;
	} saved[] = {
		{ 1, { .app = "radio", .severity = 1 } }, { 1, { .app = "map", .severity = 1 } },
		{ 1, { .app = "map", .severity = 2 } },   { 2, { .app = "a", .severity = 1 } },
		{ 2, { .app = "b", .severity = 1 } },     { 2, { .app = "c", .severity = 1 } },
		{ 2, { .app = "d", .severity = 1 } },     { 2, { .app = "map", .severity = 9 } },
	};
	static const uint64_t order[] = { 3, 4, 1, 5, 2, 6, 0, 7 };
	struct catalog_entry entries[ARRAY_SIZE(saved)];
	struct catalog catalog = { .entries = { entries, ARRAY_SIZE(entries), 0 } };

	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		entries[i] = (struct catalog_entry){ .label = { .serial = i,
								.uid = saved[i].uid,
								.incident = saved[i].incident },
						     .bytes = saved[i].uid == 1 ? 100 * KIB : 1 };
		entries[i].label.incident.kind = INCIDENT_TRIGGERED;
	}
	eviction_sort(&catalog);
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		assert_int_equal(entries[i].label.serial, order[i]);
}

static void
a_label_comes_back_whole_or_not_at_all(void **state)
{
	struct label label = { .serial = 7,
			       .incident = { .kind = INCIDENT_RECOVERED, .severity = 2.5 } };
	uint8_t bytes[LABEL_MAX_BYTES], again[LABEL_MAX_BYTES];
	struct label decoded;
	size_t size;

	memset(label.file_name, 'f', sizeof(label.file_name) - 1);
	memset(label.incident.note, 'n', sizeof(label.incident.note) - 1);
	size = label_encode(&label, bytes);
	assert_true(label_decode(bytes, size, &decoded));
	assert_string_equal(decoded.incident.note, label.incident.note);
	assert_int_equal(label_encode(&decoded, again), size);
	assert_memory_equal(bytes, again, size);
	for (size_t i = 0; i < size; i++) {
		assert_false(label_decode(bytes, i, &decoded));
		bytes[i] ^= 0xff;
		if (label_decode(bytes, size, &decoded))
			assert_true(strlen(decoded.incident.note) < INCIDENT_TEXT_BYTES);
		bytes[i] ^= 0xff;
	}
}

static int
count_bytes(void *total, const void *data, size_t size)
{
	*(size_t *)total += size;
	return 0;
}

static void
what_compresses_too_well_is_still_no_bomb_to_the_reader(void **state)
{
	static const uint8_t same[64 * 1024];
	struct compressor *compressor;
	size_t total = 0;

	assert_int_equal(compressor_new((struct trace_output){ count_bytes, &total }, &compressor),
			 0);
	for (int i = 0; i < 16; i++)
		assert_int_equal(compressor_write(compressor, same, sizeof(same)), 0);
	assert_int_equal(compressor_flush(compressor), 0);
	assert_in_range(16 * sizeof(same) / total, 4, PERFETTO_MAX_EXPANSION - 1);
	compressor_free(compressor);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_car_that_runs_an_hour_a_day_gets_its_days),
		cmocka_unit_test(without_a_wall_clock_the_age_is_the_time_switched_on),
		cmocka_unit_test(a_clock_that_is_set_after_the_boot_gives_the_time_off_once),
		cmocka_unit_test(a_jump_long_after_a_quick_reboot_counts_for_nothing),
		cmocka_unit_test(a_date_from_the_future_is_forgotten_after_a_day),
		cmocka_unit_test(bytes_count_for_a_whole_day_and_no_longer),
		cmocka_unit_test(periodic_snapshots_leave_half_the_day_to_incidents),
		cmocka_unit_test(a_flood_of_changes_is_ten_writes_and_the_last_is_not_lost),
		cmocka_unit_test(the_first_and_the_worst_go_last),
		cmocka_unit_test(a_user_who_makes_up_apps_gives_up_their_own_first),
		cmocka_unit_test(a_label_comes_back_whole_or_not_at_all),
		cmocka_unit_test(what_compresses_too_well_is_still_no_bomb_to_the_reader),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
