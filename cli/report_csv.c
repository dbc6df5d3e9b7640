#include <string.h>

#include "base/decimal.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/report_formats.h"

/* Every row has every column, so surfaces with passes of their own would cost their square. */
#define MAX_METRIC_COLUMNS 200

struct column {
	const char *name;
	const struct metric *metric; /* in the set being written, or NULL */
	size_t next;                 /* its first value that is not written yet */
};

struct table {
	const struct report *report;
	FILE *out;
	struct column columns[MAX_METRIC_COLUMNS];
	size_t n_columns;
	bool lacks_columns;
};

/* The surfaces' sets, and then the report's own. */
static const struct metric_set *
set_at(const struct report *report, size_t index)
{
	return index < report->surfaces.count ? &report->surfaces.items[index].set : &report->set;
}

static void
add_column(struct table *table, const char *name)
{
	for (size_t i = 0; i < table->n_columns; i++)
		if (strcmp(table->columns[i].name, name) == 0)
			return;
	if (table->n_columns < MAX_METRIC_COLUMNS)
		table->columns[table->n_columns++].name = name;
	else
		table->lacks_columns = true;
}

static void
add_columns(struct table *table, bool of_passes)
{
	for (size_t i = 0; i <= table->report->surfaces.count && !table->lacks_columns; i++) {
		METRICS_FOR_EACH (metric, set_at(table->report, i)) {
			if (metric->frames.count > 0 && !strchr(metric->name, '/') == !of_passes)
				add_column(table, metric->name);
		}
	}
}

/* A cell that neither a spreadsheet nor a terminal acts on. NULL if memory is short. */
static char *
text_cell(const char *name)
{
	autofree char *text = strdup(name);
	char *cell = malloc(3 * strlen(name) + sizeof("\"'\"")), *at = cell;
	bool is_quoted = strpbrk(name, "\",;");

	if (!text || !cell) {
		free(cell);
		return NULL;
	}
	text_make_printable(text);
	if (is_quoted)
		*at++ = '"';
	for (const char *from = text; *from; from++) {
		/* A spreadsheet that splits at semicolons starts a cell there, quotes or not. */
		if ((from == text || from[-1] == ';') &&
		    strspn(from + strspn(from, " \""), "=+-@") > 0)
			*at++ = '\'';
		if (*from == '"')
			*at++ = '"';
		*at++ = *from;
	}
	if (is_quoted)
		*at++ = '"';
	*at = '\0';
	return cell;
}

static int
write_header(const struct table *table)
{
	fputs("surface,pid,timing,frame,time_ms,outcome,cause,refreshes", table->out);
	for (size_t i = 0; i < table->n_columns; i++) {
		autofree char *cell = text_cell(table->columns[i].name);

		if (!cell)
			return -ENOMEM;
		fprintf(table->out, ",%s", cell);
	}
	fputc('\n', table->out);
	return 0;
}

static void
write_cell(FILE *out, const char *text)
{
	putc_unlocked(',', out);
	fputs_unlocked(text, out);
}

static void
write_count(FILE *out, uint64_t count)
{
	char text[DECIMAL_SIZE] = "";

	write_cell(out, decimal_digits(text + sizeof(text) - 1, count, 1));
}

static void
write_number(FILE *out, double value)
{
	char text[DECIMAL_SIZE];

	decimal_from_double(text, value);
	write_cell(out, text);
}

static void
write_values(struct table *table, size_t frame)
{
	for (size_t i = 0; i < table->n_columns; i++) {
		struct column *column = &table->columns[i];
		const struct metric *metric = column->metric;

		if (metric && column->next < metric->frames.count &&
		    metric->frames.items[column->next] == frame)
			write_number(table->out, metric->values.items[column->next++]);
		else
			putc_unlocked(',', table->out);
	}
}

/* `prefix` is the cells that are the same for the whole set. */
static void
write_rows(struct table *table, size_t index, const char *prefix)
{
	const struct metric_set *set = set_at(table->report, index);
	FILE *out = table->out;

	for (size_t i = 0; i < table->n_columns; i++) {
		table->columns[i].metric = metric_find(set, table->columns[i].name);
		table->columns[i].next = 0;
	}
	ARRAY_FOR_EACH (frame, &set->frames) {
		const struct missed_frame *missed = report_miss_of_row(table->report, index, frame);

		fputs_unlocked(prefix, out);
		write_count(out, frame->number);
		write_number(out, ns_to_ms(frame->ts_ns - table->report->start_ns));
		write_cell(out, frame_outcome_name(frame->outcome));
		write_cell(out, missed ? cause_name(missed->evidence.cause) : "");
		if (missed)
			write_count(out, missed->refreshes);
		else
			write_cell(out, "");
		write_values(table, (size_t)(frame - set->frames.items));
		putc_unlocked('\n', out);
	}
}

static int
write_surface(struct table *table, size_t index)
{
	const struct surface_report *surface = &table->report->surfaces.items[index];
	autofree char *name = text_cell(surface->name);
	char *prefix;

	if (!name || asprintf(&prefix, "%s,%d,%s", name, (int)surface->pid,
			      report_timing_name(surface->timing)) < 0)
		return -ENOMEM;
	write_rows(table, index, prefix);
	free(prefix);
	return 0;
}

int
report_write_csv(const struct report *report, FILE *out)
{
	struct table table = { .report = report, .out = out };
	int r;

	add_columns(&table, false);
	add_columns(&table, true);
	if (table.lacks_columns)
		log_warning("only the first %d metrics have a column; choose a surface with "
			    "--surface, or use --format json for all",
			    MAX_METRIC_COLUMNS);
	if (report_main_set(report)->frames.count == 0)
		log_warning("the table has no rows, since the input has no frames or is a saved "
			    "report; --format json shows what there is");

	r = write_header(&table);
	for (size_t i = 0; r == 0 && i < report->surfaces.count; i++)
		r = write_surface(&table, i);
	if (r == 0)
		write_rows(&table, report->surfaces.count, ",,");
	return r;
}
