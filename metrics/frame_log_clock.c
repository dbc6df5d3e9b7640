#include "metrics/frame_log_clock.h"

#include <math.h>

#include "base/clock.h"
#include "metrics/statistics.h"

/* Thirty years, which leaves room in an int64_t. */
#define MAX_NS 1e18

/* How far the usual step of a clock may be from the frame time, as a share of it. */
#define UNIT_TOLERANCE 0.2

static double
length_ns(const struct frame_log_row *row)
{
	return row->cells[COLUMN_FRAME_TIME] > 0 ? row->cells[COLUMN_FRAME_TIME] * 1e6 : 0;
}

bool
frame_log_row_is_older_than_log(const struct frame_log *log, const struct frame_log_row *row)
{
	return log->kind == FRAME_LOG_MANGOHUD && row == log->rows.items &&
	       length_ns(row) > row->cells[COLUMN_CLOCK] + (double)NS_PER_S;
}

static int64_t
to_integer(double ns)
{
	return llround(fmin(ns, MAX_NS));
}

/* PresentMon's depends on its version and options: seconds, ms, or a counter at 10 MHz. */
static double
match_unit(double measured_ns, double named_ns)
{
	static const double units_ns[] = { 1e9, 1e6, 100 };

	for (size_t i = 0; i < ARRAY_SIZE(units_ns); i++) {
		if (fabs(measured_ns / units_ns[i] - 1) < UNIT_TOLERANCE)
			return units_ns[i];
	}
	return named_ns;
}

/*
 * The length of a step of the clock column, or 0 if the chain cannot use it: it runs backwards, or
 * mostly stands still, as it does when a spreadsheet has rounded it. The last row may be cut short.
 */
static int
find_unit(const struct frame_log *log, uint32_t chain, double *out_ns)
{
	autofree double *units_ns = reallocarray(NULL, log->rows.count + 1, sizeof(*units_ns));
	const struct frame_log_column_info *info = &log->columns[COLUMN_CLOCK];
	const struct frame_log_row *previous = NULL;
	size_t n_rows = 0, n_steps = 0;

	if (!units_ns)
		return -ENOMEM;
	*out_ns = 0;
	ARRAY_FOR_EACH (row, &log->rows) {
		double step;

		n_rows += row->chain == chain;
		if (row->chain != chain || isnan(row->cells[COLUMN_CLOCK]))
			continue;
		step = previous ? row->cells[COLUMN_CLOCK] - previous->cells[COLUMN_CLOCK] : 0;
		if (step < 0 && row != &log->rows.items[log->rows.count - 1])
			return 0;
		if (previous && step > 1e-12)
			units_ns[n_steps++] =
				length_ns(info->is_frame_start ? previous : row) / step;
		previous = row;
	}
	if (!previous || n_steps < n_rows / 2)
		return 0;
	*out_ns = info->unit_ns;
	if (log->kind == FRAME_LOG_PRESENTMON && n_steps > 0)
		*out_ns = match_unit(select_value(units_ns, n_steps, n_steps / 2), info->unit_ns);
	return 0;
}

/* From the clock's reading `zero`. NAN if the row has no reading. */
static double
start_by_clock(const struct frame_log *log, const struct frame_log_row *row, double zero,
	       double unit_ns)
{
	double ns = (row->cells[COLUMN_CLOCK] - zero) * unit_ns;

	if (frame_log_row_is_older_than_log(log, row))
		return -zero * unit_ns;
	return log->columns[COLUMN_CLOCK].is_frame_start ? ns : ns - length_ns(row);
}

int
frame_log_get_times(const struct frame_log *log, uint32_t chain, struct frame_log_times *out)
{
	double unit_ns, zero = NAN, first_ns = NAN, start_ns = 0, end_ns = 0;
	int r = find_unit(log, chain, &unit_ns);

	if (r < 0)
		return r;
	out->uses_clock = unit_ns > 0;

	/* All chains count from one start. fmin() passes over NAN. */
	for (size_t i = 0; i < log->rows.count && out->uses_clock; i++) {
		const struct frame_log_row *row = &log->rows.items[i];

		if (isnan(zero))
			zero = row->cells[COLUMN_CLOCK];
		if (i + 1 < log->rows.count || isnan(first_ns))
			first_ns = fmin(first_ns, start_by_clock(log, row, zero, unit_ns));
	}
	ARRAY_FOR_EACH (row, &log->rows) {
		double by_clock_ns = start_by_clock(log, row, zero, unit_ns) - first_ns;

		if (row->chain != chain)
			continue;
		/* A row with no reading, or one that was cut short, follows the row before it. */
		start_ns = by_clock_ns >= start_ns ? by_clock_ns : end_ns;
		end_ns = start_ns + length_ns(row);
		if (ARRAY_APPEND(&out->starts_ns, to_integer(start_ns)) < 0)
			return -ENOMEM;
	}
	out->end_ns = to_integer(end_ns);
	return 0;
}
