#include "cli/verdict.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "metrics/statistics.h"

#define SURFACES_SHOWN 8
#define SPARKLINE_WIDTH 72

struct shown_name
shown_name(const char *name)
{
	static const char ellipsis[] = "...";
	struct shown_name shown;
	size_t length;

	text_copy(shown.text, sizeof(shown.text) - strlen(ellipsis), name);
	length = strlen(shown.text);
	if (name[length] != '\0')
		memcpy(shown.text + length, ellipsis, sizeof(ellipsis));
	text_make_printable(shown.text);
	return shown;
}

int
decimals_for(double value)
{
	double size = fabs(value);

	/* One loop of a benchmark may take less than a microsecond. */
	if (size < 0.00995 && size >= 0.5e-6)
		return size >= 0.000995 ? 4 : size >= 0.0000995 ? 5 : 6;
	return size >= 99.95 || size == 0 ? 0 : size >= 9.995 ? 1 : size >= 0.9995 ? 2 : 3;
}

void
print_figure_cell(double value, FILE *out)
{
	if (isnan(value))
		fprintf(out, " %8s", "-");
	else if (fabs(value) >= 1e8)
		fprintf(out, " %8.2e", value);
	else
		fprintf(out, " %8.*f", decimals_for(value), value);
}

static double
single_value(const struct metric_set *set, const char *name)
{
	const struct metric *metric = metric_find(set, name);

	return metric ? metric->values.items[0] : NAN;
}

static uint64_t
total(const struct metric_set *set, const char *name)
{
	double value = single_value(set, name);

	return value > 0 && value < 0x1p63 ? (uint64_t)value : 0;
}

/* Each bar is the longest frame of its stretch, so that no hitch is averaged away. */
static void
print_sparkline(const struct metric *frame_time, const struct statistics *statistics, FILE *out)
{
	static const char *const bars[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	uint64_t count = frame_time->values.count, width = MIN(count, SPARKLINE_WIDTH);
	/* Jitter alone must not fill the height. */
	double bottom = statistics->median, top = MAX(statistics->max, 2 * bottom);

	fputs("  ", out);
	for (uint64_t bar = 0; bar < width; bar++) {
		double longest = bottom;

		for (uint64_t i = bar * count / width; i < (bar + 1) * count / width; i++)
			longest = MAX(longest, frame_time->values.items[i]);
		fputs(bars[top > bottom ? lround(7 * ((longest - bottom) / (top - bottom))) : 0],
		      out);
	}
	fputc('\n', out);
}

static void
print_figure(const char *before, double value, const char *after, FILE *out)
{
	if (!isnan(value))
		fprintf(out, "%s%.*f%s", before, decimals_for(value), value, after);
}

static void
print_pacing(const struct metric_set *set, const struct metric *frame_time,
	     const struct statistics *times, FILE *out)
{
	fputs("  ", out);
	print_figure("", single_value(set, "fps"), " fps, ", out);
	print_figure("1% low ", single_value(set, "fps_low_1"), "; ", out);
	print_figure("frame time: median ", times->median, " ms", out);
	print_figure(", p99 ", times->p99, " ms", out);
	print_figure(", longest ", times->max, " ms", out);
	fputc('\n', out);
	print_sparkline(frame_time, times, out);
}

static void
print_idle(const struct metric_set *set, FILE *out)
{
	const struct metric *idle = metric_find(set, "idle_time");
	double sum_ms = 0;

	if (!idle)
		return;
	ARRAY_FOR_EACH (ms, &idle->values)
		sum_ms += *ms;
	fprintf(out, "  Not counted: %zu idle gap%s, %s in all.\n", idle->values.count,
		text_plural(idle->values.count),
		format_duration((uint64_t)MIN(MAX(sum_ms * 1e6, 0), 0x1p63)).text);
}

/* With these, the verdict adds up to the app's own count. */
static void
print_other_frames(const struct surface_report *surface, FILE *out)
{
	uint64_t superseded = total(&surface->set, "frames_superseded");

	if (superseded > 0)
		fprintf(out, "  Not counted: %" PRIu64 " frame%s superseded by a newer one.\n",
			superseded, text_plural(superseded));
	if (surface->n_without_fate > 0)
		fprintf(out, "  Not counted: %" PRIu64 " frame%s with no word from the display.\n",
			surface->n_without_fate, text_plural(surface->n_without_fate));
}

static void
print_misses(const struct metric_set *set, FILE *out)
{
	uint64_t late = total(set, "frames_delayed"), dropped = total(set, "frames_dropped");
	uint64_t refreshes = total(set, "missed_refreshes");
	uint64_t frames = total(set, "frames_drawn") + dropped;

	if (late + dropped == 0)
		fprintf(out, "%" PRIu64 " frame%s, none missed", frames, text_plural(frames));
	else
		fprintf(out, "%" PRIu64 " of %" PRIu64 " frame%s missed", late + dropped, frames,
			text_plural(frames));
	if (late > 0)
		fprintf(out, ": %" PRIu64 " late, by %" PRIu64 " refresh%s%s", late, refreshes,
			refreshes == 1 ? "" : "es", late > 1 ? " in all" : "");
	if (dropped > 0)
		fprintf(out, "%s %" PRIu64 " dropped", late ? ";" : ":", dropped);
	fputc('\n', out);
}

static int
print_surface(const struct surface_report *surface, FILE *out)
{
	const struct metric *frame_time = metric_find(&surface->set, "frame_time");
	struct statistics times;

	if (frame_time &&
	    statistics_of(frame_time->values.items, frame_time->values.count, &times) < 0)
		return -ENOMEM;
	fprintf(out, "%s (pid %" PRId32 "): ", shown_name(surface->name).text, surface->pid);
	print_misses(&surface->set, out);
	if (surface->unfinished_ns > 0)
		fprintf(out,
			"  Its last frame never finished: it began %s before the end. The app was "
			"killed, waits or hangs.\n",
			format_duration((uint64_t)surface->unfinished_ns).text);
	if (frame_time)
		print_pacing(&surface->set, frame_time, &times, out);
	print_other_frames(surface, out);
	print_idle(&surface->set, out);
	if (surface->sources.api != API_UNKNOWN)
		fprintf(out, "  %s.\n", frame_sources_describe(surface->sources).text);
	if (surface->timing == TIMING_SUBMIT && total(&surface->set, "frames_drawn") > 0)
		fputs("  These are estimates from submit times: nothing says when frames reached "
		      "the screen.\n",
		      out);
	return 0;
}

/* Other programs do not say when a frame was due, so long frames stand in for missed ones. */
static void
print_long_frames(const struct metric *frame_time, const struct statistics *times, FILE *out)
{
	size_t n_long = 0;

	ARRAY_FOR_EACH (ms, &frame_time->values)
		n_long += *ms > SLOW_FRAME_MEDIANS * times->median;
	if (n_long == 0)
		fprintf(out, "%zu frame%s, none slow", times->count, text_plural(times->count));
	else
		fprintf(out, "%zu of %zu frames slow", n_long, times->count);
	fprintf(out, " (over %.*f ms, 1.5 times the median)",
		decimals_for(SLOW_FRAME_MEDIANS * times->median),
		SLOW_FRAME_MEDIANS * times->median);
}

static int
print_foreign(const struct report *report, FILE *out)
{
	static const char *const totals[][2] = { { "scenic_total_frames_delayed",
						   "missed refreshes" },
						 { "scenic_total_frames_dropped", "dropped" } };
	const struct metric_set *set = &report->set;
	const struct metric *frame_time = metric_find(set, "frame_time");
	struct statistics times;

	if (frame_time &&
	    statistics_of(frame_time->values.items, frame_time->values.count, &times) < 0)
		return -ENOMEM;
	fprintf(out, "%s: ", shown_name(report->source ?: "Report").text);
	if (!frame_time)
		fputs("too few frames for a frame rate", out);
	else
		print_long_frames(frame_time, &times, out);
	for (size_t i = 0; i < ARRAY_SIZE(totals); i++)
		if (total(set, totals[i][0]) > 0)
			fprintf(out, "; %s: %" PRIu64, totals[i][1], total(set, totals[i][0]));
	fputc('\n', out);
	if (frame_time)
		print_pacing(set, frame_time, &times, out);
	return 0;
}

int
verdict_print(const struct report *report, FILE *out)
{
	size_t count = report->surfaces.count, n_missing = 0;

	if (is_bench_source(report->source)) {
		fputs("Benchmark results: each time is that of one loop.\n", out);
		return 0;
	}
	if (count == 0 && (report->source || metric_find(&report->set, "frame_time")))
		return print_foreign(report, out);
	if (count == 0)
		fputs(report->duration_ns > 0 ? "No frames were found.\n"
					      : "No frames were found: the input, or the part "
						"asked for, is empty.\n",
		      out);
	for (size_t i = 0; i < count; i++) {
		const struct surface_report *surface = &report->surfaces.items[i];

		if (i >= SURFACES_SHOWN)
			n_missing += total(&surface->set, "frames_delayed") ||
				     total(&surface->set, "frames_dropped");
		else if (print_surface(surface, out) < 0)
			return -ENOMEM;
	}
	if (count > SURFACES_SHOWN)
		fprintf(out,
			"And %zu more surface%s, %zu with missed frames; --surface picks one.\n",
			count - SURFACES_SHOWN, text_plural(count - SURFACES_SHOWN), n_missing);
	return 0;
}
