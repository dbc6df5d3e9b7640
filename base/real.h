/* fmax(), fmin() and round(), for judderd: loading libm would add 0.3 MiB to its resident size. */
#pragma once

#include <math.h>
#include <stdint.h>

static inline double
real_max(double a, double b)
{
	return a > b || isnan(b) ? a : b;
}

static inline double
real_min(double a, double b)
{
	return a < b || isnan(b) ? a : b;
}

static inline double
real_round(double value)
{
	double size = fabs(value), whole;

	/* From there on, all are whole. */
	if (!(size < 0x1p52))
		return value;
	whole = (double)(int64_t)size;
	return copysign(whole + (size - whole >= 0.5), value);
}
