/* A metric as reports and benchmark results have it. See docs/reference/report-formats.md. */
#pragma once

#include "base/json_document.h"
#include "metrics/metric.h"
#include "metrics/statistics.h"

/* An object, of at least one value. 0 or -ENOMEM. */
int json_add_metric(struct json_document *json, const char *key, enum metric_unit unit,
		    const double *values, size_t count);

/* Its members, but for the values. */
void json_add_statistics(struct json_document *json, enum metric_unit unit,
			 const struct statistics *statistics);
