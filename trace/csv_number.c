#include "trace/csv_number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

#define MAX_LENGTH 400 /* more than printf("%f") gives for any double */
#define MINUS_SIGN "\u2212"

static bool
is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static size_t
copy_digits(const char **from, char **to)
{
	size_t count = 0;

	for (; is_digit(**from); count++)
		*(*to)++ = *(*from)++;
	return count;
}

/* The length of the thousands separator at `text`, if three digits and no more follow it. */
static size_t
separator_length(const char *text, char mark)
{
	static const char *const others[] = { " ", "'", "\u00a0", "\u202f", "\u2019" };
	size_t length = *text == (mark == '.' ? ',' : '.');

	for (size_t i = 0; i < ARRAY_SIZE(others) && length == 0; i++) {
		if (*text == *others[i] && strncmp(text, others[i], strlen(others[i])) == 0)
			length = strlen(others[i]);
	}
	text += length;
	if (length > 0 && is_digit(text[0]) && is_digit(text[1]) && is_digit(text[2]) &&
	    !is_digit(text[3]))
		return length;
	return 0;
}

/* Rewrites `text` for strtod(), if it is a number with this decimal mark. */
static bool
read_with_mark(const char *text, char mark, char *plain, struct csv_number *out)
{
	size_t n_whole, length;
	bool may_group;

	*out = (struct csv_number){ 0 };
	if (*text == '-' || *text == '+') {
		*plain++ = *text++;
	} else if (strncmp(text, MINUS_SIGN, strlen(MINUS_SIGN)) == 0) {
		*plain++ = '-';
		text += strlen(MINUS_SIGN);
	}
	may_group = *text != '0';
	n_whole = copy_digits(&text, &plain);
	may_group = may_group && n_whole >= 1 && n_whole <= 3;
	while (may_group && (length = separator_length(text, mark)) > 0) {
		out->is_grouped |= *text == '.' || *text == ',';
		text += length;
		n_whole += copy_digits(&text, &plain);
	}
	if (out->is_grouped || *text == mark)
		out->mark = mark;
	if (*text == mark) {
		text++;
		*plain++ = '.';
		out->n_decimals = (unsigned)copy_digits(&text, &plain);
	}
	/* Nobody separates the thousands of a number that has an exponent. */
	if ((*text == 'e' || *text == 'E') && !(may_group && n_whole > 3)) {
		out->has_exponent = true;
		*plain++ = *text++;
		if (*text == '-' || *text == '+')
			*plain++ = *text++;
		if (copy_digits(&text, &plain) == 0)
			return false;
	}
	*plain = '\0';
	out->is_ambiguous = may_group && n_whole <= 3 && out->n_decimals == 3 && !out->has_exponent;
	return *text == '\0' && n_whole + out->n_decimals > 0;
}

bool
csv_number_parse(const char *text, struct csv_number *out)
{
	const char *comma = strchr(text, ',');
	char plain[MAX_LENGTH + 1];

	if (strlen(text) > MAX_LENGTH)
		return false;
	/* Where both readings work, the one with a decimal mark has to come first. */
	if (!read_with_mark(text, comma ? ',' : '.', plain, out) &&
	    !read_with_mark(text, comma ? '.' : ',', plain, out))
		return false;
	out->value = strtod(plain, NULL); /* judder never sets LC_NUMERIC */
	return true;
}

double
csv_number_as_thousands(double value)
{
	return round(value * 1000);
}
