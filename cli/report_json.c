#include <math.h>

#include "base/json_document.h"
#include "cli/report_formats.h"
#include "metrics/metric_json.h"
#include "metrics/miss_groups.h"

static int
put_metric(struct json_document *json, const struct metric *metric)
{
	return json_add_metric(json, metric->name, metric->unit, metric->values.items,
			       metric->values.count);
}

static int
put_top_metrics(struct json_document *json, const struct report *report)
{
	const struct metric *metric = NULL;
	int r = 0;

	json_begin_object(json, "metrics");
	while (r == 0 && (metric = report_next_metric(report, metric)))
		r = put_metric(json, metric);
	json_end_object(json);
	return r;
}

static int
put_surfaces(struct json_document *json, const struct report *report)
{
	json_begin_array(json, "surfaces");
	ARRAY_FOR_EACH (surface, &report->surfaces) {
		json_begin_object(json, NULL);
		json_add_string(json, "name", surface->name);
		json_add_integer(json, "pid", surface->pid);
		json_add_string(json, "timing", report_timing_name(surface->timing));
		if (surface->sources.api != API_UNKNOWN) {
			json_add_string(json, "api", api_id(surface->sources.api));
			json_add_string(json, "gpu_source", gpu_source_id(surface->sources.gpu));
			json_add_string(json, "display_source",
					display_source_id(surface->sources.display));
		}
		json_begin_object(json, "metrics");
		METRICS_FOR_EACH (metric, &surface->set) {
			int r = put_metric(json, metric);

			if (r < 0)
				return r;
		}
		json_end_object(json);
		json_end_object(json);
	}
	json_end_array(json);
	return 0;
}

static void
put_evidence(struct json_document *json, const struct evidence *evidence)
{
	json_begin_object(json, "evidence");
	if (evidence->lack)
		json_add_string(json, "missing", lack_name(evidence->lack));
	if (evidence->earlier_frame)
		json_add_count(json, "earlier_frame", evidence->earlier_frame);
	for (const struct evidence_field *field = evidence_numbers; field->key; field++)
		if (isfinite(evidence_number(evidence, field)))
			json_add_number(json, field->key, evidence_number(evidence, field));
	for (const struct evidence_field *field = evidence_names; field->key; field++)
		if (evidence_name(evidence, field))
			json_add_string(json, field->key, evidence_name(evidence, field));
	json_end_object(json);
}

void
report_add_miss_json(struct json_document *json, const struct missed_frame *missed)
{
	json_add_count(json, "refreshes", missed->refreshes);
	json_add_bool(json, "dropped", missed->is_dropped);
	if (missed->state)
		json_add_string(json, "app_state", missed->state);
	json_add_string(json, "cause", cause_name(missed->evidence.cause));
	json_add_string(json, "explanation", evidence_describe(&missed->evidence).text);
	put_evidence(json, &missed->evidence);
}

static void
put_frame_id(struct json_document *json, const struct report *report,
	     const struct missed_frame *missed)
{
	const struct surface_report *surface = &report->surfaces.items[missed->surface];

	json_add_string(json, "surface", surface->name);
	json_add_integer(json, "pid", surface->pid);
	json_add_count(json, "frame", missed->frame);
}

static void
put_missed(struct json_document *json, const struct report *report)
{
	json_begin_array(json, "missed");
	ARRAY_FOR_EACH (missed, &report->missed) {
		json_begin_object(json, NULL);
		put_frame_id(json, report, missed);
		json_add_integer(json, "ts", missed->ts_ns);
		report_add_miss_json(json, missed);
		json_end_object(json);
	}
	json_end_array(json);
}

static int
put_causes(struct json_document *json, const struct report *report)
{
	miss_groups groups;
	int r = miss_groups_find(report, &groups);

	json_begin_array(json, "missed_by_cause");
	ARRAY_FOR_EACH (group, &groups) {
		json_begin_object(json, NULL);
		json_add_string(json, "cause", cause_name(group->cause));
		if (group->state)
			json_add_string(json, "app_state", group->state);
		json_add_count(json, "frames", group->n_frames);
		json_add_count(json, "refreshes", group->refreshes);
		json_begin_object(json, "worst");
		put_frame_id(json, report, group->worst);
		json_end_object(json);
		json_end_object(json);
	}
	json_end_array(json);
	free(groups.items);
	return r;
}

void
report_add_counter_json(struct json_document *json, const struct counter_report *counter)
{
	json_add_string(json, "unit", counter->unit ? counter->unit : "");
	json_add_number(json, "min", counter->min);
	json_add_number(json, "max", counter->max);
	json_add_number(json, "avg", counter->avg);
}

static void
put_counters(struct json_document *json, const struct report *report)
{
	json_begin_object(json, "counters");
	ARRAY_FOR_EACH (counter, &report->counters) {
		json_begin_object(json, counter->name);
		report_add_counter_json(json, counter);
		json_end_object(json);
	}
	json_end_object(json);
}

void
report_add_span_json(struct json_document *json, const struct span_node *span)
{
	json_add_string(json, "name", span->name);
	json_add_count(json, "count", span->count);
	json_add_number(json, "total_ms", span->total_ms);
	json_add_number(json, "self_ms", span->self_ms);
	json_add_number(json, "max_ms", span->max_ms);
}

/* Each level of spans is two of JSON, which leaves the deepest tree well within yajl's 128. */
static void
put_span_tree(struct json_document *json, const struct report *report)
{
	const struct span_node *end = report->spans.items + report->spans.count;

	json_begin_array(json, "span_tree");
	ARRAY_FOR_EACH (span, &report->spans) {
		unsigned next_depth = span + 1 < end ? span[1].depth : report->spans.items[0].depth;

		json_begin_object(json, NULL);
		report_add_span_json(json, span);
		if (next_depth > span->depth) {
			json_begin_array(json, "children");
			continue;
		}
		json_end_object(json);
		for (unsigned depth = span->depth; depth > next_depth; depth--) {
			json_end_array(json);
			json_end_object(json);
		}
	}
	json_end_array(json);
}

int
report_write_json(const struct report *report, FILE *out)
{
	CLEANUP(json_document_freep) struct json_document *json = json_document_new(out);
	int r;

	if (!json)
		return -ENOMEM;
	json_begin_object(json, NULL);
	/* This key comes first: a saved report is recognised by it. */
	r = put_top_metrics(json, report);
	if (r < 0)
		return r;
	if (report->source)
		json_add_string(json, "source", report->source);
	json_add_integer(json, "start", report->start_ns);
	json_add_number(json, "duration_ms", ns_to_ms(report->duration_ns));
	if (report->has_surfaces) {
		r = put_surfaces(json, report);
		put_missed(json, report);
		if (r < 0 || (r = put_causes(json, report)) < 0)
			return r;
	}
	put_counters(json, report);
	if (report->spans.count > 0)
		put_span_tree(json, report);
	json_add_strings(json, "notes", (const char *const *)report->notes.items,
			 report->notes.count);
	json_end_object(json);
	return json_document_status(json);
}
