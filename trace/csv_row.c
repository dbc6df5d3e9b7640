#include "trace/csv_row.h"

#include <string.h>
#include <strings.h>

#define PARSER_OPTIONS (CSV_STRICT | CSV_STRICT_FINI)

void
csv_row_init(struct csv_row *row)
{
	*row = (struct csv_row){ 0 };
	csv_init(&row->parser, PARSER_OPTIONS);
}

void
csv_row_deinit(struct csv_row *row)
{
	csv_free(&row->parser);
	free(row->text.items);
	free(row->cells.items);
}

static bool
is_padding(char c)
{
	return c == ' ' || c == '\t' || c == '\0';
}

static void
add_cell(void *data, size_t length, void *context)
{
	struct csv_row *row = context;
	char *cell = row->text.items + row->text.count;
	const char *text = data;

	/* libcsv leaves the padding inside quotes. */
	for (; length > 0 && is_padding(*text); length--)
		text++;
	while (length > 0 && is_padding(text[length - 1]))
		length--;
	for (size_t i = 0; i < length; i++)
		cell[i] = (char)(text[i] ? text[i] : '?');
	cell[length] = '\0';
	row->text.count += length + 1;
	row->cells.items[row->cells.count++] = cell;
	if (length > 0)
		row->n_filled = row->cells.count;
}

int
csv_row_split(struct csv_row *row, const struct text_line *line, char separator)
{
	int error;

	row->text.count = row->cells.count = row->n_filled = 0;
	if (ARRAY_RESERVE(&row->text, line->length + 1) < 0 ||
	    ARRAY_RESERVE(&row->cells, line->length + 1) < 0)
		return -ENOMEM;
	csv_set_delim(&row->parser, (unsigned char)separator);
	if (csv_parse(&row->parser, line->text, line->length, add_cell, NULL, row) ==
		    line->length &&
	    csv_fini(&row->parser, add_cell, NULL, row) == 0)
		return 0;

	/* A parser that has failed stays in the middle of its line. */
	error = csv_error(&row->parser);
	csv_free(&row->parser);
	csv_init(&row->parser, PARSER_OPTIONS);
	return error == CSV_EPARSE ? -EBADMSG : -ENOMEM;
}

int
csv_row_find(const struct csv_row *row, const char *text)
{
	for (size_t i = 0; i < row->n_filled; i++) {
		if (strcasecmp(row->cells.items[i], text) == 0)
			return (int)i;
	}
	return -1;
}
