/*
 * Tells decimal marks from thousands separators. A log has one decimal mark, and most numbers show
 * which. Those that do not, such as "1,234", are corrected when the first that does is read.
 * Both marks may occur, as when a column was kept as text, but then no number may be in doubt.
 */
#include <inttypes.h>

#include "trace/frame_log_private.h"

static void
set_mark(struct log_reader *reader, char mark, const char *text)
{
	struct decimal_marks *marks = &reader->marks;

	marks->mark = mark;
	tally_add(&marks->proof, reader->line.number, text);
	if (marks->guess == mark)
		return;
	ARRAY_FOR_EACH (cell, &marks->cells) {
		double *value = &reader->log->rows.items[cell->row].cells[cell->column];

		*value = csv_number_as_thousands(*value);
	}
}

static void
seek_in_cell(struct log_reader *reader, int index)
{
	const char *text = reader->row.cells.items[index];
	struct csv_number number;

	if (!reader->marks.mark && csv_number_parse(text, &number) && number.mark &&
	    !number.is_ambiguous)
		set_mark(reader, number.mark, text);
}

void
log_reader_seek_mark(struct log_reader *reader)
{
	for (size_t i = 0; i < reader->layout.n_named && !reader->marks.mark; i++)
		seek_in_cell(reader, (int)i);
}

static int
fail_for_two_marks(struct log_reader *reader, const struct tally *a, const struct tally *b)
{
	return log_reader_fail(
		reader,
		"thousands cannot be told from decimals, since the log has both \"%s\" "
		"(line %" PRIu64 ") and \"%s\" (line %" PRIu64 "); use the original "
		"log, or save it with one decimal mark",
		a->excerpt.text, a->line, b->excerpt.text, b->line);
}

int
log_reader_settle_number(struct log_reader *reader, enum frame_log_column column,
			 struct csv_number *number)
{
	const char *text = cell_at(reader, reader->layout.columns[column]);
	struct decimal_marks *marks = &reader->marks;

	if (!number->mark)
		return 0;
	marks->may_have_thousands |= number->is_ambiguous || number->is_grouped;
	if (marks->mark) {
		if (number->mark != marks->mark && number->is_ambiguous)
			number->value = csv_number_as_thousands(number->value);
		else if (number->mark != marks->mark)
			tally_add(&marks->other, reader->line.number, text);
		if (marks->other.count > 0 && marks->may_have_thousands)
			return fail_for_two_marks(reader, &marks->proof, &marks->other);
		return 0;
	}
	if (marks->guess && marks->guess != number->mark) {
		tally_add(&marks->other, reader->line.number, text);
		return fail_for_two_marks(reader, &marks->doubts, &marks->other);
	}
	marks->guess = number->mark;
	tally_add(&marks->doubts, reader->line.number, text);
	return ARRAY_APPEND(&marks->cells,
			    (struct doubtful_cell){ reader->log->rows.count, column });
}

void
log_reader_note_doubts(const struct log_reader *reader)
{
	const struct decimal_marks *marks = &reader->marks;

	/* Commas between the cells and points within them are what the programs write. */
	if (marks->mark || !marks->guess ||
	    (marks->guess == '.' && reader->layout.separator == ','))
		return;
	trace_note(reader->notes,
		   "line %" PRIu64 ": the '%c' in \"%s\" is taken as a decimal mark, though no "
		   "number shows that it is no thousands separator",
		   marks->doubts.line, marks->guess, marks->doubts.excerpt.text);
}
