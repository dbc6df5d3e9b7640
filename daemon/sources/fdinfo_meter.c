/*
 * Most drivers credit a job only when it ends or is switched out. Read every millisecond, a job of
 * 10 ms then shows as nine idle readings and one of 1000%. So idle time is held back for a while,
 * and work that overflows its interval is laid over the idle time before it, where it was done.
 * What still finds no room is carried into the next intervals.
 */
#include "daemon/sources/fdinfo_meter.h"

#include "base/clock.h"

#define HOLD_NS (100 * NS_PER_MS)
/* Between readings this far apart, few jobs overflow, and nothing is held back. */
#define LONG_INTERVAL_NS (50 * NS_PER_MS)
#define MAX_CARRIED_NS (2.0 * NS_PER_S)

static enum fdinfo_measure
choose_measure(const struct fdinfo_engine *reading)
{
	if (!reading->capacity.known || reading->capacity.value == 0)
		return FDINFO_MEASURE_NONE;
	if (reading->busy_ns.known)
		return FDINFO_MEASURE_TIME;
	if (reading->cycles.known && reading->total_cycles.known)
		return FDINFO_MEASURE_TOTAL_CYCLES;
	if (reading->cycles.known && reading->max_hz.known)
		return FDINFO_MEASURE_PEAK_CYCLES;
	return FDINFO_MEASURE_NONE;
}

/* What the counter gains in a nanosecond of full load; 0 or less if unknown. */
static double
full_rate(const struct fdinfo_meter *meter, const struct fdinfo_engine *reading, uint64_t at_ns)
{
	double one_engine = 1;

	if (meter->measure == FDINFO_MEASURE_TOTAL_CYCLES)
		one_engine = (double)(int64_t)(reading->total_cycles.value - meter->total_cycles) /
			     (double)(at_ns - meter->read_ns);
	else if (meter->measure == FDINFO_MEASURE_PEAK_CYCLES)
		one_engine = (double)reading->max_hz.value / (double)NS_PER_S;
	return one_engine * (double)reading->capacity.value;
}

/* Ends an interval at `at_ns`. Returns the work that it had no room for. */
static double
settle(struct fdinfo_meter *meter, uint64_t at_ns, double work_ns,
       struct fdinfo_intervals *intervals)
{
	double room_ns = (double)(at_ns - meter->settled_ns);

	if (at_ns <= meter->settled_ns)
		return work_ns;
	intervals->items[intervals->count++] =
		(struct fdinfo_interval){ meter->settled_ns, at_ns,
					  100 * MIN(work_ns, room_ns) / room_ns };
	meter->settled_ns = at_ns;
	return MAX(work_ns - room_ns, 0);
}

static void
place_work(struct fdinfo_meter *meter, double new_work_ns, uint64_t at_ns,
	   struct fdinfo_intervals *intervals)
{
	double work_ns = new_work_ns + meter->carried_ns;
	double left_ns;

	if (work_ns == 0 && at_ns - meter->read_ns < LONG_INTERVAL_NS) {
		settle(meter, at_ns - MIN(at_ns, HOLD_NS), 0, intervals);
		return;
	}
	if (work_ns < (double)(at_ns - meter->settled_ns))
		settle(meter, MIN(meter->read_ns, at_ns - (uint64_t)work_ns), 0, intervals);
	left_ns = settle(meter, at_ns, work_ns, intervals);
	/* One long job can be owed, but a driver that keeps counting too much builds up no debt. */
	meter->largest_gain_ns =
		MAX(new_work_ns, meter->carried_ns > 0 ? meter->largest_gain_ns : 0);
	meter->carried_ns =
		left_ns < 1 ? 0 : MIN(left_ns, MIN(meter->largest_gain_ns, MAX_CARRIED_NS));
}

void
fdinfo_meter_settle(struct fdinfo_meter *meter, struct fdinfo_intervals *intervals)
{
	settle(meter, meter->read_ns, 0, intervals);
}

bool
fdinfo_meter_take(struct fdinfo_meter *meter, const struct fdinfo_driver *driver,
		  const struct fdinfo_engine *reading, uint64_t at_ns,
		  struct fdinfo_intervals *intervals)
{
	enum fdinfo_measure measure = choose_measure(reading);
	uint64_t busy =
		measure == FDINFO_MEASURE_TIME ? reading->busy_ns.value : reading->cycles.value;
	bool is_comparable = measure != FDINFO_MEASURE_NONE && measure == meter->measure;
	uint64_t gain = is_comparable && busy > meter->busy ? busy - meter->busy : 0;
	bool is_unbroken = is_comparable && meter->read_ns && at_ns > meter->read_ns;
	double rate = is_unbroken ? full_rate(meter, reading, at_ns) : 0;

	if (rate <= 0) {
		fdinfo_meter_settle(meter, intervals);
		meter->settled_ns = at_ns;
		meter->carried_ns = 0;
	} else if (driver->adds_up_overlaps) {
		settle(meter, at_ns, (double)gain / rate, intervals);
	} else {
		place_work(meter, (double)gain / rate, at_ns, intervals);
	}

	meter->read_ns = measure == FDINFO_MEASURE_NONE ? 0 : at_ns;
	if (measure != FDINFO_MEASURE_NONE) {
		meter->busy = is_comparable ? meter->busy + gain : busy;
		meter->measure = measure;
		meter->total_cycles = reading->total_cycles.value;
	}
	return gain > 0;
}
