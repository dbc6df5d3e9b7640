/*
 * amdgpu's gpu_metrics table. An input is also a series of contents for each other file in sysfs
 * that a driver has, and is followed until it becomes samples.
 */
#include "daemon/sources/gpu_metrics.h"

#include <math.h>
#include <string.h>

#include "daemon/sources/sysfs_counter.h"
#include "tests/fuzz/rig.h"

#define MAX_READS 6

static uint64_t now_ns;

static uint64_t
read_clock(void)
{
	return now_ns += 1000;
}

static ssize_t
fetch_next_file(void *rest, const char *path, void *bytes, size_t size)
{
	struct bytes file;

	if (!take_next_file(rest, &file))
		return -ENOENT;
	memcpy(bytes, file.data, MIN(size, file.size));
	return (ssize_t)MIN(size, file.size);
}

static void
check_reading(struct sysfs_counter *counter, const struct sysfs_reading *reading,
	      const struct sysfs_result *result)
{
	struct gpu_sample sample = { 0 };

	counter->quantity = reading->quantity;
	if (reading->error || sysfs_counter_take(counter, reading, result, &sample) <= 0)
		return;
	REQUIRE(isfinite(sample.value));
	REQUIRE(reading->quantity != GPU_BUSY || (sample.value >= 0 && sample.value <= 100));
	REQUIRE(sample.kind != SOURCE_INTERVAL || sample.since_ns < sample.at_ns);
}

static void
follow(const struct sysfs_row *row, struct bytes rest)
{
	struct gpu_files files = {
		.root = "", .now_ns = read_clock, .fetch = fetch_next_file, .context = &rest
	};
	struct sysfs_counter counters[SYSFS_MAX_READINGS] = { 0 };
	struct sysfs_sensor sensor = { .row = row };
	const struct sysfs_result *result = &sensor.result;

	now_ns = 0;
	for (int n = 0; n < MAX_READS && rest.data; n++) {
		now_ns += 100 * NS_PER_MS << n;
		sysfs_sensor_begin(&sensor, &files);
		sysfs_sensor_read(&sensor);
		REQUIRE(result->error <= 0 && result->count <= SYSFS_MAX_READINGS);
		for (size_t i = 0; !result->error && i < result->count; i++)
			check_reading(&counters[i], &result->readings[i], result);
	}
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const drivers[] = { "amdgpu",   "i915", "xe",      "msm",
					       "panfrost", "v3d",  "nouveau", "intel_vpu" };
	struct sysfs_result result = { 0 };
	int r = gpu_metrics_decode(data, size, &result);

	REQUIRE(r == 0 || r == -EBADMSG || (r == -EPROTONOSUPPORT && result.version[0]));
	REQUIRE((r == 0) == (result.count > 0));
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		if (is_turn_of(i, ARRAY_SIZE(drivers), size))
			for (const struct sysfs_row *row = sysfs_rows_of_driver(drivers[i]);
			     row->pattern; row++)
				follow(row, (struct bytes){ data, size });
	return 0;
}
