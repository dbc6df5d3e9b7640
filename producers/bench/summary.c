#include "producers/bench/summary.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

#define MAX_DECIMALS 12

double
summary_spread(const struct statistics *statistics)
{
	double count = (double)statistics->count;

	if (statistics->count < 2 || statistics->avg == 0)
		return NAN;
	return round(100 * statistics->stddev * sqrt(count / (count - 1)) / statistics->avg);
}

const char *
summary_bar(const struct statistics *statistics, double value)
{
	static const char *const bars[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	double range = statistics->max - statistics->min;

	return bars[range > 0 ? (int)floor(7 * (value - statistics->min) / range + 0.5) : 0];
}

static double
in_best_unit(double ms, const char **unit)
{
	if (ms > 1000) {
		*unit = ms > 60000 ? "m" : "s";
		return ms > 60000 ? ms / 60000 : ms / 1000;
	}
	*unit = ms >= 1 ? "ms" : ms >= 1e-3 ? "µs" : "ns";
	return ms >= 1 ? ms : ms >= 1e-3 ? ms * 1e3 : ms * 1e6;
}

struct formatted
summary_time(double ms)
{
	const char *unit;
	double value = in_best_unit(ms, &unit);
	struct formatted out;
	char rounded[16];
	size_t length;
	long exponent;

	snprintf(rounded, sizeof(rounded), "%.2e", value);
	exponent = strtol(strchrnul(rounded, 'e') + 1, NULL, 10);
	snprintf(out.text, sizeof(out.text) - sizeof("µs"), "%#.*f",
		 (int)MIN(MAX(2 - exponent, 0), MAX_DECIMALS), strtod(rounded, NULL));
	for (length = strlen(out.text); out.text[length - 1] == '0';)
		length--;
	length -= out.text[length - 1] == '.';
	memcpy(out.text + length, unit, strlen(unit) + 1);
	return out;
}
