/* The two formats that Prometheus scrapes. */
#pragma once

#include "ipc/telemetry.h"

enum telemetry_format {
	TELEMETRY_PROMETHEUS_TEXT,
	TELEMETRY_OPENMETRICS, /* has the exemplars */
};

const char *telemetry_content_type(enum telemetry_format format);

/* "counter", "gauge" or "histogram" */
const char *telemetry_type_name(Control__Family__Type type);

/* Gives 0, -EIO if the stream failed, or -EBADMSG. A family without series is left out. */
int telemetry_write_text(FILE *out, const Control__Telemetry *telemetry,
			 enum telemetry_format format);
