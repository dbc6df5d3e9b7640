/*
 * Without calibration, all that is known is that no work starts before its submit. The estimate is
 * the earliest that agrees with this so far, and is exact once a submit has found the GPU idle, but
 * for the time that a submit takes. It is let slip back more quickly than crystals drift apart, so
 * that later submits keep pushing it to the right place, whichever clock is the faster.
 */
#include "producers/vulkan/gpu_clock.h"

#include "base/clock.h"
#include "base/macros.h"

#define SLIP_DIVISOR 5000 /* 200 ppm */
/* For a coarse counter, and a period that the driver has rounded. */
#define LENGTH_MARGIN_NS (100 * NS_PER_US)
#define LENGTH_MARGIN_DIVISOR 100

static int64_t
ns_between(const struct gpu_clock *clock, uint64_t from, uint64_t to)
{
	unsigned unused_bits = 64 - clock->valid_bits;
	int64_t ticks = (int64_t)((to - from) << unused_bits) >> unused_bits;
	double ns = (double)ticks * clock->ns_per_tick;

	return (int64_t)MAX(MIN(ns, 0x1p62), -0x1p62);
}

uint64_t
gpu_clock_to_ns(const struct gpu_clock *clock, uint64_t ticks)
{
	int64_t ns = (int64_t)clock->at_ns + ns_between(clock, clock->ticks, ticks);

	return (uint64_t)MAX(ns, 0);
}

static uint64_t
estimate_begin(const struct gpu_clock *clock, uint64_t ticks, uint64_t latest_ns)
{
	uint64_t ns = gpu_clock_to_ns(clock, ticks);

	if (!clock->at_ns)
		return 0;
	if (ns > clock->at_ns)
		ns -= (ns - clock->at_ns) / SLIP_DIVISOR;
	/* The counter has jumped. Only an estimate that is too early mends itself. */
	return ns > latest_ns ? 0 : ns;
}

bool
gpu_clock_fit(struct gpu_clock *clock, uint64_t begin_ticks, uint64_t end_ticks,
	      uint64_t submitted_ns, uint64_t seen_ns)
{
	int64_t length_ns = ns_between(clock, begin_ticks, end_ticks);
	uint64_t room_ns = seen_ns - submitted_ns, latest_ns, begin_ns;

	if (length_ns < 0 ||
	    (uint64_t)length_ns > room_ns + room_ns / LENGTH_MARGIN_DIVISOR + LENGTH_MARGIN_NS)
		return false;
	latest_ns = seen_ns - MIN((uint64_t)length_ns, room_ns);
	begin_ns = clock->is_calibrated ? MIN(gpu_clock_to_ns(clock, begin_ticks), latest_ns)
					: estimate_begin(clock, begin_ticks, latest_ns);
	clock->ticks = begin_ticks;
	clock->at_ns = MAX(begin_ns, submitted_ns);
	return true;
}
