#include "producers/display/clocks.h"

#include "base/time_namespace.h"

#define READING_TRIES 3
#define READING_TOLERANCE_NS (5 * NS_PER_US)
#define UST_MAX_AGE_NS (2 * NS_PER_S)
/* A vblank's time is that of its end, which can be still to come. */
#define UST_MAX_LEAD_NS (20 * NS_PER_MS)
#define REFRESHES_TO_AVERAGE 8
/* Beyond these, the window has moved to an output with another count. */
#define MIN_REFRESH_NS NS_PER_MS
#define MAX_REFRESH_NS (2 * NS_PER_S)

bool
clock_offset_to_monotonic(clockid_t clock, int64_t *offset_ns)
{
	*offset_ns = 0;
	/* The thread may be preempted between the readings. */
	for (int i = 0; clock != CLOCK_MONOTONIC && i < READING_TRIES; i++) {
		uint64_t before_ns = monotonic_ns(), other_ns = clock_ns(clock);
		uint64_t width_ns = monotonic_ns() - before_ns;

		if (other_ns == 0)
			return false;
		*offset_ns = (int64_t)(before_ns + width_ns / 2 - other_ns);
		if (width_ns < READING_TOLERANCE_NS)
			break;
	}
	return true;
}

static uint64_t
distance_ns(uint64_t a_ns, uint64_t b_ns)
{
	return a_ns > b_ns ? a_ns - b_ns : b_ns - a_ns;
}

uint64_t
recent_time_as_ours(clockid_t clock, uint64_t at_ns)
{
	uint64_t if_hosts_ns = time_plus(at_ns, own_clock_offset_ns(clock)), now_ns;

	if (if_hosts_ns == at_ns)
		return at_ns;
	now_ns = clock_ns(clock);
	return distance_ns(if_hosts_ns, now_ns) < distance_ns(at_ns, now_ns) ? if_hosts_ns : at_ns;
}

static bool
is_recent(uint64_t at_ns, uint64_t now_ns)
{
	return now_ns + UST_MAX_LEAD_NS - at_ns < UST_MAX_LEAD_NS + UST_MAX_AGE_NS;
}

uint64_t
ust_to_monotonic(uint64_t ust, uint64_t now_ns)
{
	uint64_t at_ns = recent_time_as_ours(CLOCK_MONOTONIC, ust * NS_PER_US);
	int64_t offset_ns;

	if (is_recent(at_ns, now_ns))
		return at_ns;
	at_ns = recent_time_as_ours(CLOCK_MONOTONIC, ust);
	if (is_recent(at_ns, now_ns))
		return at_ns;
	clock_offset_to_monotonic(CLOCK_REALTIME, &offset_ns);
	at_ns = ust * NS_PER_US + (uint64_t)offset_ns;
	return is_recent(at_ns, now_ns) ? at_ns : 0;
}

void
refresh_meter_add(struct refresh_meter *meter, uint64_t at_ns, uint64_t msc)
{
	uint64_t n_refreshes = msc - meter->first_msc;

	if (meter->first_ns) {
		uint64_t refresh_ns;

		if (n_refreshes < REFRESHES_TO_AVERAGE)
			return;
		refresh_ns = (at_ns - meter->first_ns) / n_refreshes;
		if (refresh_ns >= MIN_REFRESH_NS && refresh_ns <= MAX_REFRESH_NS)
			meter->refresh_ns = refresh_ns;
	}
	meter->first_ns = at_ns;
	meter->first_msc = msc;
}
