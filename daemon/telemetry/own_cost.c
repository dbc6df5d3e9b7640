#include "daemon/telemetry/own_cost.h"

#include "base/clock.h"
#include "daemon/live/listener.h"
#include "daemon/replies.h"

struct description {
	struct daemon *daemon;
	uint64_t started_wall_s;
	Control__Telemetry *telemetry;
};

static bool
add_unjudged_frames(const struct daemon *daemon, Control__Telemetry *telemetry)
{
	static const struct telemetry_family unjudged = {
		.name = "judder_frames_unjudged_total",
		.type = TELEMETRY_COUNTER,
		.help = "Frames that are in no other metric.",
		.labels = { "reason" },
	};
	Control__Family *family = telemetry_add_family(telemetry, &unjudged);
	struct unjudged_frames frames = live_unjudged_frames(daemon);

	return telemetry_add_counted(family, (const char *[]){ "events_dropped" },
				     (double)frames.lost, telemetry->started_ns) &&
	       telemetry_add_counted(family, (const char *[]){ "too_many_surfaces" },
				     (double)frames.without_room, telemetry->started_ns);
}

static bool
add_version(Control__Telemetry *telemetry, const char *version)
{
	static const struct telemetry_family build = { .name = "judder_build_info",
						       .type = TELEMETRY_GAUGE,
						       .help = "1, with judderd's version.",
						       .labels = { "version" } };

	return telemetry_add_series(telemetry_add_family(telemetry, &build), &version, 1);
}

static int
take_status(void *data, const Control__Reply *reply)
{
	const struct description *description = data;
	const Control__Status *status = reply->status;
	Control__Telemetry *telemetry = description->telemetry;
	const struct {
		const char *name, *help;
		Control__Family__Type type;
		double value;
	} singles[] = {
		{ "judder_daemon_start_time_seconds", "When judderd started, since 1970.",
		  TELEMETRY_GAUGE, (double)description->started_wall_s },
		{ "judder_daemon_cpu_seconds_total", "CPU time that judderd used.",
		  TELEMETRY_COUNTER, (double)status->cpu_ns / NS_PER_S },
		{ "judder_daemon_resident_memory_bytes",
		  "judderd's resident memory, with its rings.", TELEMETRY_GAUGE,
		  (double)status->resident_bytes },
		{ "judder_events_dropped_total", "Events that found their app's buffer full.",
		  TELEMETRY_COUNTER, (double)description->daemon->n_dropped_events },
		{ "judder_producers_rejected_total", "Apps cut off for a fault or a quota.",
		  TELEMETRY_COUNTER, (double)status->producers_rejected },
		{ "judder_snapshots_failed_total", "Snapshots that could not be saved.",
		  TELEMETRY_COUNTER, status->storage ? (double)status->storage->failed : 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(singles); i++) {
		Control__Series *series =
			telemetry_add_single(telemetry, singles[i].name, singles[i].type,
					     singles[i].help, singles[i].value);

		if (!series)
			return -ENOMEM;
		series->has_created_ns = singles[i].type == TELEMETRY_COUNTER;
		series->created_ns = series->has_created_ns ? telemetry->started_ns : 0;
	}
	if (!add_unjudged_frames(description->daemon, telemetry))
		return -ENOMEM;
	return add_version(telemetry, status->daemon_version) ? 0 : -ENOMEM;
}

int
own_cost_describe(struct daemon *daemon, uint64_t started_wall_s, Control__Telemetry *telemetry)
{
	return reply_with_overview(daemon, take_status,
				   &(struct description){ daemon, started_wall_s, telemetry });
}
