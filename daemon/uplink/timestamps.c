#include "daemon/uplink/timestamps.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/macros.h"

#define MS_PER_S 1000
/* Servers cache the header's text, and those of one cluster differ a little. */
#define DATE_SLACK_MS 2000
/* In 2262, where nanoseconds overflow. A header's year has no limit of its own. */
#define DATE_LATEST_S (INT64_MAX / (int64_t)NS_PER_S)

void
server_clock_note(struct server_clock *clock, int64_t date_s, int64_t asked_ms, int64_t answered_ms)
{
	int64_t least_ms, most_ms;

	if (date_s < TIME_EARLIEST_MS / MS_PER_S || date_s > DATE_LATEST_S)
		return;
	least_ms = date_s * MS_PER_S - answered_ms;
	most_ms = (date_s + 1) * MS_PER_S - asked_ms;
	/* It stays while it can, so that readings keep their spacing. */
	if (!clock->is_known || clock->offset_ms < least_ms - DATE_SLACK_MS ||
	    clock->offset_ms > most_ms + DATE_SLACK_MS)
		*clock = (struct server_clock){ .is_known = true, .offset_ms = least_ms };
}

int64_t
device_offset_ms(void)
{
	int64_t wall_ns = (int64_t)clock_ns(CLOCK_REALTIME);

	return (wall_ns - (int64_t)boottime_ns()) / (int64_t)NS_PER_MS;
}

int64_t
best_offset_ms(const struct server_clock *server, int64_t device_ms)
{
	if (server->is_known && imaxabs(device_ms - server->offset_ms) > CLOCK_TOLERANCE_MS)
		return server->offset_ms;
	return device_ms;
}

int64_t
place_first_boot(const struct past_boot *boots, size_t count, int64_t sent_until_ms,
		 int64_t present_offset_ms)
{
	int64_t earliest_ms = MAX(sent_until_ms, TIME_EARLIEST_MS), unplaced_ms = 0;

	for (size_t i = 0; i < count; i++) {
		const struct past_boot *boot = &boots[i];

		if (boot->offset_ms + boot->first_ms > earliest_ms + unplaced_ms &&
		    boot->offset_ms + boot->last_ms <= present_offset_ms)
			return boot->offset_ms - unplaced_ms;
		unplaced_ms += boot->last_ms;
	}
	return present_offset_ms - unplaced_ms;
}
