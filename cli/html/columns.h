/*
 * A long series of numbers, by row, for script/columns.js. Each is rounded to a multiple of `step`,
 * and written as a varint: one more than the zigzag code of its steps from the one before. A 0 is
 * followed by a count of rows that have no value.
 */
#pragma once

#include "cli/html/page.h"

/* The steps of lengths, which are in ms, and of times, which are in s from the input's start. */
#define LENGTH_STEP 0.001
#define TIME_STEP 0.00001

struct column {
	struct page *page;
	double step;
	size_t start, next_row;
	int64_t last;
};

/* Only one can be open at a time. */
struct column column_begin(struct page *page, double step);

/* Rows must rise. What is not finite is left out. */
void column_add(struct column *column, size_t row, double value);

/* Adds its place to the page's JSON. */
void column_end(const struct column *column, const char *key);

/* Of all columns so far, before compression. */
size_t columns_size(const struct page *page);

static inline double
seconds_between(int64_t from_ns, int64_t to_ns)
{
	return ((double)to_ns - (double)from_ns) / 1e9;
}
