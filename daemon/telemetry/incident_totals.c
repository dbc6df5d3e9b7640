#include "daemon/telemetry/incident_totals.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"

static struct incident_series *
find(const struct incident_totals *totals, enum incident_kind kind, const char *trigger)
{
	ARRAY_FOR_EACH (series, &totals->series)
		if (series->kind == kind && strcmp(series->trigger, trigger) == 0)
			return series;
	return NULL;
}

static int
carry_over(struct incident_totals *next, const struct incident_totals *totals,
	   enum incident_kind kind, const char *trigger)
{
	struct incident_series series = { .kind = kind, .created_ns = boottime_ns() };

	text_copy_utf8(series.trigger, sizeof(series.trigger), trigger);
	if (find(next, kind, series.trigger))
		return 0;
	return ARRAY_APPEND(&next->series, *(find(totals, kind, series.trigger) ?: &series));
}

int
incident_totals_configure(struct incident_totals *totals, const struct config *config)
{
	static const enum incident_kind untriggered[] = { INCIDENT_MANUAL, INCIDENT_PERIODIC,
							  INCIDENT_RECOVERED };
	struct incident_totals next = { 0 };
	int r = carry_over(&next, totals, INCIDENT_TRIGGERED, TRIGGER_OTHERS_NAME);

	for (size_t i = 0; r == 0 && i < config->n_triggers; i++)
		r = carry_over(&next, totals, INCIDENT_TRIGGERED, config->triggers[i].name);
	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(untriggered); i++)
		r = carry_over(&next, totals, untriggered[i], "");
	free(r == 0 ? totals->series.items : next.series.items);
	if (r == 0)
		*totals = next;
	return r;
}

void
incident_totals_restart(struct incident_totals *totals)
{
	ARRAY_FOR_EACH (series, &totals->series) {
		series->count = 0;
		series->created_ns = boottime_ns();
		series->exemplar = (struct exemplar){ 0 };
	}
}

void
incident_totals_add(struct incident_totals *totals, const struct incident *incident,
		    const struct saved_snapshot *snapshot)
{
	bool is_triggered = incident->kind == INCIDENT_TRIGGERED;
	/* Any app can make up a trigger's name. */
	struct incident_series *series =
		find(totals, incident->kind, is_triggered ? incident->trigger : "")
			?: find(totals, incident->kind, TRIGGER_OTHERS_NAME);

	if (!series)
		return;
	series->count++;
	exemplar_choose(&series->exemplar,
			(struct notable_frame){ .at_ns = (int64_t)boottime_ns(), .value = 1 },
			snapshot);
}

int
incident_totals_describe(const struct incident_totals *totals, Control__Telemetry *telemetry)
{
	static const struct telemetry_family incidents = { .name = "judder_incidents_total",
							   .type = TELEMETRY_COUNTER,
							   .help = "Snapshots that judderd saved.",
							   .labels = { "kind", "trigger" } };
	Control__Family *family = telemetry_add_family(telemetry, &incidents);

	ARRAY_FOR_EACH (series, &totals->series) {
		const char *labels[] = { incident_kind_name(series->kind), series->trigger };
		Control__Series *added = telemetry_add_counted(
			family, labels, (double)series->count, series->created_ns);

		if (exemplar_describe(&series->exemplar, added, 0) < 0)
			return -ENOMEM;
	}
	return 0;
}
