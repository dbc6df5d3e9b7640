/* Writes anyone's text by columns, on a screen or a stream. What does not fit is cut off. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PEN_ENDLESS (INT32_MAX / 2)

enum style {
	STYLE_PLAIN,
	STYLE_FAINT,
	STYLE_STRONG,
	STYLE_HEADING,
	STYLE_GOOD,
	STYLE_WARNING,
	STYLE_BAD,
	N_STYLES,
};

struct pen {
	int n_columns, n_rows;
	int column, row; /* they only go forward */
	bool has_utf8, has_blocks;
	bool fills_headings;
	/* Gets printable text that fits, for the pen's place. NULL in a pen that only measures. */
	void (*put)(struct pen *pen, enum style style, const char *text, int width);
};

/* For this process's locale and terminal. */
struct pen pen_new(int n_columns, int n_rows);

int pen_width_of(const struct pen *pen, const char *text);

/* In at most `width` columns, with a mark where it is cut. */
void pen_write_within(struct pen *pen, enum style style, const char *text, int width);
void pen_write(struct pen *pen, enum style style, const char *text);

/* Goes to a later column. Only a heading's blanks are written. */
void pen_skip_to(struct pen *pen, enum style style, int column);
void pen_end_line(struct pen *pen);

/* Whole lines from the pen's column on, broken at spaces where it can; as many as fit. */
void pen_write_paragraph(struct pen *pen, enum style style, const char *text);
