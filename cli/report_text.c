/* A report for people. Names come last in a row, so that no name can upset the columns. */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "cli/miss_text.h"
#include "cli/report_formats.h"
#include "cli/verdict.h"
#include "metrics/statistics.h"

#define ROWS_SHOWN 60
#define TABLES_SHOWN 3 /* of surfaces */

static void
print_left_out(size_t count, size_t shown, FILE *out)
{
	if (count > shown)
		fprintf(out, "  and %zu more, which --format json lists\n", count - shown);
}

static int
print_series(const struct metric *metric, FILE *out)
{
	struct statistics statistics;

	if (statistics_of(metric->values.items, metric->values.count, &statistics) < 0)
		return -ENOMEM;
	fprintf(out, " %8zu", statistics.count);
	print_figure_cell(statistics.min, out);
	print_figure_cell(statistics.median, out);
	print_figure_cell(statistics.avg, out);
	print_figure_cell(statistics.p99, out);
	print_figure_cell(statistics.max, out);
	fprintf(out, "  %s\n", shown_name(metric->name).text);
	return 0;
}

/* A count or a rate, or the range of several. */
static void
print_total(const struct metric *metric, FILE *out)
{
	double min = metric->values.items[0], max = min;

	ARRAY_FOR_EACH (value, &metric->values) {
		min = MIN(min, *value);
		max = MAX(max, *value);
	}
	fprintf(out, " %8.*f  %s", min == floor(min) ? 0 : decimals_for(min), min,
		shown_name(metric->name).text);
	if (max > min)
		fprintf(out, " at the least, and %.0f at the most", max);
	fputc('\n', out);
}

/* The tree shows spans better, if there is one. */
static int
print_metrics(const struct report *report, const struct metric_set *set, const char *title,
	      FILE *out)
{
	const struct metric *frame_time = metric_find(set, "frame_time");
	size_t n_series = 0, n_totals = 0;

	METRICS_FOR_EACH (metric, set) {
		if (metric->unit != METRIC_MS ||
		    (report->spans.count > 0 &&
		     strncmp(metric->name, "span/", strlen("span/")) == 0))
			continue;
		if (n_series++ == 0)
			fprintf(out, "\n%s, in ms\n %8s %8s %8s %8s %8s %8s\n", title, "count",
				"min", "median", "mean", "p99", "max");
		if (n_series == 1 && frame_time && print_series(frame_time, out) < 0)
			return -ENOMEM;
		if (n_series <= ROWS_SHOWN && metric != frame_time && print_series(metric, out) < 0)
			return -ENOMEM;
	}
	print_left_out(n_series, ROWS_SHOWN, out);
	METRICS_FOR_EACH (metric, set) {
		if (metric->unit == METRIC_MS)
			continue;
		if (n_totals++ == 0)
			fputc('\n', out);
		print_total(metric, out);
	}
	return 0;
}

static int
by_total_downward(const void *a, const void *b)
{
	return COMPARE(*(const double *)b, *(const double *)a);
}

/* A large tree shows its largest spans, whose parents are at least as large. */
static int
print_spans(const struct report *report, FILE *out)
{
	size_t count = report->spans.count, shown = 0;
	autofree double *totals = calloc(count + 1, sizeof(*totals));

	if (!totals)
		return -ENOMEM;
	if (count == 0)
		return 0;
	for (size_t i = 0; i < count; i++)
		totals[i] = report->spans.items[i].total_ms;
	qsort(totals, count, sizeof(*totals), by_total_downward);
	fprintf(out, "\nSpans, in ms\n %8s %8s %8s %8s %8s\n", "count", "total", "self", "mean",
		"max");
	ARRAY_FOR_EACH (span, &report->spans) {
		if (span->total_ms < totals[MIN(count, ROWS_SHOWN) - 1] || shown == ROWS_SHOWN)
			continue;
		shown++;
		fprintf(out, " %8" PRIu64, span->count);
		print_figure_cell(span->total_ms, out);
		print_figure_cell(span->self_ms, out);
		print_figure_cell(span->total_ms / (double)span->count, out);
		print_figure_cell(span->max_ms, out);
		fprintf(out, "  %*s%s\n", 2 * (int)span->depth, "", shown_name(span->name).text);
	}
	print_left_out(count, shown, out);
	return 0;
}

static void
print_counter(const struct counter_report *counter, FILE *out)
{
	bool is_bytes = strcmp(counter->unit, "bytes") == 0 && counter->max >= 0x1p20;
	double scale = is_bytes ? 0x1p-20 : 1;

	print_figure_cell(counter->min * scale, out);
	print_figure_cell(counter->avg * scale, out);
	print_figure_cell(counter->max * scale, out);
	fprintf(out, "  %s", shown_name(counter->name).text);
	if (counter->unit[0])
		fprintf(out, ", in %s", shown_name(is_bytes ? "MiB" : counter->unit).text);
	if (counter->process && counter->process[0] && !strstr(counter->name, counter->process))
		fprintf(out, " (%s)", shown_name(counter->process).text);
	fputc('\n', out);
}

static void
print_counters(const struct report *report, FILE *out)
{
	size_t count = report->counters.count;

	if (count > 0)
		fprintf(out, "\nCounters\n %8s %8s %8s\n", "min", "mean", "peak");
	for (size_t i = 0; i < MIN(count, ROWS_SHOWN); i++)
		print_counter(&report->counters.items[i], out);
	print_left_out(count, ROWS_SHOWN, out);
}

static int
print_notes(const struct report *report, FILE *out)
{
	if (report->notes.count > 0)
		fputs("\nNotes\n", out);
	ARRAY_FOR_EACH (note, &report->notes) {
		autofree char *text = strdup(*note);

		if (!text)
			return -ENOMEM;
		text_make_printable(text);
		fprintf(out, "  %s\n", text);
	}
	return 0;
}

int
report_write_text(const struct report *report, FILE *out)
{
	int r = verdict_print(report, out) ?: misses_print(report, out);

	for (size_t i = 0; r == 0 && i < MIN(report->surfaces.count, TABLES_SHOWN); i++) {
		const struct surface_report *surface = &report->surfaces.items[i];
		char title[sizeof(struct shown_name) + 32];

		snprintf(title, sizeof(title), "%s (pid %" PRId32 ")",
			 shown_name(surface->name).text, surface->pid);
		r = print_metrics(report, &surface->set, title, out);
	}
	if (r == 0)
		r = print_metrics(report, &report->set, "Times", out);
	if (r == 0)
		r = print_spans(report, out);
	print_counters(report, out);
	return r < 0 ? r : print_notes(report, out);
}
