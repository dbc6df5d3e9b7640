#include "base/decimal.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

/* Times are nearly all whole nanoseconds, in milliseconds. */
#define QUICK_SCALE 1000000
/* Below it the scaled value has at most DBL_DIG digits, so no shorter text can read back. */
#define QUICK_LIMIT 1e9

static size_t
put_sign_and_digits(char *text, int64_t value, uint64_t divisor)
{
	uint64_t whole = (value < 0 ? 0 - (uint64_t)value : (uint64_t)value) / divisor;
	size_t length = value < 0 ? 2 : 1;

	for (uint64_t rest = whole; rest >= 10; rest /= 10)
		length++;
	text[0] = '-';
	decimal_digits(text + length, whole, 1);
	text[length] = '\0';
	return length;
}

size_t
decimal_from_integer(char text[DECIMAL_SIZE], int64_t value)
{
	return put_sign_and_digits(text, value, 1);
}

static size_t
from_millionths(char *text, int64_t millionths)
{
	size_t length = put_sign_and_digits(text, millionths, QUICK_SCALE);
	uint64_t fraction = (uint64_t)llabs(millionths) % QUICK_SCALE;

	if (fraction == 0)
		return length;
	text[length] = '.';
	length += sizeof(".000000") - 1;
	decimal_digits(text + length, fraction, 6);
	while (text[length - 1] == '0')
		length--;
	text[length] = '\0';
	return length;
}

size_t
decimal_from_double(char text[DECIMAL_SIZE], double value)
{
	int length = 0;

	if (value > -QUICK_LIMIT && value < QUICK_LIMIT) {
		int64_t millionths = (int64_t)(value * QUICK_SCALE + (value < 0 ? -0.5 : 0.5));

		if ((double)((double)millionths / QUICK_SCALE) == value)
			return from_millionths(text, millionths);
	}
	for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		length = snprintf(text, DECIMAL_SIZE, "%.*g", digits, value);
		if (strtod(text, NULL) == value)
			break;
	}
	return (size_t)length;
}
