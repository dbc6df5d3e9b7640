#include "daemon/sources/sysfs_schedule.h"

#include <stdio.h>

#include "base/log.h"
#include "daemon/sources/polled_source.h"

/* For all of a sleeping GPU, and for what costs an idle one power. */
#define DOZING_PERIOD_NS NS_PER_S
#define IDLE_AFTER_NS NS_PER_S
/* A resting GPU is looked at only briefly, and an interval takes two readings. */
#define LOOK_PERIOD_NS (100 * NS_PER_MS)
#define LOOK_NS (250 * NS_PER_MS)
#define SLOW_READ_NS (2 * NS_PER_MS)
#define HUNG_AFTER_NS NS_PER_S

/* How often a GPU's sensors are wanted at the moment. */
struct demand {
	uint64_t period_ns;
	bool is_idle;
};

/* A multiple of the period, so that the sensors share their ticks. */
static uint64_t
at_least(uint64_t period_ns, uint64_t least_ns)
{
	return MAX(period_ns, (least_ns + period_ns - 1) / period_ns * period_ns);
}

static uint64_t
least_period_ns(const struct sysfs_sensor *sensor)
{
	return sensor->row->min_period_ms * NS_PER_MS;
}

static uint64_t
paced_period_ns(const struct sysfs_sensor *sensor)
{
	return MIN(PACE_REST_FACTOR * sensor->pace.cost_ns, PACE_MAX_REST_NS);
}

bool
sysfs_sensor_is_backed_off(const struct sysfs_sensor *sensor, uint64_t period_ns)
{
	return paced_period_ns(sensor) > at_least(period_ns, least_period_ns(sensor));
}

void
sysfs_gpu_hurry(struct sysfs_gpu *gpu)
{
	ARRAY_FOR_EACH (sensor, &gpu->sensors)
		(*sensor)->is_hurried = true;
}

static uint64_t
due_ns(const struct sysfs_sensor *sensor, struct demand demand)
{
	uint64_t least_ns = least_period_ns(sensor), period_ns, tick_ns;

	period_ns = at_least(demand.period_ns, demand.is_idle && sensor->row->costs_power
						       ? MAX(least_ns, DOZING_PERIOD_NS)
						       : least_ns);
	/* A read that fell between ticks is not followed by another at once. */
	tick_ns = source_next_tick(sensor->begun_ns + least_ns / 2, period_ns);
	if (sensor->is_hurried)
		tick_ns = MIN(tick_ns, sensor->begun_ns + least_ns);
	if (pace_is_due(&sensor->pace, tick_ns))
		return tick_ns;
	return source_next_tick(sensor->pace.due_ns, MIN(demand.period_ns, NS_PER_S));
}

static bool
is_allowed(const struct sysfs_gpu *gpu, const struct sysfs_sensor *sensor)
{
	enum sysfs_effect effect = sensor->row->effect;

	return gpu->turn == GPU_READABLE || effect == SYSFS_HARMLESS ||
	       (gpu->turn == GPU_RESTING && effect == SYSFS_NEEDS_POWER);
}

/* How far apart our news of its work may come. */
static uint64_t
work_period_ns(const struct sysfs_gpu *gpu, uint64_t period_ns)
{
	ARRAY_FOR_EACH (sensor, &gpu->sensors) {
		if ((*sensor)->shows_work && !sysfs_gpu_can_spare(gpu, *sensor))
			period_ns = MAX(period_ns,
					MAX(least_period_ns(*sensor), paced_period_ns(*sensor)));
	}
	return period_ns;
}

static bool
has_waking_sensor(const struct sysfs_gpu *gpu)
{
	ARRAY_FOR_EACH (sensor, &gpu->sensors) {
		if ((*sensor)->row->effect == SYSFS_WAKES)
			return true;
	}
	return false;
}

/* Returns when to ask again at the latest. */
static uint64_t
take_turn(struct sysfs_gpu *gpu, const struct gpu_files *files, uint64_t period_ns, uint64_t now_ns)
{
	uint64_t next_look_ns = UINT64_MAX;
	enum gpu_turn turn;

	if (has_waking_sensor(gpu))
		turn = gpu_take_turn(files, &gpu->device, work_period_ns(gpu, period_ns),
				     &next_look_ns);
	else
		turn = gpu_is_asleep(files, gpu->device.directory) ? GPU_ASLEEP : GPU_READABLE;

	if (turn == GPU_READABLE && gpu->turn == GPU_RESTING)
		gpu->look_ns = now_ns;
	if (turn == GPU_READABLE && (gpu->turn != GPU_READABLE || !gpu->stirred_ns))
		gpu->stirred_ns = now_ns;
	if (turn != GPU_ASLEEP)
		gpu->awake_ns = now_ns;
	gpu->turn = turn;
	return next_look_ns;
}

static struct demand
find_demand(const struct sysfs_gpu *gpu, uint64_t period_ns, uint64_t now_ns)
{
	uint64_t busy_ns = gpu_last_busy_ns(&gpu->device);
	struct demand demand = { .period_ns = period_ns,
				 .is_idle = now_ns > MAX(busy_ns, gpu->stirred_ns) +
							     MAX(IDLE_AFTER_NS, 2 * period_ns) };

	/* Some GPUs sleep between frames, and msm's card sleeps with the display. */
	if (now_ns > MAX(busy_ns, gpu->awake_ns) + IDLE_AFTER_NS)
		demand.period_ns = MAX(period_ns, DOZING_PERIOD_NS);
	else if (gpu->turn == GPU_READABLE && gpu->look_ns && now_ns < gpu->look_ns + LOOK_NS)
		demand.period_ns = MIN(period_ns, LOOK_PERIOD_NS);
	return demand;
}

static void
take_results(struct sysfs_gpu *gpu, uint64_t now_ns)
{
	ARRAY_FOR_EACH (item, &gpu->sensors) {
		struct sysfs_sensor *sensor = *item;
		enum sysfs_sensor_state state = sensor->state;

		if (state == SENSOR_READ) {
			pace_note_read(&sensor->pace, sensor->result.start_ns,
				       sensor->result.end_ns);
			sensor->is_hung = false;
			sysfs_gpu_take(gpu, sensor);
		} else if (state == SENSOR_READING && !sensor->is_hung &&
			   now_ns > sensor->begun_ns + HUNG_AFTER_NS) {
			sensor->is_hung = true;
			sysfs_gpu_complain(gpu, sensor, "a read of it has not returned");
			sysfs_gpu_end_counters(gpu, sensor, now_ns);
		}
	}
}

static bool
is_wanted(const struct sysfs_gpu *gpu, const struct sysfs_sensor *sensor)
{
	return sensor->state == SENSOR_UNUSED && is_allowed(gpu, sensor) &&
	       !sysfs_gpu_can_spare(gpu, sensor);
}

static void
read_round(struct sysfs_gpu *gpu, struct sysfs_reader *reader, const struct gpu_files *files,
	   struct demand demand, uint64_t now_ns)
{
	struct sysfs_sensor *round[SYSFS_MAX_SENSORS];
	size_t count = 0;

	ARRAY_FOR_EACH (item, &gpu->sensors) {
		struct sysfs_sensor *sensor = *item;

		if (!is_allowed(gpu, sensor)) {
			sysfs_gpu_end_counters(gpu, sensor, now_ns);
			sensor->is_hurried = true;
			sensor->error = 0;
		} else if (is_wanted(gpu, sensor) && now_ns >= due_ns(sensor, demand)) {
			sensor->begun_ns = now_ns;
			sensor->is_hurried = false;
			if (sensor->pace.last_cost_ns > MIN(SLOW_READ_NS, demand.period_ns / 2))
				sysfs_read_aside(files, sensor);
			else
				round[count++] = sensor;
		}
	}
	sysfs_reader_read(reader, files, round, count);
}

static void
report_lacks(const struct sysfs_gpu *gpu)
{
	for (const struct sysfs_row *row = gpu->rows; row->pattern; row++) {
		char path[SYSFS_DIRECTORY_SIZE];

		if (!sysfs_gpu_lacks(gpu, row))
			continue;
		snprintf(path, sizeof(path), "%s/%s", gpu->device.directory, row->pattern);
		log_warning_once(path, "%s: there is no %s", gpu->device.label, path);
	}
}

/* A driver adds its files some time after the card, so the search is repeated, ever less often. */
static void
search_if_due(struct sysfs_gpu *gpu, const struct gpu_files *files, uint64_t now_ns)
{
	if (gpu->has_lost_file)
		gpu->search_delay_ns = gpu->search_due_ns = 0;
	if (now_ns < gpu->search_due_ns)
		return;
	sysfs_gpu_search(gpu, files);
	if (gpu->search_delay_ns)
		report_lacks(gpu);
	gpu->search_delay_ns = polled_source_back_off(gpu->search_delay_ns);
	gpu->search_due_ns = now_ns + gpu->search_delay_ns;
}

static uint64_t
next_round_ns(const struct sysfs_gpu *gpu, struct demand demand, uint64_t now_ns)
{
	/* For what no sensor's tick would show: a wake, the end of a rest, a late result. */
	uint64_t watch_ns = source_next_tick(now_ns, at_least(demand.period_ns, LOOK_PERIOD_NS));
	uint64_t next_ns = gpu->turn == GPU_READABLE ? UINT64_MAX : watch_ns;

	ARRAY_FOR_EACH (sensor, &gpu->sensors) {
		if (is_wanted(gpu, *sensor))
			next_ns = MIN(next_ns, due_ns(*sensor, demand));
		else if ((*sensor)->state != SENSOR_UNUSED && !(*sensor)->is_hung)
			next_ns = MIN(next_ns, source_next_tick(now_ns, demand.period_ns));
	}
	return next_ns;
}

uint64_t
sysfs_gpu_poll(struct sysfs_gpu *gpu, struct sysfs_reader *reader, const struct gpu_files *files,
	       uint64_t period_ns)
{
	uint64_t now_ns = files->now_ns(), next_look_ns, next_ns;

	take_results(gpu, now_ns);
	search_if_due(gpu, files, now_ns);
	if (gpu->sensors.count == 0)
		return UINT64_MAX;

	now_ns = files->now_ns();
	next_look_ns = take_turn(gpu, files, period_ns, now_ns);
	read_round(gpu, reader, files, find_demand(gpu, period_ns, now_ns), now_ns);
	take_results(gpu, now_ns);
	next_ns = next_round_ns(gpu, find_demand(gpu, period_ns, now_ns), now_ns);
	return MIN(next_look_ns, next_ns);
}
