#include "cli/top/pen.h"

#include <langinfo.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/macros.h"
#include "base/text.h"

#define LINE_BYTES 2048

struct glyph {
	size_t length;
	int width;
	bool is_shown; /* and not replaced with '?', or left out if it has no width */
};

struct pen
pen_new(int n_columns, int n_rows)
{
	bool has_utf8 = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
	const char *terminal = getenv("TERM") ?: "";

	/* The console's fonts have few of the block elements. */
	return (struct pen){ .n_columns = n_columns,
			     .n_rows = n_rows,
			     .has_utf8 = has_utf8,
			     .has_blocks = has_utf8 && strcmp(terminal, "linux") != 0 };
}

/* These would turn the rest of the row around. */
static bool
sets_direction(wchar_t character)
{
	return character == 0x200e || character == 0x200f ||
	       (character >= 0x202a && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

/* Terminals disagree about the width of the emoji that these make, which would shift the row. */
static bool
joins_emoji(wchar_t character)
{
	return character == 0x200d || character == 0xfe0f;
}

static struct glyph
glyph_at(const struct pen *pen, const char *text)
{
	wchar_t character;
	size_t length;

	if ((unsigned char)*text < 0x80)
		return (struct glyph){ 1, 1, *text >= ' ' && *text != 0x7f };
	length = utf8_sequence_length(text, strnlen(text, 4));
	if (length == 0 || !pen->has_utf8 || mbtowc(&character, text, length) <= 0 ||
	    wcwidth(character) < 0 || sets_direction(character))
		return (struct glyph){ length ?: 1, 1, false };
	return (struct glyph){ length, wcwidth(character), !joins_emoji(character) };
}

/* The bytes that fit into `width` columns. */
static size_t
fitting_length(const struct pen *pen, const char *text, int width)
{
	size_t length = 0;

	while (text[length]) {
		struct glyph glyph = glyph_at(pen, text + length);

		width -= glyph.width;
		if (width < 0)
			break;
		length += glyph.length;
	}
	return length;
}

int
pen_width_of(const struct pen *pen, const char *text)
{
	int width = 0;

	while (*text) {
		struct glyph glyph = glyph_at(pen, text);

		width += glyph.width;
		text += glyph.length;
	}
	return width;
}

static void
write_bytes(struct pen *pen, enum style style, const char *text, size_t length)
{
	char line[LINE_BYTES];
	size_t used = 0;
	int width = 0;

	for (const char *end = text + MIN(length, sizeof(line) - 5); text < end;) {
		struct glyph glyph = glyph_at(pen, text);

		if (glyph.is_shown)
			memcpy(line + used, text, glyph.length);
		else
			line[used] = '?';
		used += glyph.is_shown ? glyph.length : (size_t)glyph.width;
		width += glyph.width;
		text += glyph.length;
	}
	line[used] = '\0';
	if (pen->put && width > 0 && pen->row < pen->n_rows)
		pen->put(pen, style, line, width);
	pen->column += width;
}

void
pen_write_within(struct pen *pen, enum style style, const char *text, int width)
{
	const char *mark = pen->has_utf8 ? "…" : "+";
	size_t length;

	width = MIN(width, pen->n_columns - pen->column);
	if (width <= 0)
		return;
	length = fitting_length(pen, text, width);
	if (!text[length]) {
		write_bytes(pen, style, text, length);
		return;
	}
	write_bytes(pen, style, text, fitting_length(pen, text, width - 1));
	write_bytes(pen, style, mark, strlen(mark));
}

void
pen_write(struct pen *pen, enum style style, const char *text)
{
	pen_write_within(pen, style, text, pen->n_columns);
}

void
pen_skip_to(struct pen *pen, enum style style, int column)
{
	static const char blanks[] = "                                ";

	column = MIN(column, pen->n_columns);
	while (style == STYLE_HEADING && pen->fills_headings && pen->column < column)
		write_bytes(pen, style, blanks,
			    MIN((size_t)(column - pen->column), strlen(blanks)));
	pen->column = MAX(pen->column, column);
}

void
pen_end_line(struct pen *pen)
{
	pen->row++;
	pen->column = 0;
}

/* A word that no line could hold, such as a path, is broken wherever the line ends. */
static size_t
line_length(const struct pen *pen, const char *text, int width)
{
	size_t length = fitting_length(pen, text, width);
	const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;

	if (space && space > text &&
	    fitting_length(pen, space + 1, width) >= strcspn(space + 1, " "))
		return (size_t)(space - text);
	return length;
}

void
pen_write_paragraph(struct pen *pen, enum style style, const char *text)
{
	int indent = pen->column;

	do {
		size_t length = line_length(pen, text, pen->n_columns - indent);

		pen->column = indent;
		if (length == 0 || pen->row >= pen->n_rows - 1) {
			pen_write(pen, style, text);
			length = strlen(text);
		} else {
			write_bytes(pen, style, text, length);
		}
		pen_end_line(pen);
		text += length + (text[length] == ' ');
	} while (*text);
}
