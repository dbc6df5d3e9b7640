/* Finds GPUs and their sensors. */
#include <fnmatch.h>
#include <string.h>

#include "base/cleanup.h"
#include "daemon/sources/sysfs_gpu.h"

struct match {
	const struct sysfs_row *row;
	const char *directory, *name;
	char label[SYSFS_PART_SIZE * 2];
};

/* Without a label, hwmon's temp2_input goes by "temp2". */
static void
read_label(struct match *match, const struct gpu_files *files)
{
	int stem = (int)strcspn(match->name, "_");
	char name[64];

	snprintf(name, sizeof(name), "%.*s_label", stem, match->name);
	if (gpu_files_read_text(files, match->directory, match->row->label_file ?: name,
				match->label, sizeof(match->label)) <= 0)
		snprintf(match->label, sizeof(match->label), "%.*s", stem, match->name);
}

static bool
fits_row(struct match *match, const struct gpu_files *files)
{
	CLEANUP(gpu_paths_clear) struct gpu_paths rivals = { 0 };
	const struct sysfs_row *row = match->row;

	if (row->label || row->takes_all)
		read_label(match, files);
	if (row->label && fnmatch(row->label, match->label, FNM_EXTMATCH | FNM_CASEFOLD) != 0)
		return false;
	if (row->unless)
		gpu_files_find(files, match->directory, row->unless, &rivals);
	return rivals.found.count == 0;
}

/* Of Intel's GTs, which are numbered across tiles; 0 for any other path. */
static unsigned long
gt_number(const char *directory)
{
	unsigned long number = 0;

	for (const char *at = directory; !number && (at = strstr(at, "/gt")); at++)
		number = strtoul(at + strlen("/gt"), NULL, 10);
	return number;
}

static struct sysfs_sensor *
find_or_add_sensor(struct sysfs_gpu *gpu, const struct sysfs_row *row, const char *part)
{
	size_t place = 0;
	struct sysfs_sensor *sensor;

	for (; place < gpu->sensors.count && gpu->sensors.items[place]->row <= row; place++) {
		sensor = gpu->sensors.items[place];
		if (sensor->row == row && strcmp(sensor->part, part) == 0)
			return sensor;
	}
	if (gpu->sensors.count == SYSFS_MAX_SENSORS ||
	    ARRAY_RESERVE(&gpu->sensors, gpu->sensors.count + 1) < 0)
		return NULL;
	sensor = calloc(1, sizeof(*sensor));
	if (!sensor)
		return NULL;
	sensor->row = row;
	sensor->is_hurried = true;
	text_copy(sensor->part, sizeof(sensor->part), part);
	for (size_t i = gpu->sensors.count++; i > place; i--)
		gpu->sensors.items[i] = gpu->sensors.items[i - 1];
	return gpu->sensors.items[place] = sensor;
}

static void
adopt(struct sysfs_gpu *gpu, const struct match *match, const char *part)
{
	struct sysfs_sensor *sensor = find_or_add_sensor(gpu, match->row, part);

	if (!sensor || sensor->state != SENSOR_UNUSED)
		return;
	/* A sensor whose file has gone must not pass to the next channel that its row matches. */
	if (sensor->name[0] && strcmp(sensor->name, match->name) != 0)
		return;
	text_copy(sensor->directory, sizeof(sensor->directory), match->directory);
	text_copy(sensor->name, sizeof(sensor->name), match->name);
}

static void
search_row(struct sysfs_gpu *gpu, const struct gpu_files *files, const struct sysfs_row *row)
{
	CLEANUP(gpu_paths_clear) struct gpu_paths paths = { 0 };
	bool is_outside = row->pattern[0] == '/', has_main = false;

	gpu_files_find(files, is_outside ? "/sys" : gpu->device.directory,
		       row->pattern + is_outside, &paths);
	ARRAY_FOR_EACH (path, &paths.found) {
		char *slash = strrchr(*path, '/'), part[SYSFS_PART_SIZE];
		struct match match = { .row = row, .directory = *path, .name = slash + 1 };
		unsigned long gt;

		*slash = '\0';
		if (!fits_row(&match, files))
			continue;
		gt = gt_number(match.directory);
		if (gt > 0)
			snprintf(part, sizeof(part), "gt%lu", gt);
		else if (has_main && !row->takes_all)
			continue;
		else
			text_copy(part, sizeof(part), has_main ? match.label : row->part);
		has_main |= gt == 0;
		adopt(gpu, &match, part);
	}
}

void
sysfs_gpu_search(struct sysfs_gpu *gpu, const struct gpu_files *files)
{
	gpu->has_lost_file = false;
	for (const struct sysfs_row *row = gpu->rows; row->pattern; row++)
		search_row(gpu, files, row);
}

bool
sysfs_gpu_lacks(const struct sysfs_gpu *gpu, const struct sysfs_row *row)
{
	ARRAY_FOR_EACH (sensor, &gpu->sensors) {
		if ((*sensor)->row == row)
			return false;
	}
	return row->is_usual;
}

static void
clear_gpu(struct sysfs_gpu *gpu)
{
	ARRAY_FOR_EACH (sensor, &gpu->sensors)
		sysfs_sensor_drop(*sensor);
	free(gpu->sensors.items);
	free(gpu->counters.items);
}

static bool
is_same_gpu(const struct sysfs_gpu *gpu, const struct gpu_device *device)
{
	return strcmp(gpu->device.directory, device->directory) == 0 &&
	       strcmp(gpu->device.label, device->label) == 0;
}

static void
drop_unplugged(struct sysfs_gpus *gpus)
{
	size_t n_kept = 0;

	ARRAY_FOR_EACH (gpu, &gpus->list) {
		bool is_present = false;

		ARRAY_FOR_EACH (device, &gpus->devices.list)
			is_present |= is_same_gpu(gpu, device);
		if (is_present) {
			gpus->list.items[n_kept++] = *gpu;
			continue;
		}
		ARRAY_FOR_EACH (sensor, &gpu->sensors)
			sysfs_gpu_end_counters(gpu, *sensor, gpus->files->now_ns());
		clear_gpu(gpu);
	}
	gpus->list.count = n_kept;
}

static int
add_if_new(struct sysfs_gpus *gpus, const struct gpu_device *device)
{
	ARRAY_FOR_EACH (gpu, &gpus->list) {
		if (is_same_gpu(gpu, device))
			return 0;
	}
	return ARRAY_APPEND(&gpus->list,
			    (struct sysfs_gpu){ .device = *device,
						.rows = sysfs_rows_of_driver(device->driver),
						.output = gpus->output,
						.is_quiet = gpus->is_quiet });
}

void
sysfs_gpus_update(struct sysfs_gpus *gpus)
{
	/* What fails for lack of memory is tried again at the next update. */
	gpu_devices_update(&gpus->devices, gpus->files);
	drop_unplugged(gpus);
	ARRAY_FOR_EACH (device, &gpus->devices.list) {
		if (add_if_new(gpus, device) < 0)
			break;
	}
}

void
sysfs_gpus_clear(struct sysfs_gpus *gpus)
{
	ARRAY_FOR_EACH (gpu, &gpus->list)
		clear_gpu(gpu);
	free(gpus->list.items);
	gpu_devices_clear(&gpus->devices);
}
