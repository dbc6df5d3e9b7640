#include "base/decimal.h"

#include <endian.h>
#include <float.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

/* Times are nearly all whole nanoseconds, in milliseconds. */
#define QUICK_SCALE 1000000
/* Below it the scaled value has at most DBL_DIG digits, so no shorter text can read back. */
#define QUICK_LIMIT 1e9

static ALWAYS_INLINE size_t
put_sign_and_digits(char *text, bool is_negative, uint64_t whole)
{
	size_t length = 1 + is_negative;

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
	return put_sign_and_digits(text, value < 0,
				   value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

/* The six digits of a number below a million, a byte each, with the first in the lowest. */
static uint64_t
spread_digits(uint32_t value)
{
	uint64_t pairs = value / 10000 | value / 100 % 100 << 16 | (uint64_t)(value % 100) << 32;
	uint64_t tens = pairs * 103 >> 10 & 0x000f000f000f; /* 103 / 1024 divides by 10 up to 99 */

	return tens | (pairs - 10 * tens) << 8;
}

static size_t
from_millionths(char *text, int64_t millionths)
{
	uint64_t size = (uint64_t)llabs(millionths), digits = spread_digits(size % QUICK_SCALE);
	size_t length = put_sign_and_digits(text, millionths < 0, size / QUICK_SCALE);
	uint64_t characters = htole64(digits | 0x303030303030);

	if (digits == 0)
		return length;
	text[length++] = '.';
	memcpy(text + length, &characters, sizeof(characters));
	length += sizeof(digits) - (size_t)__builtin_clzll(digits) / 8;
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
