#include "daemon/timebase.h"

#include "base/clock.h"
#include "base/macros.h"

/* Shorter stretches are merged, so that the history reaches back for seconds under any load. */
#define STRETCH_MIN_NS (20 * NS_PER_MS)
#define SUSPEND_MIN_NS NS_PER_MS
#define READING_GOOD_NS 300
#define READING_TRIES 8
/* Far enough for any real time, and sums of two do not overflow. */
#define TIME_MAX_NS (UINT64_C(1) << 61)

struct clock_reading
clock_reading_now(void)
{
	struct clock_reading best = { .uncertainty_ns = UINT64_MAX };

	/* An interrupt between the reads would shift every event near this reading. */
	for (int i = 0; i < READING_TRIES && best.uncertainty_ns > READING_GOOD_NS; i++) {
		uint64_t before = monotonic_ns();
		uint64_t counter = cpu_counter();
		uint64_t boottime = boottime_ns();
		uint64_t spread = monotonic_ns() - before, middle = before + spread / 2;

		if (spread < best.uncertainty_ns)
			best = (struct clock_reading){
				.ticks = { [TICKS_MONOTONIC] = middle, [TICKS_COUNTER] = counter },
				/* Exactly 0 on a machine that never slept. */
				.slept_ns = boottime - before <= spread ? 0 : boottime - middle,
				.uncertainty_ns = spread,
			};
	}
	return best;
}

void
timebase_init(struct timebase *timebase, struct clock_reading reading)
{
	timebase->last = reading;
	timebase->n_stretches = 0;
	timebase->may_extend = false;
	timebase->suspended_at_ns = 0;
	timebase->slept_before_ns = reading.slept_ns;
}

static const struct tick_scale *
stretch_at(const struct timebase *timebase, size_t age)
{
	return timebase->stretches[(timebase->n_stretches - 1 - age) % TIMEBASE_STRETCHES];
}

static void
push_stretch(struct timebase *timebase, const uint64_t start[2], const uint64_t end[2],
	     uint64_t slept_ns)
{
	struct tick_scale *scales =
		timebase->stretches[timebase->n_stretches++ % TIMEBASE_STRETCHES];
	uint64_t length_ns = end[TICKS_MONOTONIC] - start[TICKS_MONOTONIC];

	for (int clock = 0; clock < 2; clock++) {
		/* A counter that stepped back covers nothing. */
		uint64_t length = end[clock] > start[clock] ? end[clock] - start[clock] : 0;

		scales[clock] =
			(struct tick_scale){ start[clock], length,
					     start[TICKS_MONOTONIC] + slept_ns,
					     length ? (double)length_ns / (double)length : 0 };
	}
}

/*
 * The counter may have stopped, run on or been reset, so the time awake between the readings is
 * measured out from both, at the rate from before. The daemon is woken by a resume, so nearly all
 * of that time came before the sleep, and that stretch is found first.
 */
static void
add_across_suspend(struct timebase *timebase, const struct clock_reading *now)
{
	const uint64_t *before = timebase->last.ticks, *after = now->ticks;
	double ns_per_tick =
		timebase->n_stretches ? stretch_at(timebase, 0)[TICKS_COUNTER].ns_per_tick : 0;
	double awake_ns = (double)(after[TICKS_MONOTONIC] - before[TICKS_MONOTONIC]);
	uint64_t awake_ticks = ns_per_tick > 0 ? (uint64_t)(awake_ns / ns_per_tick) : 0;
	uint64_t since_resume = MIN(awake_ticks, after[TICKS_COUNTER]);

	push_stretch(timebase,
		     (uint64_t[]){ after[TICKS_MONOTONIC] -
					   (uint64_t)((double)since_resume * ns_per_tick),
				   after[TICKS_COUNTER] - since_resume },
		     after, now->slept_ns);
	push_stretch(timebase, before,
		     (uint64_t[]){ after[TICKS_MONOTONIC], before[TICKS_COUNTER] + awake_ticks },
		     timebase->last.slept_ns);
	timebase->suspended_at_ns = after[TICKS_MONOTONIC];
	timebase->slept_before_ns = timebase->last.slept_ns;
}

uint64_t
timebase_add(struct timebase *timebase, struct clock_reading reading)
{
	uint64_t start[2] = { timebase->last.ticks[0], timebase->last.ticks[1] };
	uint64_t slept_ns = reading.slept_ns - timebase->last.slept_ns;

	if ((int64_t)slept_ns > (int64_t)(SUSPEND_MIN_NS + reading.uncertainty_ns)) {
		add_across_suspend(timebase, &reading);
		timebase->may_extend = false;
		timebase->last = reading;
		return slept_ns;
	}

	reading.slept_ns = timebase->last.slept_ns;
	if (timebase->may_extend &&
	    stretch_at(timebase, 0)[TICKS_MONOTONIC].length < STRETCH_MIN_NS) {
		for (int clock = 0; clock < 2; clock++)
			start[clock] = stretch_at(timebase, 0)[clock].start;
		timebase->n_stretches--;
	}
	push_stretch(timebase, start, reading.ticks, reading.slept_ns);
	timebase->may_extend = true;
	timebase->last = reading;
	return 0;
}

struct tick_scale
timebase_scale(const struct timebase *timebase, enum tick_clock clock, uint64_t tick)
{
	uint64_t now_ns = timebase->last.ticks[TICKS_MONOTONIC] + timebase->last.slept_ns;
	size_t n_kept = MIN(timebase->n_stretches, TIMEBASE_STRETCHES);
	const struct tick_scale *oldest;
	double earlier_ns;

	for (size_t age = 0; age < n_kept; age++)
		if (tick_scale_holds(&stretch_at(timebase, age)[clock], tick))
			return stretch_at(timebase, age)[clock];
	if (n_kept == 0 || tick > timebase->last.ticks[clock])
		return (struct tick_scale){ .start = tick, .start_ns = now_ns };

	/* A thread was stopped between reading the clock and publishing, for longer than we recall.
	 */
	oldest = &stretch_at(timebase, n_kept - 1)[clock];
	earlier_ns =
		tick < oldest->start ? (double)(oldest->start - tick) * oldest->ns_per_tick : 0;
	if (earlier_ns >= (double)oldest->start_ns)
		earlier_ns = 0;
	return (struct tick_scale){ .start = tick,
				    .start_ns = oldest->start_ns - (uint64_t)earlier_ns };
}

uint64_t
timebase_from_monotonic(const struct timebase *timebase, uint64_t monotonic_ns)
{
	bool is_before_suspend = monotonic_ns < timebase->suspended_at_ns;
	uint64_t slept_ns = is_before_suspend ? timebase->slept_before_ns : timebase->last.slept_ns;

	return time_plus(MIN(monotonic_ns, TIME_MAX_NS), (int64_t)slept_ns);
}

uint64_t
timebase_to_monotonic(const struct timebase *timebase, uint64_t boottime_ns)
{
	uint64_t if_before_ns = time_plus(boottime_ns, -(int64_t)timebase->slept_before_ns);
	uint64_t if_after_ns = time_plus(boottime_ns, -(int64_t)timebase->last.slept_ns);

	return MIN(MAX(MIN(if_before_ns, timebase->suspended_at_ns), if_after_ns),
		   timebase->last.ticks[TICKS_MONOTONIC]);
}
