/* The snapshots that have been saved, by kind and trigger. */
#pragma once

#include "base/array.h"
#include "daemon/config.h"
#include "daemon/store/incident.h"
#include "daemon/telemetry/exemplar.h"

struct incident_series {
	enum incident_kind kind;
	char trigger[TRIGGER_NAME_MAX + 1];
	uint64_t created_ns, count;
	struct exemplar exemplar;
};

/* Start from zero, and free `series.items`. */
struct incident_totals {
	ARRAY_OF(struct incident_series) series;
};

/* Starts each of the config's triggers at 0, and forgets any other. */
int incident_totals_configure(struct incident_totals *totals, const struct config *config);

void incident_totals_restart(struct incident_totals *totals);

void incident_totals_add(struct incident_totals *totals, const struct incident *incident,
			 const struct saved_snapshot *snapshot);

int incident_totals_describe(const struct incident_totals *totals, Control__Telemetry *telemetry);
