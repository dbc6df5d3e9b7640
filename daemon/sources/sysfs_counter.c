#include "daemon/sources/sysfs_counter.h"

/* The most that a firmware's mean is taken to describe, with room for a late tick. */
#define RECENT_PAST_NS NS_PER_S
#define RECENT_PAST_LIMIT_NS (RECENT_PAST_NS * 5 / 4)

/* A total is sampled somewhere within its read, which must be short beside the interval. */
#define INTERVAL_PER_DOUBT 8
/* What that and the driver's rounding can add to a share of time. */
#define BUSY_TOLERANCE 16.0

static const struct {
	double least, most;
} possible[] = {
	[GPU_BUSY] = { 0, 100 },     [GPU_CLOCK] = { 0, 20000 },       [GPU_USED] = { 0, 0x1p50 },
	[GPU_TOTAL] = { 0, 0x1p50 }, [GPU_TEMPERATURE] = { -60, 200 }, [GPU_POWER] = { 0, 4000 },
	[GPU_FAN] = { 0, 40000 },    [GPU_THROTTLED] = { 0, 1 },
};

static bool
is_possible(enum gpu_quantity quantity, double value)
{
	return value >= possible[quantity].least && value <= possible[quantity].most;
}

/* Dividing keeps 45000 millidegrees from becoming 45.00000000000001. */
static double
scaled(double raw, double scale)
{
	return scale < 1 ? raw / (double)(uint64_t)(1 / scale + 0.5) : raw * scale;
}

static void
set_base(struct sysfs_counter *counter, const struct sysfs_reading *reading,
	 const struct sysfs_result *result)
{
	counter->has_base = true;
	counter->base_raw = reading->raw;
	counter->base_clock_ns = reading->clock_ns;
	counter->base_ns = result->end_ns;
	counter->base_doubt_ns = result->end_ns - result->start_ns;
}

static int
take_recent(const struct sysfs_counter *counter, struct gpu_sample *sample)
{
	if (!is_possible(counter->quantity, sample->value))
		return -ERANGE;
	if (sample->at_ns - sample->since_ns > RECENT_PAST_LIMIT_NS)
		sample->since_ns = sample->at_ns - RECENT_PAST_NS;
	return counter->has_base;
}

static int
take_total(const struct sysfs_counter *counter, const struct sysfs_reading *reading,
	   struct gpu_sample *sample)
{
	int64_t elapsed_ns = reading->clock_ns ? reading->clock_ns - counter->base_clock_ns
					       : (int64_t)(sample->at_ns - sample->since_ns);
	double gain = (double)((uint64_t)reading->raw - (uint64_t)counter->base_raw), value;

	/* After a wrap or a reset, nobody knows how far it had come. */
	if (!counter->has_base || reading->raw < counter->base_raw || elapsed_ns <= 0)
		return 0;
	if (reading->method == SYSFS_GROWTH) {
		sample->value = gain > 0;
		return 1;
	}
	value = scaled(gain * NS_PER_S / (double)elapsed_ns, reading->scale);
	if (counter->quantity == GPU_BUSY && value <= 100 + BUSY_TOLERANCE)
		value = MIN(value, 100);
	sample->value = reading->method == SYSFS_IDLE_RATE ? 100 - value : value;
	return is_possible(counter->quantity, sample->value) ? 1 : -ERANGE;
}

/* The base then stays, and the next interval is the longer. */
static bool
is_too_soon(const struct sysfs_counter *counter, const struct sysfs_reading *reading,
	    const struct sysfs_result *result)
{
	uint64_t doubt_ns = counter->base_doubt_ns + (result->end_ns - result->start_ns);

	if (!counter->has_base)
		return false;
	if (reading->clock_ns && reading->clock_ns == counter->base_clock_ns)
		return true;
	if (reading->clock_ns || reading->method == SYSFS_RECENT || reading->method == SYSFS_GROWTH)
		doubt_ns = 0;
	return result->end_ns - counter->base_ns <= INTERVAL_PER_DOUBT * doubt_ns;
}

int
sysfs_counter_take(struct sysfs_counter *counter, const struct sysfs_reading *reading,
		   const struct sysfs_result *result, struct gpu_sample *sample)
{
	int r;

	sample->value = scaled((double)reading->raw, reading->scale);
	sample->at_ns = result->end_ns;
	if (sample->at_ns < counter->known_until_ns)
		return 0;
	counter->known_until_ns = sample->at_ns;

	if (reading->method == SYSFS_LEVEL) {
		if (!is_possible(counter->quantity, sample->value))
			return -ERANGE;
		sample->kind = SOURCE_LEVEL;
		counter->holds_level = true;
		counter->level = sample->value;
		return 1;
	}
	if (is_too_soon(counter, reading, result))
		return 0;
	sample->kind = SOURCE_INTERVAL;
	sample->since_ns = counter->base_ns;
	r = reading->method == SYSFS_RECENT ? take_recent(counter, sample)
					    : take_total(counter, reading, sample);
	set_base(counter, reading, result);
	return r;
}

bool
sysfs_counter_end(struct sysfs_counter *counter, uint64_t now_ns, struct gpu_sample *sample)
{
	bool held_level = counter->holds_level;

	counter->giver = NULL;
	counter->holds_level = counter->has_base = false;
	counter->known_until_ns = MAX(counter->known_until_ns, now_ns);
	sample->kind = SOURCE_GAP;
	sample->value = 0;
	sample->at_ns = counter->known_until_ns;
	return held_level;
}
