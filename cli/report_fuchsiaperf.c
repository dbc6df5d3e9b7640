#include "base/json_document.h"
#include "cli/report_formats.h"

static const char *const unit_names[] = {
	[METRIC_MS] = "milliseconds",
	[METRIC_COUNT] = "count",
	[METRIC_FPS] = "frames/second",
};

int
report_write_fuchsiaperf(const struct report *report, const char *test_suite, FILE *out)
{
	CLEANUP(json_document_freep) struct json_document *json = json_document_new(out);
	bool is_estimate =
		report->surfaces.count > 0 && report->surfaces.items[0].timing == TIMING_SUBMIT;
	const struct metric *metric = NULL;
	autofree char *suite = NULL;

	/* The format has no place for a remark, and this keeps estimates off the measured graphs.
	 */
	if (!json ||
	    asprintf(&suite, "%s%s", test_suite, is_estimate ? ".submit_estimates" : "") < 0) {
		suite = NULL;
		return -ENOMEM;
	}
	json_begin_array(json, NULL);
	while ((metric = report_next_metric(report, metric))) {
		json_begin_object(json, NULL);
		json_add_string(json, "label", metric->name);
		json_add_string(json, "test_suite", suite);
		json_add_string(json, "unit", unit_names[metric->unit]);
		json_add_numbers(json, "values", metric->values.items, metric->values.count);
		json_add_bool(json, "split_first", false);
		json_end_object(json);
	}
	json_end_array(json);
	return json_document_status(json);
}
