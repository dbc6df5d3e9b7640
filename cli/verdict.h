/* The short form of a report: for each surface, how it went. */
#pragma once

#include "metrics/report.h"

/* Where nothing says when a frame was due, it is slow if it takes this many times the median. */
#define SLOW_FRAME_MEDIANS 1.5

/* Returned by value, so that its `text` can be a printf argument. */
struct shown_name {
	char text[128];
};

/* Somebody else's name, cut to fit and safe on a terminal. */
struct shown_name shown_name(const char *name);

/* The decimals that give a figure about three digits. */
int decimals_for(double value);

/* A figure in a column of nine, or a dash for NAN. */
void print_figure_cell(double value, FILE *out);

/* 0 or -ENOMEM. */
int verdict_print(const struct report *report, FILE *out);
