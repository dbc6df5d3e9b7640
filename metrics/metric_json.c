#include "metrics/metric_json.h"

void
json_add_statistics(struct json_document *json, enum metric_unit unit,
		    const struct statistics *statistics)
{
	json_add_string(json, "unit", metric_unit_name(unit));
	json_add_count(json, "count", statistics->count);
	json_add_number(json, "min", statistics->min);
	json_add_number(json, "max", statistics->max);
	json_add_number(json, "avg", statistics->avg);
	json_add_number(json, "stddev", statistics->stddev);
	json_add_number(json, "median", statistics->median);
	json_add_number(json, "p95", statistics->p95);
	json_add_number(json, "p99", statistics->p99);
}

int
json_add_metric(struct json_document *json, const char *key, enum metric_unit unit,
		const double *values, size_t count)
{
	struct statistics statistics;
	int r = statistics_of(values, count, &statistics);

	if (r < 0)
		return r;
	json_begin_object(json, key);
	json_add_statistics(json, unit, &statistics);
	json_add_numbers(json, "values", values, count);
	json_end_object(json);
	return 0;
}
