#include "cli/saved_report_parser.h"

#include <math.h>

#include "cli/json_walk.h"
#include "cli/report_formats.h"
#include "metrics/spans.h"

enum place {
	IN_DOCUMENT,
	IN_UNKNOWN,
	IN_REPORT,
	IN_METRICS,
	IN_METRIC,
	IN_VALUES,
	IN_SURFACES,
	IN_SURFACE,
	IN_MISSES,
	IN_MISS,
	IN_EVIDENCE,
	IN_COUNTERS,
	IN_COUNTER,
	IN_SPANS,
	IN_SPAN,
	IN_NOTES,
};

static const struct json_path paths[] = {
	{ IN_DOCUMENT, JSON_OBJECT, NULL, IN_REPORT },
	{ IN_REPORT, JSON_OBJECT, "metrics", IN_METRICS },
	{ IN_METRICS, JSON_OBJECT, NULL, IN_METRIC },
	{ IN_METRIC, JSON_ARRAY, "values", IN_VALUES },
	{ IN_REPORT, JSON_ARRAY, "surfaces", IN_SURFACES },
	{ IN_SURFACES, JSON_OBJECT, NULL, IN_SURFACE },
	{ IN_SURFACE, JSON_OBJECT, "metrics", IN_METRICS },
	{ IN_REPORT, JSON_ARRAY, "missed", IN_MISSES },
	{ IN_MISSES, JSON_OBJECT, NULL, IN_MISS },
	{ IN_MISS, JSON_OBJECT, "evidence", IN_EVIDENCE },
	{ IN_REPORT, JSON_OBJECT, "counters", IN_COUNTERS },
	{ IN_COUNTERS, JSON_OBJECT, NULL, IN_COUNTER },
	{ IN_REPORT, JSON_ARRAY, "span_tree", IN_SPANS },
	{ IN_SPANS, JSON_OBJECT, NULL, IN_SPAN },
	{ IN_SPAN, JSON_ARRAY, "children", IN_SPANS },
	{ IN_REPORT, JSON_ARRAY, "notes", IN_NOTES },
};

#define LAST(array) (&(array)->items[(array)->count - 1])

static const char *const sources[] = { "judder",   "Chromium",          "Scenic", "PresentMon",
				       "MangoHud", REPORT_SOURCE_BENCH, NULL };

struct parser {
	struct report *report;
	surface_names *owners;
	enum place
		open_item; /* the surface, miss or counter being read, which is its array's last */
	bool has_metrics;
	uint64_t n_bad_metrics;

	/* The metric being read, which joins its set at its end. */
	char *metric_name;
	enum metric_unit unit;
	ARRAY_OF(double) values;
	bool has_unit, has_bad_value;

	size_t open_spans[SPAN_TREE_MAX_DEPTH];
	unsigned n_open_spans;
};

static const char *
known_text(const char *const *known, const char *text)
{
	while (*known && strcmp(*known, text) != 0)
		known++;
	return *known;
}

static int
set_text(char **text, const char *value)
{
	char *copy = strdup(value);

	if (!copy)
		return -ENOMEM;
	free(*text);
	*text = copy;
	return 0;
}

static void
take_number(const struct json_value *value, const char *key, double *out)
{
	if (json_has_key(value, key))
		*out = json_number_of(value);
}

static int
take_text(const struct json_value *value, const char *key, char **out)
{
	return json_has_key(value, key) ? set_text(out, value->text) : 0;
}

static void
take_count(const struct json_value *value, const char *key, uint64_t *out)
{
	if (json_has_key(value, key))
		*out = strtoull(value->text, NULL, 10);
}

static void
take_time(const struct json_value *value, const char *key, int64_t *out)
{
	if (json_has_key(value, key))
		*out = strtoll(value->text, NULL, 10);
}

static void
take_pid(const struct json_value *value, int32_t *out)
{
	if (json_has_key(value, "pid"))
		*out = (int32_t)strtoll(value->text, NULL, 10);
}

static int
take_of_report(struct report *report, const struct json_value *value)
{
	take_time(value, "start", &report->start_ns);
	if (json_has_key(value, "duration_ms") && json_number_of(value) > 0)
		report->duration_ns = llround(MIN(json_number_of(value) * 1e6, 0x1p62));
	if (json_has_key(value, "source"))
		report->source = known_text(sources, value->text);
	return 0;
}

static int
take_of_metric(struct parser *parser, const struct json_value *value)
{
	for (enum metric_unit unit = METRIC_MS; unit <= METRIC_FPS; unit++) {
		if (json_has_key(value, "unit") &&
		    strcmp(value->text, metric_unit_name(unit)) == 0) {
			parser->unit = unit;
			parser->has_unit = true;
		}
	}
	return 0;
}

static int
take_of_surface(struct surface_report *surface, const struct json_value *value)
{
	take_pid(value, &surface->pid);
	if (json_has_key(value, "timing") &&
	    strcmp(value->text, report_timing_name(TIMING_PRESENTED)) == 0)
		surface->timing = TIMING_PRESENTED;
	if (json_has_key(value, "api"))
		surface->sources.api = frame_sources_from_ids(value->text, NULL, NULL).api;
	if (json_has_key(value, "gpu_source"))
		surface->sources.gpu = frame_sources_from_ids(NULL, value->text, NULL).gpu;
	if (json_has_key(value, "display_source"))
		surface->sources.display = frame_sources_from_ids(NULL, NULL, value->text).display;
	return take_text(value, "name", &surface->name);
}

static int
take_of_miss(struct report *report, struct surface_name *owner, const struct json_value *value)
{
	struct missed_frame *missed = LAST(&report->missed);

	take_pid(value, &owner->pid);
	take_count(value, "frame", &missed->frame);
	take_count(value, "refreshes", &missed->refreshes);
	take_time(value, "ts", &missed->ts_ns);
	if (json_has_key(value, "dropped"))
		missed->is_dropped = strcmp(value->text, "true") == 0;
	if (json_has_key(value, "cause"))
		missed->evidence.cause = cause_named(value->text);
	if (json_has_key(value, "app_state") && value->text[0])
		missed->state = report_keep_text(report, value->text);
	return take_text(value, "surface", &owner->name);
}

static int
take_of_evidence(struct report *report, const struct json_value *value)
{
	struct evidence *evidence = &LAST(&report->missed)->evidence;

	take_count(value, "earlier_frame", &evidence->earlier_frame);
	if (json_has_key(value, "missing"))
		evidence->lack = lack_named(value->text);
	for (const struct evidence_field *field = evidence_numbers; field->key; field++)
		if (json_has_key(value, field->key))
			evidence_set_number(evidence, field, json_number_of(value));
	for (const struct evidence_field *field = evidence_names; field->key; field++)
		if (json_has_key(value, field->key) && value->type == JSON_STRING)
			evidence_set_name(evidence, field, report_keep_text(report, value->text));
	return 0;
}

static int
take_of_counter(struct counter_report *counter, const struct json_value *value)
{
	take_number(value, "min", &counter->min);
	take_number(value, "max", &counter->max);
	take_number(value, "avg", &counter->avg);
	return take_text(value, "unit", &counter->unit);
}

static int
take_of_span(struct span_node *span, const struct json_value *value)
{
	take_count(value, "count", &span->count);
	take_number(value, "total_ms", &span->total_ms);
	take_number(value, "self_ms", &span->self_ms);
	take_number(value, "max_ms", &span->max_ms);
	return take_text(value, "name", &span->name);
}

static int
take_sample(struct parser *parser, const struct json_value *value)
{
	double number = json_number_of(value);

	parser->has_bad_value |= isnan(number);
	return ARRAY_APPEND(&parser->values, number);
}

static int
take(struct parser *parser, enum place place, const struct json_value *value)
{
	struct report *report = parser->report;

	switch (place) {
	case IN_REPORT:
		return take_of_report(report, value);
	case IN_METRIC:
		return take_of_metric(parser, value);
	case IN_VALUES:
		return take_sample(parser, value);
	case IN_SURFACE:
		return take_of_surface(LAST(&report->surfaces), value);
	case IN_MISS:
		return take_of_miss(report, LAST(parser->owners), value);
	case IN_EVIDENCE:
		return take_of_evidence(report, value);
	case IN_COUNTER:
		return take_of_counter(LAST(&report->counters), value);
	case IN_SPAN:
		return take_of_span(
			&report->spans.items[parser->open_spans[parser->n_open_spans - 1]], value);
	case IN_NOTES:
		report_note(report, "%s", value->text);
		return 0;
	default:
		return 0;
	}
}

static int
begin_miss(struct parser *parser)
{
	struct missed_frame missed = { 0 };

	evidence_init(&missed.evidence);
	if (ARRAY_APPEND(parser->owners, (struct surface_name){ 0 }) < 0 ||
	    set_text(&LAST(parser->owners)->name, "") < 0)
		return -ENOMEM;
	return ARRAY_APPEND(&parser->report->missed, missed);
}

static int
begin_span(struct parser *parser)
{
	struct report *report = parser->report;

	if (parser->n_open_spans == SPAN_TREE_MAX_DEPTH)
		return -ELOOP;
	if (ARRAY_APPEND(&report->spans, (struct span_node){ .depth = parser->n_open_spans }) < 0)
		return -ENOMEM;
	parser->open_spans[parser->n_open_spans++] = report->spans.count - 1;
	return set_text(&LAST(&report->spans)->name, "");
}

static int
begin(struct parser *parser, enum place place, const char *key)
{
	struct report *report = parser->report;

	parser->has_metrics |= place == IN_METRICS;
	report->has_surfaces |= place == IN_SURFACES;
	if (place == IN_SURFACE || place == IN_MISS || place == IN_COUNTER)
		parser->open_item = place;
	switch (place) {
	case IN_METRIC:
		parser->values.count = 0;
		parser->has_unit = parser->has_bad_value = false;
		return set_text(&parser->metric_name, key);
	case IN_SURFACE:
		return ARRAY_APPEND(&report->surfaces, (struct surface_report){ 0 })
			       ?: set_text(&LAST(&report->surfaces)->name, "");
	case IN_MISS:
		return begin_miss(parser);
	case IN_COUNTER:
		return ARRAY_APPEND(&report->counters,
				    (struct counter_report){ .min = NAN, .max = NAN, .avg = NAN })
			       ?: set_text(&LAST(&report->counters)->name, key)
			       ?: set_text(&LAST(&report->counters)->unit, "");
	case IN_SPAN:
		return begin_span(parser);
	default:
		return 0;
	}
}

static int
visit(void *parser, int place, const struct json_value *value)
{
	if (value->type != JSON_OBJECT && value->type != JSON_ARRAY)
		return take(parser, place, value);
	if (place == IN_VALUES)
		return take_sample(parser, value) ?: IN_UNKNOWN;
	place = json_follow(paths, ARRAY_SIZE(paths), place, value);
	return place ? begin(parser, place, value->key) ?: place : IN_UNKNOWN;
}

static int
end_metric(struct parser *parser)
{
	struct report *report = parser->report;
	struct metric_set *set =
		parser->open_item == IN_SURFACE ? &LAST(&report->surfaces)->set : &report->set;
	struct metric *metric;

	if (!parser->has_unit || parser->has_bad_value || parser->values.count == 0 ||
	    metric_find(set, parser->metric_name)) {
		parser->n_bad_metrics++;
		return 0;
	}
	metric = metric_get(set, parser->metric_name, parser->unit);
	if (!metric || ARRAY_RESERVE(&metric->values, parser->values.count) < 0)
		return -ENOMEM;
	ARRAY_FOR_EACH (value, &parser->values)
		metric_append(set, metric, *value);
	return 0;
}

static int
leave(void *context, int place)
{
	struct parser *parser = context;

	if (place == (int)parser->open_item)
		parser->open_item = IN_DOCUMENT;
	parser->n_open_spans -= place == IN_SPAN;
	return place == IN_METRIC ? end_metric(parser) : 0;
}

static void
drop_open_item(struct parser *parser)
{
	struct report *report = parser->report;

	if (parser->open_item == IN_SURFACE) {
		free(LAST(&report->surfaces)->name);
		metric_set_deinit(&LAST(&report->surfaces)->set);
		report->surfaces.count--;
	} else if (parser->open_item == IN_COUNTER) {
		free(LAST(&report->counters)->name);
		free(LAST(&report->counters)->unit);
		report->counters.count--;
	} else if (parser->open_item == IN_MISS) {
		report->missed.count--;
	}
}

int
saved_report_parse(struct trace_input input, struct report *report, surface_names *owners)
{
	struct parser parser = { .report = report, .owners = owners };
	int r = json_walk(input, (struct json_visitor){ visit, leave, &parser });

	free(parser.values.items);
	free(parser.metric_name);
	if (r == -EILSEQ) {
		drop_open_item(&parser);
		report_note(report,
			    "the saved report is cut short or damaged; the rest is left out");
	} else if (r < 0) {
		return r;
	}
	report_note_count(report,
			  "saved metrics left out for a repeated name, an unknown unit, or values "
			  "that are missing or no numbers",
			  parser.n_bad_metrics);
	return parser.has_metrics ? 0 : -EBADMSG;
}
