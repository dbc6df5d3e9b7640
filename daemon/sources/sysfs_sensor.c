#include "daemon/sources/sysfs_sensor.h"

#include <stdio.h>
#include <string.h>

#include "daemon/sources/gpu_metrics.h"

#define PAGE_BYTES 4096
#define V3D_HEADER "queue\ttimestamp\tjobs\truntime"

static int
read_number(const struct sysfs_sensor *sensor, const char *name, int64_t *number)
{
	return gpu_files_read_number(&sensor->files, sensor->directory, name, number);
}

static int
read_plain(struct sysfs_sensor *sensor)
{
	const struct sysfs_row *row = sensor->row;
	struct sysfs_reading reading = { .quantity = row->quantity,
					 .method = row->method,
					 .scale = row->scale };
	int r = read_number(sensor, sensor->name, &reading.raw);

	if (r < 0)
		return r;
	if (row->must_be_positive && reading.raw <= 0)
		return -ENODATA;
	sysfs_result_add(&sensor->result, "", reading);
	return 0;
}

static int
read_gpu_metrics(struct sysfs_sensor *sensor)
{
	uint8_t bytes[PAGE_BYTES + 1];
	ssize_t size = gpu_files_read(&sensor->files, sensor->directory, sensor->name, bytes,
				      sizeof(bytes));

	return size < 0 ? (int)size : gpu_metrics_decode(bytes, (size_t)size, &sensor->result);
}

/* Takes the next of a line's columns. */
static bool
take_count(char **line, int64_t *count)
{
	char *column = strsep(line, "\t"), *end;

	if (!column)
		return false;
	errno = 0;
	*count = strtoll(column, &end, 10);
	return !errno && end != column && !*end && *count >= 0;
}

static int
read_v3d_stats(struct sysfs_sensor *sensor)
{
	char text[PAGE_BYTES + 1], *rest = text, *line;
	ssize_t r = gpu_files_read_text(&sensor->files, sensor->directory, sensor->name, text,
					sizeof(text));

	if (r < 0)
		return (int)r;
	if (strncmp(strsep(&rest, "\n"), V3D_HEADER, strlen(V3D_HEADER)) != 0 || !rest)
		return -EBADMSG;
	while ((line = strsep(&rest, "\n")) && sensor->result.count < SYSFS_MAX_READINGS) {
		struct sysfs_reading reading = { .quantity = GPU_BUSY,
						 .method = SYSFS_RATE,
						 .scale = 100.0 / NS_PER_S };
		const char *queue = strsep(&line, "\t");
		int64_t jobs;

		if (!queue[0])
			continue;
		if (!take_count(&line, &reading.clock_ns) || !take_count(&line, &jobs) ||
		    !take_count(&line, &reading.raw))
			reading.error = -EBADMSG;
		reading.is_engine = strcmp(queue, "cpu") != 0;
		sysfs_result_add(&sensor->result, queue, reading);
	}
	return 0;
}

/* `flag` may be a negative errno. */
static void
add_throttle(struct sysfs_sensor *sensor, const char *part, int flag)
{
	sysfs_result_add(&sensor->result, part,
			 (struct sysfs_reading){ .quantity = GPU_THROTTLED,
						 .error = MIN(flag, 0),
						 .raw = flag,
						 .scale = 1 });
}

/* 0, 1 or a negative errno, like the next. */
static int
read_flag(const struct sysfs_sensor *sensor, const char *name)
{
	int64_t flag;
	int r = read_number(sensor, name, &flag);

	if (r < 0)
		return r;
	return flag == 0 || flag == 1 ? (int)flag : -ERANGE;
}

static int
read_any_reason(const struct sysfs_sensor *sensor, const char *const *reasons)
{
	int any = 0;

	for (; *reasons && any != 1; reasons++) {
		char name[64];

		snprintf(name, sizeof(name), "%s%s", sensor->row->reason_prefix, *reasons);
		any = read_flag(sensor, name) ?: any;
	}
	return any;
}

/* All the flags are bits of one register, so a clear status saves reading the rest. */
static int
read_intel_throttle(struct sysfs_sensor *sensor)
{
	static const struct {
		const char *part, *reasons[5];
	} groups[] = {
		{ "thermal", { "thermal", "prochot", "ratl", "vr_thermalert" } },
		{ "power", { "pl1", "pl2", "pl4" } },
		{ "current", { "vr_tdc" } },
	};
	int status = read_flag(sensor, sensor->name);

	if (status < 0)
		return status;
	add_throttle(sensor, "", status);
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		add_throttle(sensor, groups[i].part,
			     status ? read_any_reason(sensor, groups[i].reasons) : 0);
	return 0;
}

static int
read_cooling_state(struct sysfs_sensor *sensor)
{
	int64_t state;
	int r = read_number(sensor, sensor->name, &state);

	if (r < 0)
		return r;
	if (state < 0 || state >= UINT16_MAX)
		return -ERANGE;
	add_throttle(sensor, "", state > 0);
	add_throttle(sensor, "thermal", state > 0);
	return 0;
}

void
sysfs_sensor_begin(struct sysfs_sensor *sensor, const struct gpu_files *files)
{
	sensor->files = *files;
	sensor->state = SENSOR_READING;
}

void
sysfs_sensor_read(struct sysfs_sensor *sensor)
{
	static int (*const formats[])(struct sysfs_sensor *) = {
		[SYSFS_NUMBER] = read_plain,
		[SYSFS_GPU_METRICS] = read_gpu_metrics,
		[SYSFS_V3D_STATS] = read_v3d_stats,
		[SYSFS_INTEL_THROTTLE] = read_intel_throttle,
		[SYSFS_COOLING_STATE] = read_cooling_state,
	};
	struct sysfs_result *result = &sensor->result;

	result->count = 0;
	result->start_ns = sensor->files.now_ns();
	result->error = formats[sensor->row->format](sensor);
	result->end_ns = sensor->files.now_ns();
	if (atomic_exchange(&sensor->state, SENSOR_READ) == SENSOR_DROPPED)
		free(sensor);
}

void
sysfs_sensor_drop(struct sysfs_sensor *sensor)
{
	if (atomic_exchange(&sensor->state, SENSOR_DROPPED) != SENSOR_READING)
		free(sensor);
}
