/* A comparison for people. Names come last in a row, so that no name can upset the columns. */
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/comparison.h"
#include "cli/verdict.h"

#define ROWS_SHOWN 60
#define NAMES_SHOWN 6
#define NOTES_SHOWN 8
#define ROW_FORMAT " %9s %9s %9s %9s %9s  %-7s  "

static struct formatted
figure(double value, enum metric_unit unit, bool is_signed, const char *suffix)
{
	bool is_whole = unit == METRIC_COUNT && fabs(value - round(value)) < 0.05;
	int decimals = unit == METRIC_COUNT ? !is_whole : decimals_for(value);
	double shown = is_whole ? round(value) : value;
	const char *sign = shown < 0 ? "-" : shown > 0 && is_signed ? "+" : "";
	struct formatted out = { "?" };

	if (isfinite(shown) && fabs(shown) >= 1e6)
		snprintf(out.text, sizeof(out.text), "%s%.1e%s", sign, fabs(shown), suffix);
	else if (isfinite(shown))
		snprintf(out.text, sizeof(out.text), "%s%.*f%s", sign, decimals, fabs(shown),
			 suffix);
	return out;
}

static struct formatted
show_value(const struct row *row, double value)
{
	return figure(value, row_unit(row), false, "");
}

struct shown_change {
	struct formatted value, low, high;
};

static struct shown_change
show_change(const struct row *row, bool wants_percent)
{
	bool in_percent = wants_percent && row->change.old_value != 0;
	const struct estimate *change = in_percent ? &row->change.percent : &row->change.difference;
	enum metric_unit unit = in_percent ? METRIC_COUNT : row_unit(row);
	const char *suffix = in_percent ? "%" : "";

	return (struct shown_change){ figure(change->value, unit, true, suffix),
				      figure(change->low, unit, true, suffix),
				      figure(change->high, unit, true, suffix) };
}

static int
print_note(const struct side_run *run, const char *note, FILE *out)
{
	autofree char *printable = strdup(note);

	if (!printable)
		return -ENOMEM;
	text_make_printable(printable);
	fprintf(out, "  %s: %s\n", shown_name(basename(run->path)).text, printable);
	return 0;
}

static size_t
count_verdicts(const struct comparison *comparison, enum verdict verdict)
{
	size_t count = 0;

	ARRAY_FOR_EACH (ruling, &comparison->rulings)
		count += ruling->verdict == verdict;
	return count;
}

/* Of metrics, not of their statistics, whose rows are together. */
static size_t
count_marks(const struct comparison *comparison, enum mark mark)
{
	const struct runs_metric *last = NULL;
	size_t count = 0;

	ARRAY_FOR_EACH (row, &comparison->rows) {
		if (row->mark == mark && row->metric != last) {
			last = row->metric;
			count++;
		}
	}
	return count;
}

static void
print_verdict(const struct comparison *comparison, FILE *out)
{
	static const char *const texts[][2] = {
		[VERDICT_PASS] = { "PASS", "passed" },
		[VERDICT_UNSURE] = { "UNSURE", "went past the threshold, but perhaps by chance" },
		[VERDICT_MISSING] = { "FAIL", "could not be checked" },
		[VERDICT_FAIL] = { "FAIL", "failed" },
	};
	const char *const *text = texts[comparison->verdict];
	size_t n_rules = comparison->rulings.count, n_worse = count_marks(comparison, MARK_WORSE);
	size_t n_better = count_marks(comparison, MARK_BETTER);

	if (n_rules > 0)
		fprintf(out, "%s: %zu of %zu rule%s %s. ", text[0],
			count_verdicts(comparison, comparison->verdict), n_rules,
			text_plural(n_rules), text[1]);
	if (comparison->rows.count == 0)
		fputs("The two sides have no metric in common.\n", out);
	else if (n_worse + n_better == 0)
		fputs("Nothing is clearly better or worse.\n", out);
	else
		fprintf(out, "Worse in %zu metric%s, better in %zu.\n", n_worse,
			text_plural(n_worse), n_better);
}

static void
print_ruling(const struct ruling *ruling, FILE *out)
{
	const struct row *row = &ruling->row;
	struct shown_change change;

	fprintf(out, "  %-7s  %s: ", verdict_name(ruling->verdict),
		shown_name(ruling->rule.text).text);
	if (ruling->verdict == VERDICT_MISSING) {
		fprintf(out, "that metric is absent in %s; 'judder report' lists a run's metrics\n",
			ruling->absent_in);
		return;
	}
	change = show_change(row, ruling->rule.is_percent);
	fprintf(out, "%s -> %s%s%s, %s (%s to %s)%s\n", show_value(row, row->change.old_value).text,
		show_value(row, row->change.new_value).text,
		row_unit(row) == METRIC_COUNT ? "" : " ",
		row_unit(row) == METRIC_COUNT ? "" : metric_unit_name(row_unit(row)),
		change.value.text, change.low.text, change.high.text,
		ruling->evidence == EVIDENCE_THROUGHOUT ? ", and so throughout the runs" : "");
}

static void
print_row(const struct row *row, FILE *out)
{
	struct shown_change change = show_change(row, row_unit(row) != METRIC_COUNT);

	fprintf(out, ROW_FORMAT "%s", show_value(row, row->change.old_value).text,
		show_value(row, row->change.new_value).text, change.value.text, change.low.text,
		change.high.text, row->mark == MARK_NONE ? "" : mark_name(row->mark),
		shown_name(row->metric->name).text);
	if (!row->metric->is_total)
		fprintf(out, ".%s", statistic_name(row->statistic));
	fputc('\n', out);
}

static bool
is_pacing(const struct row *row)
{
	return row->metric->is_total || strcmp(row->metric->name, "frame_time") == 0;
}

/* The lower, the sooner it is shown. Past the last rank it is left to the JSON. */
#define N_RANKS 4

static int
rank_of(const struct comparison *comparison, const struct row *row)
{
	bool is_detail = strchr(row->metric->name, '/') &&
			 !is_bench_source(comparison->before.runs.items[0].traits[RUN_SOURCE]);

	if (is_pacing(row))
		return 0;
	if (row->mark != MARK_NONE)
		return row->mark == MARK_WORSE ? 1 : 2;
	return row->statistic == STATISTIC_AVG && !is_detail ? 3 : N_RANKS;
}

static void
print_table(const struct comparison *comparison, FILE *out)
{
	size_t n_shown = 0, n_marks_left = 0;

	if (comparison->rows.count == 0)
		return;
	fprintf(out, "\n %9s %9s %9s %19s%11s%s\n", "old", "new", "change", "95% interval", "",
		"times in ms");
	for (int rank = 0; rank < N_RANKS; rank++) {
		ARRAY_FOR_EACH (row, &comparison->rows) {
			if (rank_of(comparison, row) != rank)
				continue;
			if (n_shown == ROWS_SHOWN) {
				n_marks_left += row->mark != MARK_NONE;
				continue;
			}
			print_row(row, out);
			n_shown++;
		}
	}
	if (n_shown < comparison->rows.count)
		fprintf(out,
			"  and %zu more, %zu of them clear changes, which --format json lists\n",
			comparison->rows.count - n_shown, n_marks_left);
}

static void
print_names(const char *label, const char *const *names, size_t count, FILE *out)
{
	if (count == 0)
		return;
	fprintf(out, "Only in %s: ", label);
	for (size_t i = 0; i < MIN(count, NAMES_SHOWN); i++)
		fprintf(out, "%s%s", i > 0 ? ", " : "", shown_name(names[i]).text);
	if (count > NAMES_SHOWN)
		fprintf(out, " and %zu more", count - NAMES_SHOWN);
	fputc('\n', out);
}

static bool
is_repeated(const struct side *side, const struct side_run *run, const char *note)
{
	const text_list *first = &side->runs.items[0].notes;

	for (size_t i = 0; run != side->runs.items && i < MIN(first->count, NOTES_SHOWN); i++)
		if (strcmp(first->items[i], note) == 0)
			return true;
	return false;
}

static int
print_side(const struct side *side, FILE *out)
{
	size_t n_notes = 0;

	fprintf(out, "%s: %s, %zu run%s", side->label, shown_name(side->path).text,
		side->runs.count, text_plural(side->runs.count));
	if (side->skipped.count > 0)
		fprintf(out, " and %zu skipped", side->skipped.count);
	fputs(side_has_estimated_times(side) ? "; estimates from submit times\n" : "\n", out);
	ARRAY_FOR_EACH (run, &side->runs) {
		ARRAY_FOR_EACH (note, &run->notes) {
			if (is_repeated(side, run, *note) || n_notes++ >= NOTES_SHOWN)
				continue;
			if (print_note(run, *note, out) < 0)
				return -ENOMEM;
		}
	}
	if (n_notes > NOTES_SHOWN)
		fprintf(out, "  and %zu more notes, which --format json lists\n",
			n_notes - NOTES_SHOWN);
	return 0;
}

int
comparison_write_text(const struct comparison *comparison, FILE *out)
{
	print_verdict(comparison, out);
	ARRAY_FOR_EACH (ruling, &comparison->rulings)
		print_ruling(ruling, out);
	if (count_verdicts(comparison, VERDICT_UNSURE) > 0)
		fputs("  " UNSURE_ADVICE ".\n", out);
	print_table(comparison, out);
	fputc('\n', out);
	if (comparison->has_scaled_counts)
		fputs("The runs differ in length, so counts of missed frames are scaled to as many "
		      "frames as OLD has.\n",
		      out);
	if (comparison->before.runs.count + comparison->after.runs.count == 2)
		fputs("One run a side cannot show how runs vary; folders of three or more can.\n",
		      out);
	print_names("OLD", comparison->only_before.items, comparison->only_before.count, out);
	print_names("NEW", comparison->only_after.items, comparison->only_after.count, out);
	return print_side(&comparison->before, out) < 0 ? -ENOMEM
							: print_side(&comparison->after, out);
}
