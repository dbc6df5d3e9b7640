#include "daemon/sources/sysfs_probe.h"

#include <string.h>

#include "base/cleanup.h"
#include "daemon/sources/sysfs_gpu.h"

static void
read_gpu(struct sysfs_gpu *gpu, const struct gpu_files *files)
{
	sysfs_gpu_search(gpu, files);
	if (gpu->sensors.count == 0)
		return;
	gpu->turn = gpu_is_asleep(files, gpu->device.directory) ? GPU_ASLEEP : GPU_READABLE;
	ARRAY_FOR_EACH (sensor, &gpu->sensors) {
		if (gpu->turn == GPU_ASLEEP && (*sensor)->row->effect != SYSFS_HARMLESS) {
			sysfs_gpu_end_counters(gpu, *sensor, files->now_ns());
		} else if (!sysfs_gpu_can_spare(gpu, *sensor)) {
			sysfs_sensor_begin(*sensor, files);
			sysfs_sensor_read(*sensor);
			sysfs_gpu_take(gpu, *sensor);
		}
	}
}

static int
probe_open(const struct gpu_files *files, struct gpu_output output, void **state)
{
	struct sysfs_gpus *gpus = malloc(sizeof(*gpus));

	if (!gpus)
		return -ENOMEM;
	*gpus = (struct sysfs_gpus){ .files = files, .output = output };
	*state = gpus;
	return 0;
}

/* Each round searches anew, so that each round of a capture is whole. */
static void
probe_read(void *state)
{
	struct sysfs_gpus *gpus = state;

	sysfs_gpus_update(gpus);
	ARRAY_FOR_EACH (gpu, &gpus->list)
		read_gpu(gpu, gpus->files);
}

static void
probe_close(void *state)
{
	sysfs_gpus_clear(state);
	free(state);
}

const struct gpu_probe sysfs_probe = { .open = probe_open,
				       .read = probe_read,
				       .close = probe_close };

static void
report(struct examination *examination, const struct sysfs_gpu *gpu, enum finding_state state,
       const char *detail, const char *fix)
{
	examination->found(examination, &(struct finding){ .state = state,
							   .subject = gpu ? gpu->device.label : "",
							   .detail = detail,
							   .fix = fix });
}

static void
report_counters(struct examination *examination, const struct sysfs_gpu *gpu)
{
	char detail[1024] = "";
	FILE *text = fmemopen(detail, sizeof(detail) - 1, "w");
	const char *separator = "";

	if (!text)
		return;
	ARRAY_FOR_EACH (counter, &gpu->counters) {
		if (!counter->giver)
			continue;
		fprintf(text, "%s%s%s%s", separator, counter->part, counter->part[0] ? " " : "",
			gpu_quantity_name(counter->quantity));
		separator = ", ";
	}
	ARRAY_FOR_EACH (sensor, &gpu->sensors) {
		if (gpu->turn == GPU_ASLEEP && (*sensor)->row->effect != SYSFS_HARMLESS) {
			fprintf(text,
				"%sit is asleep, so sensors that need it awake were not tried",
				separator[0] ? "; " : "");
			break;
		}
	}
	fclose(text);
	if (detail[0])
		report(examination, gpu, FINDING_WORKS, detail, NULL);
}

static const char *
likely_cause(int error)
{
	if (error == -EPERM || error == -EBUSY)
		return " (drivers say so during a reset or a suspend: try again)";
	return error == -EPROTONOSUPPORT ? " (hwmon stands in, but has no throttle reasons)" : "";
}

static void
report_fault(struct examination *examination, const struct sysfs_gpu *gpu,
	     const struct sysfs_sensor *sensor)
{
	char path[sizeof(sensor->directory) + sizeof(sensor->name)], detail[640], fix[400];

	snprintf(path, sizeof(path), "%s/%s", sensor->directory, sensor->name);
	snprintf(detail, sizeof(detail), "cannot use %s: %s%s", path, sensor->fault,
		 likely_cause(sensor->error));
	snprintf(fix, sizeof(fix), "chmod a+r %s", path);
	if (sensor->error == -EACCES)
		report(examination, gpu, FINDING_FIXABLE, detail, fix);
	else
		report(examination, gpu, FINDING_ABSENT, detail, NULL);
}

static void
examine_gpu(struct examination *examination, const struct sysfs_gpu *gpu)
{
	char detail[400];

	report_counters(examination, gpu);
	ARRAY_FOR_EACH (sensor, &gpu->sensors) {
		if ((*sensor)->error)
			report_fault(examination, gpu, *sensor);
	}
	if (gpu->sensors.count == 0) {
		report(examination, gpu, FINDING_ABSENT, "its driver has no counters in sysfs",
		       NULL);
		return;
	}
	for (const struct sysfs_row *row = gpu->rows; row->pattern; row++) {
		if (!sysfs_gpu_lacks(gpu, row))
			continue;
		snprintf(detail, sizeof(detail), "there is no %s/%s", gpu->device.directory,
			 row->pattern);
		report(examination, gpu, FINDING_ABSENT, detail, NULL);
	}
}

static void
ignore_sample(void *context, const struct gpu_sample *sample)
{
}

void
sysfs_examine(struct examination *examination)
{
	CLEANUP(sysfs_gpus_clear)
	struct sysfs_gpus gpus = { .files = examination->files,
				   .output.sample = ignore_sample,
				   .is_quiet = true };

	probe_read(&gpus);
	if (gpus.list.count == 0)
		report(examination, NULL, FINDING_ABSENT, "this machine has no GPU", NULL);
	ARRAY_FOR_EACH (gpu, &gpus.list)
		examine_gpu(examination, gpu);
}
