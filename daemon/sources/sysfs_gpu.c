/* Gives each reading to its counter, and says what is wrong with those that are no use. */
#include "daemon/sources/sysfs_gpu.h"

#include <stdio.h>
#include <string.h>

#include "base/log.h"

/* Less than this is the firmware's noise or, for time out of an idle state, our own reads. */
#define WORK_FROM_PERCENT 2
#define WAKEFULNESS_FROM_PERCENT 10
/* A clock that rises by this factor hints at work. */
#define CLOCK_RISE 1.25

static struct sysfs_counter *
find_counter(const struct sysfs_gpu *gpu, const char *part, enum gpu_quantity quantity)
{
	ARRAY_FOR_EACH (counter, &gpu->counters) {
		if (counter->quantity == quantity && strcmp(counter->part, part) == 0)
			return counter;
	}
	return NULL;
}

static struct sysfs_counter *
counter_for(struct sysfs_gpu *gpu, const struct sysfs_sensor *sensor,
	    const struct sysfs_reading *reading)
{
	struct sysfs_counter fresh = { .quantity = reading->quantity }, *counter;

	stpcpy(stpcpy(stpcpy(fresh.part, sensor->part),
		      sensor->part[0] && reading->part[0] ? " " : ""),
	       reading->part);
	counter = find_counter(gpu, fresh.part, fresh.quantity);
	if (counter)
		return counter;
	if (gpu->counters.count == SYSFS_MAX_COUNTERS || ARRAY_APPEND(&gpu->counters, fresh) < 0)
		return NULL;
	return &gpu->counters.items[gpu->counters.count - 1];
}

static bool
has_better_giver(const struct sysfs_counter *counter, const struct sysfs_sensor *sensor)
{
	return counter && counter->giver && counter->giver->row < sensor->row;
}

bool
sysfs_gpu_can_spare(const struct sysfs_gpu *gpu, const struct sysfs_sensor *sensor)
{
	return sensor->row->format == SYSFS_NUMBER &&
	       has_better_giver(find_counter(gpu, sensor->part, sensor->row->quantity), sensor);
}

static void
emit(const struct sysfs_gpu *gpu, const char *part, enum gpu_quantity quantity,
     struct gpu_sample *sample)
{
	sample->device = gpu->device.label;
	sample->part = part;
	sample->quantity = quantity;
	gpu->output.sample(gpu->output.context, sample);
}

static void
end_counter(const struct sysfs_gpu *gpu, struct sysfs_counter *counter, uint64_t now_ns)
{
	struct gpu_sample gap = { 0 };

	if (sysfs_counter_end(counter, now_ns, &gap))
		emit(gpu, counter->part, counter->quantity, &gap);
}

void
sysfs_gpu_end_counters(struct sysfs_gpu *gpu, const struct sysfs_sensor *sensor, uint64_t now_ns)
{
	ARRAY_FOR_EACH (counter, &gpu->counters) {
		if (counter->giver == sensor)
			end_counter(gpu, counter, now_ns);
	}
}

void
sysfs_gpu_complain(const struct sysfs_gpu *gpu, const struct sysfs_sensor *sensor,
		   const char *fault)
{
	char path[sizeof(sensor->directory) + sizeof(sensor->name)];

	snprintf(path, sizeof(path), "%s/%s", sensor->directory, sensor->name);
	if (!gpu->is_quiet)
		log_warning_once(path, "%s: cannot use %s: %s", gpu->device.label, path, fault);
}

static const char *
explain(int error)
{
	if (error == -ERANGE)
		return "the value is impossible";
	return error == -ENODATA ? "the device has no value for it" : gpu_files_explain(error);
}

/* `counter` is NULL if the whole file is at fault. */
static void
note_fault(struct sysfs_gpu *gpu, struct sysfs_sensor *sensor, const struct sysfs_counter *counter,
	   int error)
{
	char *fault = sensor->fault;
	size_t size = sizeof(sensor->fault);

	if (error == -EPROTONOSUPPORT)
		snprintf(fault, size, "its version, %s, is unknown", sensor->result.version);
	else if (counter && sensor->row->format != SYSFS_NUMBER)
		snprintf(fault, size, "%.31s%s%s: %s", counter->part, counter->part[0] ? " " : "",
			 gpu_quantity_name(counter->quantity), explain(error));
	else
		text_copy(fault, size, explain(error));
	sensor->error = error;
	sysfs_gpu_complain(gpu, sensor, fault);
}

static bool
has_busy_counter(const struct sysfs_gpu *gpu)
{
	ARRAY_FOR_EACH (sensor, &gpu->sensors) {
		if ((*sensor)->shows_work)
			return true;
	}
	return false;
}

static void
watch_clock(struct sysfs_gpu *gpu, double before, const struct gpu_sample *sample)
{
	if (sample->value <= before * CLOCK_RISE)
		return;
	gpu->stirred_ns = sample->at_ns;
	if (!has_busy_counter(gpu))
		gpu_note_busy(&gpu->device, sample->at_ns);
}

static void
watch_busy(struct sysfs_gpu *gpu, const struct sysfs_reading *reading,
	   const struct gpu_sample *sample)
{
	bool is_wakefulness = reading->method == SYSFS_IDLE_RATE;

	if (sample->value >= (is_wakefulness ? WAKEFULNESS_FROM_PERCENT : WORK_FROM_PERCENT))
		gpu_note_busy(&gpu->device, sample->at_ns);
}

/* Memory is busy also with a display's scanout. */
static bool
is_work(const struct sysfs_counter *counter)
{
	return counter->quantity == GPU_BUSY && strcmp(counter->part, "memory") != 0;
}

/* Returns 1 if that gave a sample, 0 if not, or a negative errno. */
static int
take_reading(struct sysfs_gpu *gpu, struct sysfs_sensor *sensor,
	     const struct sysfs_reading *reading, struct gpu_sample *sample)
{
	struct sysfs_counter *counter = counter_for(gpu, sensor, reading), next;
	int r = reading->error;

	if (!counter || has_better_giver(counter, sensor))
		return 0;
	next = *counter;
	next.has_base &= counter->giver == sensor;
	if (r == 0)
		r = sysfs_counter_take(&next, reading, &sensor->result, sample);
	if (r < 0) {
		if (counter->giver == sensor || !reading->is_optional || r != -ENODATA)
			note_fault(gpu, sensor, counter, r);
		if (counter->giver == sensor)
			end_counter(gpu, counter, sensor->result.end_ns);
		return r;
	}

	sensor->shows_work |= is_work(counter);
	if (r > 0 && is_work(counter))
		watch_busy(gpu, reading, sample);
	if (r > 0 && counter->quantity == GPU_CLOCK && counter->holds_level)
		watch_clock(gpu, counter->level, sample);
	*counter = next;
	counter->giver = sensor;
	if (r > 0)
		emit(gpu, counter->part, counter->quantity, sample);
	return r;
}

static void
take_readings(struct sysfs_gpu *gpu, struct sysfs_sensor *sensor)
{
	const struct sysfs_result *result = &sensor->result;
	struct gpu_sample busiest = { .value = -1 };
	bool knows_all_engines = true;

	for (size_t i = 0; i < result->count; i++) {
		struct gpu_sample sample = { 0 };
		int r = take_reading(gpu, sensor, &result->readings[i], &sample);

		if (!result->readings[i].is_engine)
			continue;
		knows_all_engines &= r > 0;
		if (sample.value > busiest.value)
			busiest = sample;
	}
	if (knows_all_engines && busiest.value >= 0)
		emit(gpu, sensor->part, GPU_BUSY, &busiest);
}

void
sysfs_gpu_take(struct sysfs_gpu *gpu, struct sysfs_sensor *sensor)
{
	const struct sysfs_result *result = &sensor->result;

	gpu->has_lost_file |= result->error == -ENOENT && sensor->error != -ENOENT;
	sensor->state = SENSOR_UNUSED;
	sensor->error = 0;
	sensor->fault[0] = '\0';
	if (sysfs_gpu_can_spare(gpu, sensor))
		return;
	if (result->error == 0) {
		take_readings(gpu, sensor);
		return;
	}
	note_fault(gpu, sensor, NULL, result->error);
	sysfs_gpu_end_counters(gpu, sensor, result->end_ns);
}
