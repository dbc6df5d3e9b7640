#include "base/units.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/macros.h"

struct unit {
	uint64_t factor;
	const char *names[6]; /* the first is the one printed */
};

static const struct unit size_units[] = {
	{ 1, { "B", "", "bytes" } },          { KIB, { "KiB", "K", "KB" } },
	{ MIB, { "MiB", "M", "MB" } },        { GIB, { "GiB", "G", "GB" } },
	{ 1024 * GIB, { "TiB", "T", "TB" } },
};

static const struct unit duration_units[] = {
	{ 1, { "ns" } },
	{ NS_PER_US, { "us", "µs", "μs", "usec" } },
	{ NS_PER_MS, { "ms", "msec" } },
	{ NS_PER_S, { "s", "", "sec", "second", "seconds" } },
	{ NS_PER_MINUTE, { "min", "m", "minute", "minutes" } },
	{ NS_PER_HOUR, { "h", "hr", "hour", "hours" } },
	{ NS_PER_DAY, { "d", "day", "days" } },
};

static uint64_t
find_factor(const char *suffix, const struct unit *units, size_t n_units)
{
	size_t length = strcspn(suffix, " \t");

	if (suffix[length + strspn(suffix + length, " \t")] != '\0')
		return 0;
	for (const struct unit *unit = units; unit < units + n_units; unit++)
		for (const char *const *name = unit->names; *name; name++)
			if (strlen(*name) == length && strncasecmp(*name, suffix, length) == 0)
				return unit->factor;
	return 0;
}

/* Returns whether there were any, or -ERANGE. Not strtoull: that takes "-1" for the largest of all.
 */
static int
take_digits(const char **at, uint64_t *out)
{
	const char *start = *at;

	for (*out = 0; **at >= '0' && **at <= '9'; ++*at)
		if (__builtin_mul_overflow(*out, 10, out) ||
		    __builtin_add_overflow(*out, **at - '0', out))
			return -ERANGE;
	return *at > start;
}

int
take_whole_number(const char **text, uint64_t min, uint64_t max, uint64_t *number)
{
	const char *at = *text + strspn(*text, " \t");
	bool is_negative = *at == '-';
	uint64_t value;
	int r;

	at += is_negative || *at == '+';
	r = take_digits(&at, &value);
	if (r <= 0)
		return r < 0 ? r : -EINVAL;
	if (value < min || value > max || (is_negative && value > 0))
		return -ERANGE;
	*text = at;
	*number = value;
	return 0;
}

int
parse_whole_number(const char *text, uint64_t min, uint64_t max, uint64_t *number)
{
	uint64_t value;
	int r = take_whole_number(&text, min, max, &value);

	if (r < 0)
		return r;
	if (text[strspn(text, " \t")] != '\0')
		return -EINVAL;
	*number = value;
	return 0;
}

/* Not strtod: that follows the locale, and takes signs, hexadecimal and "inf". */
static int
parse_quantity(const char *text, const struct unit *units, size_t n_units, uint64_t *out)
{
	const char *at = text + strspn(text, " \t");
	uint64_t whole, factor, value;
	double fraction = 0, place = 1;
	int has_digits = take_digits(&at, &whole);

	if (has_digits < 0)
		return has_digits;
	if (*at == '.')
		for (at++; *at >= '0' && *at <= '9'; at++, has_digits = true)
			fraction += (*at - '0') * (place /= 10);

	factor = find_factor(at + strspn(at, " \t"), units, n_units);
	if (!has_digits || factor == 0)
		return -EINVAL;
	if (__builtin_mul_overflow(whole, factor, &value) ||
	    __builtin_add_overflow(value, (uint64_t)(fraction * (double)factor + 0.5), &value) ||
	    value > INT64_MAX)
		return -ERANGE;
	*out = value;
	return 0;
}

int
parse_size(const char *text, uint64_t *bytes)
{
	return parse_quantity(text, size_units, ARRAY_SIZE(size_units), bytes);
}

int
parse_duration(const char *text, uint64_t *ns)
{
	return parse_quantity(text, duration_units, ARRAY_SIZE(duration_units), ns);
}

static struct formatted
format_quantity(uint64_t value, const struct unit *units, size_t n_units)
{
	const struct unit *unit = units + n_units - 1;
	struct formatted out;

	while (unit > units && value < unit->factor)
		unit--;
	snprintf(out.text, sizeof(out.text), "%.*f %s", value % unit->factor ? 1 : 0,
		 (double)value / (double)unit->factor, unit->names[0]);
	return out;
}

struct formatted
format_size(uint64_t bytes)
{
	return format_quantity(bytes, size_units, ARRAY_SIZE(size_units));
}

struct formatted
format_duration(uint64_t ns)
{
	if (ns == 0)
		return (struct formatted){ "0 s" };
	return format_quantity(ns, duration_units, ARRAY_SIZE(duration_units));
}
