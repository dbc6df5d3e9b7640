#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "producers/bench/results.h"
#include "producers/bench/summary.h"

#define PLOT_TITLE "samples"

void
results_print_header(const struct settings *settings, const struct driver *driver, FILE *out)
{
	fprintf(out, "Renderer: %s (%s)\n", driver->renderer, driver->vendor);
	fprintf(out, "Driver:   %s, through EGL's %s platform%s%s\n", driver->version,
		platform_name(driver->platform), driver->node[0] ? " on " : "", driver->node);
	fprintf(out, "Target:   %dx%d", settings->run.width, settings->run.height);
	if (driver->msaa > 0)
		fprintf(out, ", %dx MSAA", driver->msaa);
	fputc('\n', out);
	if (driver->is_software)
		fputs("This is a software rasteriser: its GPU times are those of threads on the "
		      "CPU.\n",
		      out);
	fflush(out);
}

static int
plot_width(const struct settings *settings)
{
	return (int)MAX(settings->n_samples, strlen(PLOT_TITLE));
}

void
results_print_columns(const struct settings *settings, FILE *out)
{
	fprintf(out, "\n%7s %7s %7s %7s %7s %7s %6s  %-*s  %s\n", "loops", "side", "min", "median",
		"mean", "max", "spread", plot_width(settings), PLOT_TITLE, "workload");
	fflush(out);
}

static void
print_time(double ms, FILE *out)
{
	struct formatted time = summary_time(ms);

	/* The micro sign is two bytes. */
	fprintf(out, " %*s", strstr(time.text, "µ") ? 8 : 7, time.text);
}

static int
print_side(const struct settings *settings, const struct result *result, const char *side,
	   const double *values, FILE *out)
{
	size_t count = result->cpu_ms.count;
	struct statistics statistics;

	if (statistics_of(values, count, &statistics) < 0)
		return -ENOMEM;
	fprintf(out, "%7" PRIu64 " %7s", result->loops, side);
	print_time(statistics.min, out);
	print_time(statistics.median, out);
	print_time(statistics.avg, out);
	print_time(statistics.max, out);
	if (isnan(summary_spread(&statistics)))
		fprintf(out, " %6s  ", "-");
	else
		fprintf(out, " %5.0f%%  ", summary_spread(&statistics));
	for (size_t i = 0; i < count; i++)
		fputs(summary_bar(&statistics, values[i]), out);
	fprintf(out, "%*s  %s\n", plot_width(settings) - (int)count, "", result->workload->name);
	return 0;
}

/* Each mark is below its sample's bar. */
static void
print_marks(const struct settings *settings, const struct result *result, const char *label,
	    const index_list *indexes, FILE *out)
{
	int column = 0;

	if (indexes->count == 0)
		return;
	fprintf(out, "%54s  ", label);
	ARRAY_FOR_EACH (index, indexes)
		column += fprintf(out, "%*s", (int)*index + 1 - column, "^");
	fprintf(out, "%*s  %s\n", plot_width(settings) - column, "", result->workload->name);
}

int
results_print_row(const struct settings *settings, const struct result *result, FILE *out)
{
	bool is_apart = settings->run.has_timing_thread;

	if (result->error[0]) {
		fprintf(out, "%15s%*s  %s\n", "failed", 41 + plot_width(settings), "",
			result->workload->name);
	} else {
		if (print_side(settings, result, is_apart ? "CPU" : "CPU+GPU", result->cpu_ms.items,
			       out) < 0 ||
		    (is_apart &&
		     print_side(settings, result, "GPU", result->gpu_ms.items, out) < 0))
			return -ENOMEM;
		print_marks(settings, result, "throttled", &result->throttled, out);
		print_marks(settings, result, "late", &result->late, out);
	}
	fflush(out);
	return 0;
}
