#include "base/json_document.h"
#include "metrics/metric_json.h"
#include "producers/bench/results.h"

static int
put_benchmark(struct json_document *json, const struct result *result)
{
	int r;

	json_begin_object(json, NULL);
	json_add_string(json, "name", result->workload->name);
	json_add_count(json, "loops", result->loops);
	r = json_add_metric(json, "cpu", METRIC_MS, result->cpu_ms.items, result->cpu_ms.count);
	if (r == 0 && result->gpu_ms.count > 0)
		r = json_add_metric(json, "gpu", METRIC_MS, result->gpu_ms.items,
				    result->gpu_ms.count);
	if (result->knows_throttling)
		json_add_numbers(json, "throttled_samples", result->throttled.items,
				 result->throttled.count);
	if (result->late.count > 0)
		json_add_numbers(json, "late_samples", result->late.items, result->late.count);
	json_end_object(json);
	return r;
}

static void
put_failures(struct json_document *json, const result_list *results)
{
	json_begin_array(json, "failed");
	ARRAY_FOR_EACH (result, results) {
		if (!result->error[0])
			continue;
		json_begin_object(json, NULL);
		json_add_string(json, "name", result->workload->name);
		json_add_string(json, "error", result->error);
		json_end_object(json);
	}
	json_end_array(json);
}

static void
put_setup(struct json_document *json, const struct run_settings *run, const struct driver *driver)
{
	json_add_string(json, "renderer", driver->renderer);
	json_add_string(json, "vendor", driver->vendor);
	json_add_string(json, "version", driver->version);
	json_add_bool(json, "software", driver->is_software);
	json_add_string(json, "platform", platform_name(driver->platform));
	json_add_string_or_null(json, "node", driver->node);
	json_add_integer(json, "width", run->width);
	json_add_integer(json, "height", run->height);
	json_add_integer(json, "msaa", driver->msaa);
	json_add_count(json, "frame_lag", run->lag);
	json_add_bool(json, "timed_apart", run->has_timing_thread);
}

int
results_write_json(const struct settings *settings, const struct driver *driver,
		   const result_list *results, FILE *out)
{
	CLEANUP(json_document_freep) struct json_document *json = json_document_new(out);

	if (!json)
		return -ENOMEM;
	json_begin_object(json, NULL);
	/* This key comes first: `judder compare` knows the file by it. */
	json_begin_array(json, "benchmarks");
	ARRAY_FOR_EACH (result, results)
		if (!result->error[0] && put_benchmark(json, result) < 0)
			return -ENOMEM;
	json_end_array(json);
	put_failures(json, results);
	put_setup(json, &settings->run, driver);
	json_end_object(json);
	return json_document_status(json);
}
