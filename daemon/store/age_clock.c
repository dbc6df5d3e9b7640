#include "daemon/store/age_clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/macros.h"
#include "base/text.h"
#include "daemon/store/state_file.h"

/* 2025-01-01. A clock that is before this was never set. */
#define WALL_EARLIEST_NS (1735689600 * NS_PER_S)
#define WALL_SLACK_NS NS_PER_MINUTE
#define TIME_OFF_MAX_NS (366 * NS_PER_DAY)

enum {
	AGE,
	BOOTTIME,
	ANCHOR_AGE,
	ANCHOR_WALL,
	KNOWS_TIME_OFF,
	N_SAVED
};

struct machine_time
machine_time_now(void)
{
	return (struct machine_time){ boottime_ns(), clock_ns(CLOCK_REALTIME) };
}

void
age_clock_resume(struct age_clock *clock, const char *saved, const char *boot_id,
		 struct machine_time now)
{
	uint64_t values[N_SAVED];
	const char *saved_boot_id = state_parse_numbers(saved, values, N_SAVED);
	bool is_same_boot;

	*clock = (struct age_clock){ .knows_time_off = true };
	text_copy(clock->boot_id, sizeof(clock->boot_id), boot_id);
	if (!saved_boot_id || values[AGE] < values[BOOTTIME] || values[AGE] > INT64_MAX)
		return;
	is_same_boot = strcmp(saved_boot_id, boot_id) == 0 && now.boottime_ns >= values[BOOTTIME];
	clock->age_at_boot_ns = values[AGE] - (is_same_boot ? values[BOOTTIME] : 0);
	clock->anchor_age_ns = MIN(values[ANCHOR_AGE], values[AGE]);
	clock->anchor_wall_ns = values[ANCHOR_WALL];
	clock->knows_time_off = !clock->anchor_wall_ns || (is_same_boot && values[KNOWS_TIME_OFF]);
}

static void
add_time_off(struct age_clock *clock, struct machine_time now)
{
	uint64_t counted_ns = clock->age_at_boot_ns + now.boottime_ns - clock->anchor_age_ns;
	uint64_t passed_ns = now.wall_ns - MIN(clock->anchor_wall_ns, now.wall_ns);
	uint64_t off_ns = passed_ns - MIN(counted_ns, passed_ns);

	clock->age_at_boot_ns += MIN(off_ns, TIME_OFF_MAX_NS);
	/* A clock that is behind may yet be set. After a day, it is the anchor that was wrong. */
	if (now.wall_ns < clock->anchor_wall_ns || passed_ns + WALL_SLACK_NS < counted_ns)
		clock->knows_time_off = counted_ns > NS_PER_DAY;
	else
		clock->knows_time_off =
			off_ns > WALL_SLACK_NS || now.boottime_ns >= AGE_CLOCK_SETTLE_NS;
}

bool
age_clock_trusts_wall(const struct age_clock *clock, struct machine_time now)
{
	return clock->knows_time_off && now.wall_ns >= WALL_EARLIEST_NS;
}

uint64_t
age_clock_read(struct age_clock *clock, struct machine_time now)
{
	if (!clock->knows_time_off)
		add_time_off(clock, now);
	if (age_clock_trusts_wall(clock, now)) {
		clock->anchor_age_ns = clock->age_at_boot_ns + now.boottime_ns;
		clock->anchor_wall_ns = now.wall_ns;
	}
	return clock->age_at_boot_ns + now.boottime_ns;
}

void
age_clock_format(struct age_clock *clock, struct machine_time now, char out[AGE_CLOCK_TEXT_BYTES])
{
	uint64_t age_ns = age_clock_read(clock, now);

	snprintf(out, AGE_CLOCK_TEXT_BYTES, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %d %s",
		 age_ns, now.boottime_ns, clock->anchor_age_ns, clock->anchor_wall_ns,
		 clock->knows_time_off, clock->boot_id);
}
