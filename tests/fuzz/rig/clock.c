#include "tests/fuzz/rig/clock.h"

#include "base/clock.h"
#include "base/macros.h"

static _Atomic uint64_t awake_ns, slept_ns;

void
clock_start_over(void)
{
	awake_ns = slept_ns = 0;
}

void
clock_advance(uint64_t ns)
{
	awake_ns += ns;
}

void
clock_suspend(uint64_t ns)
{
	slept_ns += ns;
}

/* Ahead by the uptime, so that the boot seems to have been about now. */
static uint64_t
wall_ns(void)
{
	struct timespec now;

	timespec_get(&now, TIME_UTC);
	return CLOCK_START_NS + (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

/* The fuzzer itself needs the first two to run. libc's own calls do not come through here. */
EXPORT int
clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	if (clock_id == CLOCK_REALTIME || clock_id == CLOCK_REALTIME_COARSE)
		*tp = timespec_from_ns(wall_ns());
	else if (clock_id == CLOCK_PROCESS_CPUTIME_ID)
		*tp = timespec_from_ns((uint64_t)clock() * (NS_PER_S / CLOCKS_PER_SEC));
	else if (clock_id == CLOCK_THREAD_CPUTIME_ID)
		*tp = timespec_from_ns(0);
	else
		*tp = timespec_from_ns(CLOCK_START_NS + awake_ns +
				       (clock_id == CLOCK_BOOTTIME ? slept_ns : 0));
	return 0;
}
