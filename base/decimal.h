/* Numbers as text for programs to read, mostly without printf, which would take most of the time.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define DECIMAL_SIZE 32

/* Writes at least `at_least` digits backwards from `end`, and returns their start. */
static inline char *
decimal_digits(char *end, uint64_t value, int at_least)
{
	for (; value > 0 || at_least > 0; value /= 10, at_least--)
		*--end = (char)('0' + value % 10);
	return end;
}

/* Both terminate the text, and return its length. */
size_t decimal_from_integer(char text[DECIMAL_SIZE], int64_t value);

/* The fewest digits that read back as `value`, which must be finite. Valid in JSON. */
size_t decimal_from_double(char text[DECIMAL_SIZE], double value);
