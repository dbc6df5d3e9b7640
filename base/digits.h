/* For the kernel's numbers in libjudder. strtoull() would map its code and locale tables. */
#pragma once

#include <stdint.h>

/* Passes over spaces, and then takes a sign and digits. The result wraps. */
static inline uint64_t
take_number(const char **text)
{
	uint64_t number = 0, sign = 1;

	while (**text == ' ')
		++*text;
	if (**text == '-') {
		sign = UINT64_MAX;
		++*text;
	}
	for (; **text >= '0' && **text <= '9'; ++*text)
		number = 10 * number + (uint64_t)(**text - '0');
	return sign * number;
}
