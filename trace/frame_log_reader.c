#include "trace/frame_log_reader.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "trace/frame_log_private.h"

/* Years, in ms or µs. It keeps every sum of squares finite. */
#define MAX_VALUE 1e12
#define MAX_CLOCK 1e19

/* MangoHud's fps times its frametime is 1,000 or 1,000,000, by the unit; this lies between. */
#define MANGOHUD_MICROSECONDS_ABOVE 1e5

/* What the rows that have been added have in common. */
struct row_shape {
	size_t n_filled;                    /* the fewest */
	unsigned n_decimals[N_LOG_COLUMNS]; /* the fewest */
	double fps_error;                   /* the largest that is only rounding */
};

/* The newest row, which is judged once it is known to be the last. */
struct last_row {
	uint64_t line;
	bool is_no_frame;
	int cut_column; /* or -1 */
};

struct rows {
	struct log_reader *reader;
	struct row_shape shape;
	struct last_row last;
	struct tally short_rows, long_rows, bad_pids, bad_cells;
};

struct excerpt
excerpt_of(const char *text, size_t length)
{
	struct excerpt excerpt = { "" };
	size_t room = sizeof(excerpt.text) - sizeof("...");

	memcpy(excerpt.text, text, MIN(length, room));
	if (length > room)
		memcpy(excerpt.text + room, "...", sizeof("..."));
	text_make_printable(excerpt.text);
	return excerpt;
}

void
tally_add(struct tally *tally, uint64_t line, const char *text)
{
	if (tally->count++ > 0)
		return;
	tally->line = line;
	tally->excerpt = excerpt_of(text, strlen(text));
}

int
log_reader_fail(struct log_reader *reader, const char *format, ...)
{
	struct frame_log_problem *problem = reader->problem;
	int length = snprintf(problem->text, sizeof(problem->text), "line %" PRIu64 ": ",
			      reader->line.number);
	va_list args;

	problem->kind = FRAME_LOG_BAD_LINE;
	va_start(args, format);
	vsnprintf(problem->text + length, sizeof(problem->text) - (size_t)length, format, args);
	va_end(args);
	return -EBADMSG;
}

/* PresentMon's word for a figure that a frame does not have, or nothing at all. */
static bool
is_left_blank(const char *text)
{
	return !*text || strcasecmp(text, "NA") == 0;
}

/* Sets a bit of `out_short` for each number that has fewer decimals than any above it. */
static int
read_cells(struct rows *rows, struct frame_log_row *row, unsigned *out_short)
{
	struct log_reader *reader = rows->reader;

	for (enum frame_log_column column = 0; column < N_LOG_COLUMNS; column++) {
		const char *text = cell_at(reader, reader->layout.columns[column]);
		unsigned *fewest = &rows->shape.n_decimals[column];
		struct csv_number number;
		bool is_number;
		int r;

		row->cells[column] = NAN;
		if (is_left_blank(text))
			continue;
		is_number = csv_number_parse(text, &number);
		r = is_number ? log_reader_settle_number(reader, column, &number) : 0;
		if (r < 0)
			return r;
		if (!is_number ||
		    fabs(number.value) > (column == COLUMN_CLOCK ? MAX_CLOCK : MAX_VALUE)) {
			tally_add(&rows->bad_cells, reader->line.number, text);
			continue;
		}
		row->cells[column] = number.value;
		if (number.n_decimals < *fewest && *fewest != UINT_MAX)
			*out_short |= 1U << column;
		*fewest = MIN(*fewest, number.n_decimals);
	}
	return 0;
}

/* Whether fps and frametime agree as well as their six digits allow, or as the rows above do. */
static bool
agrees_with_fps(struct row_shape *shape, const struct frame_log_row *row)
{
	double product = row->cells[COLUMN_FPS] * row->cells[COLUMN_FRAME_TIME];
	double error = fabs(product / (product > MANGOHUD_MICROSECONDS_ABOVE ? 1e6 : 1e3) - 1);
	bool agrees = error <= MAX(shape->fps_error, 1e-5);

	if (error < 0.01)
		shape->fps_error = MAX(shape->fps_error, error);
	return agrees;
}

/*
 * A log that was cut off may end inside a number. The signs are a line with no end or, once a
 * spreadsheet has padded it, a row with fewer cells than any other.
 */
static void
judge_as_last(struct rows *rows, const struct frame_log_row *row, unsigned short_columns)
{
	const struct log_reader *reader = rows->reader;
	size_t n_filled = reader->row.n_filled;
	size_t usual = reader->log->rows.count > 0 ? rows->shape.n_filled : 0;
	const char *fps = cell_at(reader, reader->layout.columns[COLUMN_FPS]);
	bool agrees = agrees_with_fps(&rows->shape, row);
	bool is_total =
		strcasestr(fps, "total") || strcasestr(fps, "sum") || strcasestr(fps, "average");

	rows->last = (struct last_row){ reader->line.number, is_total || n_filled + 1 < usual, -1 };
	rows->shape.n_filled = MIN(rows->shape.n_filled, n_filled);
	if (n_filled >= usual && (reader->line.has_end || n_filled < reader->row.cells.count))
		return;
	for (enum frame_log_column column = 0; column < N_LOG_COLUMNS; column++) {
		bool is_checked = column == COLUMN_FRAME_TIME && !isnan(row->cells[COLUMN_FPS]);

		if (reader->layout.columns[column] == (int)n_filled - 1 &&
		    (is_checked ? !agrees : (short_columns >> column) & 1))
			rows->last.cut_column = (int)column;
	}
}

/* "16,7" with no quotes around it, among commas, moves every later cell. */
static bool
has_split_numbers(const struct log_reader *reader)
{
	const struct csv_row *row = &reader->row;
	struct csv_number number;

	if (reader->layout.separator != ',')
		return false;
	for (size_t i = 0; i < row->n_filled; i++) {
		if (csv_number_parse(row->cells.items[i], &number) && number.mark)
			return false;
	}
	return csv_number_parse(row->cells.items[row->n_filled - 1], &number);
}

static int
add_row(struct rows *rows)
{
	struct log_reader *reader = rows->reader;
	struct frame_log *log = reader->log;
	struct frame_log_row row = { 0 };
	unsigned short_columns = 0;
	int r;

	if (log->kind == FRAME_LOG_PRESENTMON) {
		r = log_reader_find_chain(reader, &row.chain);
		if (r == -ENOENT) {
			tally_add(&rows->bad_pids, reader->line.number,
				  cell_at(reader, reader->layout.pid));
			return 0;
		}
		if (r < 0)
			return r;
		log->chains.items[row.chain].n_rows++;
	}
	log_reader_seek_mark(reader);
	r = read_cells(rows, &row, &short_columns);
	if (r < 0)
		return r;
	judge_as_last(rows, &row, short_columns);
	return ARRAY_APPEND(&log->rows, row);
}

static int
read_row(struct rows *rows)
{
	struct log_reader *reader = rows->reader;
	const struct log_layout *layout = &reader->layout;
	const struct csv_row *row = &reader->row;
	int r = csv_row_split(&reader->row, &reader->line, layout->separator);

	if (r == -EBADMSG && reader->line.has_end)
		return log_reader_fail(reader,
				       "cell %zu has a stray quote or a line break; remove it",
				       row->cells.count + 1);
	if (r == -ENOMEM || (r == 0 && row->n_filled == 0))
		return r;
	if (row->cells.count < layout->n_named) {
		tally_add(&rows->short_rows, reader->line.number, "");
		return 0;
	}
	if (row->n_filled > layout->n_cells) {
		if (has_split_numbers(reader))
			return log_reader_fail(
				reader,
				"it has %zu cells and the header %zu; if its numbers have "
				"decimal commas, save the log with semicolons between cells",
				row->n_filled, layout->n_cells);
		tally_add(&rows->long_rows, reader->line.number, row->cells.items[layout->n_cells]);
	}
	return add_row(rows);
}

static void
trim_last_row(const struct rows *rows)
{
	struct frame_log *log = rows->reader->log;
	const struct last_row *last = &rows->last;
	struct frame_log_row *row = &log->rows.items[log->rows.count - 1];

	if (last->is_no_frame) {
		if (log->kind == FRAME_LOG_PRESENTMON)
			log->chains.items[row->chain].n_rows--;
		log->rows.count--;
		trace_note(rows->reader->notes,
			   "line %" PRIu64 " is left out: it is cut short, or a total", last->line);
	} else if (last->cut_column >= 0) {
		row->cells[last->cut_column] = NAN;
		trace_note(rows->reader->notes,
			   "line %" PRIu64 ": %s is left out, since it seems cut short", last->line,
			   log->columns[last->cut_column].name);
	}
}

static void
note_tally(struct trace_notes notes, const struct tally *tally, const char *what)
{
	const char *text = tally->excerpt.text;

	if (tally->count > 0)
		trace_note(notes, "%s: %" PRIu64 ", the first in line %" PRIu64 "%s%s%s", what,
			   tally->count, tally->line, *text ? " (\"" : "", text,
			   *text ? "\")" : "");
}

static int
read_rows(struct log_reader *reader)
{
	struct rows rows = { .reader = reader };
	int r;

	rows.shape.n_filled = SIZE_MAX;
	for (enum frame_log_column column = 0; column < N_LOG_COLUMNS; column++)
		rows.shape.n_decimals[column] = UINT_MAX;
	while ((r = text_lines_next(reader->lines, &reader->line)) > 0) {
		r = read_row(&rows);
		if (r < 0)
			return r;
	}
	if (r < 0)
		return r;
	if (reader->log->rows.count > 0)
		trim_last_row(&rows);
	note_tally(reader->notes, &rows.short_rows,
		   "rows left out for being shorter than the header");
	note_tally(reader->notes, &rows.long_rows, "rows with more cells than the header");
	note_tally(reader->notes, &rows.bad_pids, "rows left out for lack of a ProcessID");
	note_tally(reader->notes, &rows.bad_cells,
		   "cells left out for being no number, or far too large");
	log_reader_note_doubts(reader);
	return 0;
}

/* MangoHud wrote µs up to version 0.6.8, under the same name. */
static void
convert_microseconds(struct frame_log *log, struct trace_notes notes)
{
	bool is_microseconds = false;

	ARRAY_FOR_EACH (row, &log->rows) {
		if (row->cells[COLUMN_FPS] * row->cells[COLUMN_FRAME_TIME] >
		    MANGOHUD_MICROSECONDS_ABOVE)
			is_microseconds = true;
	}
	if (!is_microseconds)
		return;
	ARRAY_FOR_EACH (row, &log->rows)
		row->cells[COLUMN_FRAME_TIME] /= 1000;
	trace_note(notes, "frametime is read as microseconds, which MangoHud wrote up to 0.6.8");
}

static void
log_reader_deinit(struct log_reader *reader)
{
	log_reader_forget_chains(reader);
	frame_log_free(reader->log);
	text_lines_free(reader->lines);
	csv_row_deinit(&reader->row);
	free(reader->marks.cells.items);
}

int
frame_log_read(struct trace_input input, struct trace_notes notes, struct frame_log **out,
	       struct frame_log_problem *problem)
{
	CLEANUP(log_reader_deinit)
	struct log_reader reader = { .notes = notes, .problem = problem };
	int r;

	problem->kind = FRAME_LOG_NO_PROBLEM;
	csv_row_init(&reader.row);
	reader.log = calloc(1, sizeof(*reader.log));
	r = reader.log ? text_lines_new(input, &reader.lines) : -ENOMEM;
	if (r == 0)
		r = log_reader_read_header(&reader);
	if (r == 0)
		r = read_rows(&reader);
	if (r == -EMSGSIZE)
		return log_reader_fail(&reader, "it is over %d KiB, which is the limit; remove it",
				       TEXT_LINE_LIMIT_KIB);
	if (r == -EILSEQ)
		return log_reader_fail(&reader, "it is not valid UTF-16; save the log as UTF-8");
	if (r < 0)
		return r;
	convert_microseconds(reader.log, notes);
	*out = STEAL(reader.log);
	return 0;
}
