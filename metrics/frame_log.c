#include "metrics/frame_log.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "metrics/frame_log_clock.h"
#include "metrics/pacing.h"

#define MAX_CHAINS_NAMED 10

/* Whatever its case, and with or without "0x" and leading zeros. */
static bool
is_same_address(const char *a, const char *b)
{
	const char *texts[] = { a, b };

	if (!*a || !*b)
		return *a == *b;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		if (strncasecmp(texts[i], "0x", 2) == 0)
			texts[i] += 2;
		texts[i] += strspn(texts[i], "0");
	}
	return strcasecmp(texts[0], texts[1]) == 0;
}

static bool
is_named(const struct swap_chain *chain, const char *wanted)
{
	char pid[16];
	size_t length = (size_t)snprintf(pid, sizeof(pid), "%" PRIu32, chain->pid);

	if (strncmp(wanted, pid, length) == 0 && wanted[length] == ':')
		return is_same_address(wanted + length + 1, chain->address);
	return strcmp(wanted, pid) == 0 || strcasecmp(wanted, chain->application) == 0 ||
	       is_same_address(wanted, chain->address);
}

/* The earliest of those with the most rows, or NULL. */
static const struct swap_chain *
choose_chain(const struct frame_log *log, const char *wanted)
{
	const struct swap_chain *chosen = NULL;

	ARRAY_FOR_EACH (chain, &log->chains) {
		if ((!wanted || is_named(chain, wanted)) &&
		    chain->n_rows > (chosen ? chosen->n_rows : 0))
			chosen = chain;
	}
	return chosen;
}

static int
by_application(const void *a, const void *b)
{
	const struct swap_chain *first = a, *second = b;
	int order = strcasecmp(first->application, second->application);

	if (order == 0)
		order = COMPARE(first->pid, second->pid);
	return order ? order : strcmp(first->address, second->address);
}

static int
by_rows(const void *a, const void *b)
{
	const struct swap_chain *first = a, *second = b;

	return first->n_rows != second->n_rows ? COMPARE(second->n_rows, first->n_rows)
					       : by_application(a, b);
}

/* Each application, and after it its chains. */
static void
add_choices(struct swap_chain *chains, size_t count, struct report *report)
{
	qsort(chains, count, sizeof(*chains), by_application);
	for (size_t i = 0; i < count; i++) {
		if (strcasecmp(chains[i].application, i > 0 ? chains[i - 1].application : "") != 0)
			report_add_choice(report, "%s", chains[i].application);
		report_add_choice(report, "%" PRIu32 ":%s", chains[i].pid, chains[i].address);
	}
}

static void
describe_chain(FILE *stream, const struct swap_chain *chain)
{
	fprintf(stream, "%" PRIu32 ":%s (%s%s%zu row%s)", chain->pid, chain->address,
		chain->application, *chain->application ? ", " : "", chain->n_rows,
		chain->n_rows == 1 ? "" : "s");
}

static int
note_others(struct swap_chain *others, size_t count, const struct swap_chain *chosen,
	    struct report *report)
{
	autofree char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	if (!stream)
		return -ENOMEM;
	qsort(others, count, sizeof(*others), by_rows);
	fputs("this is swap chain ", stream);
	describe_chain(stream, chosen);
	for (size_t i = 0; i < MIN(count, MAX_CHAINS_NAMED); i++) {
		fputs(i == 0 ? "; --surface picks another: " : ", ", stream);
		describe_chain(stream, &others[i]);
	}
	if (count > MAX_CHAINS_NAMED)
		fprintf(stream, " and %zu more", count - MAX_CHAINS_NAMED);
	if (fclose(stream) != 0)
		return -ENOMEM;
	report_note(report, "%s", text);
	return 0;
}

static int
list_chains(const struct frame_log *log, const struct swap_chain *chosen, bool needs_choices,
	    struct report *report)
{
	autofree struct swap_chain *chains = calloc(log->chains.count + 1, sizeof(*chains));
	size_t count = 0;

	if (!chains)
		return -ENOMEM;
	ARRAY_FOR_EACH (chain, &log->chains) {
		if (chain != chosen && chain->n_rows > 0)
			chains[count++] = *chain;
	}
	if (chosen && count > 0 && note_others(chains, count, chosen, report) < 0)
		return -ENOMEM;
	if (chosen)
		chains[count++] = *chosen;
	if (needs_choices)
		add_choices(chains, count, report);
	return 0;
}

static double
display_latency(const struct frame_log *log, const struct frame_log_row *row)
{
	const char *busy = log->columns[COLUMN_CPU_BUSY].name;

	if (log->columns[COLUMN_DISPLAY_LATENCY].name)
		return row->cells[COLUMN_DISPLAY_LATENCY];
	if (busy && strcmp(busy, "MsCPUBusy") == 0)
		return row->cells[COLUMN_CPU_BUSY] + row->cells[COLUMN_UNTIL_DISPLAYED];
	return NAN;
}

/* Old versions have a column for it; new ones give a dropped frame no time on screen. */
static enum frame_outcome
outcome_of(const struct frame_log *log, const struct frame_log_row *row)
{
	enum frame_log_column shown = log->columns[COLUMN_DISPLAY_LATENCY].name
					      ? COLUMN_DISPLAY_LATENCY
					      : COLUMN_UNTIL_DISPLAYED;

	if (!isnan(row->cells[COLUMN_DROPPED]))
		return row->cells[COLUMN_DROPPED] != 0 ? FRAME_DROPPED : FRAME_DRAWN;
	if (!log->columns[shown].name)
		return FRAME_UNKNOWN;
	return isnan(row->cells[shown]) ? FRAME_DROPPED : FRAME_DRAWN;
}

static void
add_frame(const struct frame_log *log, const struct frame_log_row *row, struct frame_row frame,
	  struct metric_set *set)
{
	const struct {
		const char *name;
		double ms;
	} values[] = {
		{ "frame_time", row->cells[COLUMN_FRAME_TIME] },
		{ "cpu_busy", row->cells[COLUMN_CPU_BUSY] },
		{ "gpu_busy", row->cells[COLUMN_GPU_BUSY] },
		{ "display_latency", display_latency(log, row) },
		{ "animation_error", row->cells[COLUMN_ANIMATION_ERROR] },
	};
	uint32_t index = metric_set_add_frame(set, frame);

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		if (!isnan(values[i].ms))
			metric_add_to_frame(set, values[i].name, index, values[i].ms);
	}
}

/* With a log_interval, MangoHud writes only the frame that is current at each interval. */
static void
note_sampling(const struct frame_log *log, const struct frame_log_times *times,
	      struct report *report)
{
	size_t n_apart = 0;

	for (size_t i = 1; i < log->rows.count; i++) {
		double step_ms =
			ns_to_ms(times->starts_ns.items[i] - times->starts_ns.items[i - 1]);

		n_apart += step_ms > 2 * log->rows.items[i - 1].cells[COLUMN_FRAME_TIME];
	}
	if (n_apart > 0 && 2 * n_apart >= log->rows.count)
		report_note(report,
			    "the log has only a sample of the frames, so it may miss slow ones: "
			    "give MangoHud log_interval=0");
}

static void
note_gaps(const struct frame_log *log, const struct frame_log_times *times,
	  const struct report_options *options, struct report *report)
{
	if (log->rows.count == 0)
		report_note(report, "the log has no rows");
	else if (!log->columns[COLUMN_FRAME_TIME].name)
		report_note(
			report,
			"no frame rate, since there is no column MsBetweenPresents or FrameTime");
	else if (!metric_find(&report->set, "frame_time"))
		report_note(report, "no frame rate, since no row%s has a number under %s",
			    report->set.frames.count == 0 ? " in the window" : "",
			    log->columns[COLUMN_FRAME_TIME].name);
	if (!times->uses_clock && (options->from_ns > 0 || options->to_ns < INT64_MAX))
		report_note(
			report,
			"the window goes by summed frame times, for lack of a usable time column");
	if (log->rows.count > 0 && options->from_ns == 0 &&
	    frame_log_row_is_older_than_log(log, log->rows.items))
		report_note(report, "the first frame time is longer than the log had been running: "
				    "--from 1ms leaves it out");
	if (log->kind == FRAME_LOG_MANGOHUD)
		note_sampling(log, times, report);
}

static int
measure_chain(const struct frame_log *log, uint32_t chain, const struct report_options *options,
	      struct report *report)
{
	struct frame_log_times times = { 0 };
	int r = frame_log_get_times(log, chain, &times);
	size_t number = 0;

	if (r == 0) {
		report_set_extent(report, options, 0, times.end_ns);
		ARRAY_FOR_EACH (row, &log->rows) {
			struct frame_row frame = { .outcome = outcome_of(log, row) };

			if (row->chain != chain)
				continue;
			frame.ts_ns = times.starts_ns.items[number];
			frame.number = number++;
			if (report_covers(report, options, frame.ts_ns))
				add_frame(log, row, frame, &report->set);
		}
		pacing_add_rates(&report->set);
		note_gaps(log, &times, options, report);
	}
	free(times.starts_ns.items);
	return r;
}

void
frame_log_measure(const struct frame_log *log, const struct report_options *options,
		  struct report *report)
{
	const struct swap_chain *chosen = choose_chain(log, options->surface);
	uint32_t chain = chosen ? (uint32_t)(chosen - log->chains.items) : 0;

	report->source = log->kind == FRAME_LOG_PRESENTMON ? "PresentMon" : "MangoHud";
	report->has_chosen = options->surface && chosen;
	if (list_chains(log, chosen, options->surface != NULL, report) < 0)
		report->is_incomplete = true;
	if ((chosen || !options->surface) && measure_chain(log, chain, options, report) < 0)
		report->is_incomplete = true;
}
