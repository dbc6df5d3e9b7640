/* What the parts of the log reader share. */
#pragma once

#include "trace/csv_number.h"
#include "trace/csv_row.h"
#include "trace/frame_log_reader.h"

/* As much of a cell or a line as a message shows. */
struct excerpt {
	char text[64];
};

/* Something that is noted once, by its first case. */
struct tally {
	uint64_t count, line;
	struct excerpt excerpt;
};

/* Indexes of cells, or -1. */
struct log_layout {
	char separator;
	size_t n_named, n_cells; /* of the header: up to its last name, and in all */
	int columns[N_LOG_COLUMNS];
	int application, pid, address;
};

/* A cell such as "1,234" that was read before the log had shown its decimal mark. */
struct doubtful_cell {
	size_t row;
	enum frame_log_column column;
};

struct decimal_marks {
	char mark;  /* 0 until it is known */
	char guess; /* the mark of the doubtful cells */
	/* The first cells to show those two, and the mark that is not the log's. */
	struct tally proof, doubts, other;
	bool may_have_thousands;
	ARRAY_OF(struct doubtful_cell) cells;
};

struct log_reader {
	struct frame_log *log;
	struct trace_notes notes;
	struct frame_log_problem *problem;

	struct text_lines *lines;
	struct text_line line;
	struct csv_row row;
	struct log_layout layout;
	struct decimal_marks marks;
	struct chain_entry *chains;
};

/* Of the current row. */
static inline const char *
cell_at(const struct log_reader *reader, int index)
{
	return index >= 0 ? reader->row.cells.items[index] : "";
}

struct excerpt excerpt_of(const char *text, size_t length);
void tally_add(struct tally *tally, uint64_t line, const char *text);

/* Describes what is wrong with the current line. -EBADMSG. */
int log_reader_fail(struct log_reader *reader, const char *format, ...) PRINTF_LIKE(2, 3);

/* Reads up to and including the header, and sets the layout and the log's kind and columns. */
int log_reader_read_header(struct log_reader *reader);

/* The current row's swap chain, which it adds if that is new. -ENOENT if the row has no pid. */
int log_reader_find_chain(struct log_reader *reader, uint32_t *out);
void log_reader_forget_chains(struct log_reader *reader);

/* Looks for the decimal mark in the current row, unless it is known. */
void log_reader_seek_mark(struct log_reader *reader);

/* Settles the value of a cell of the row that is about to be added, now or later. */
int log_reader_settle_number(struct log_reader *reader, enum frame_log_column column,
			     struct csv_number *number);

/* After the last row. */
void log_reader_note_doubts(const struct log_reader *reader);
