/* Tells when something that is done again and again took unusually long. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* Anything shorter hardly costs a frame. */
#define NOTABLE_LENGTH_NS (4 * NS_PER_MS)

/* `usual_ns` starts at 0, and follows the lengths. */
static inline bool
length_is_unusual(uint64_t *usual_ns, uint64_t length_ns)
{
	bool is_unusual = length_ns >= NOTABLE_LENGTH_NS && length_ns / 4 > *usual_ns;

	*usual_ns = *usual_ns - *usual_ns / 16 + length_ns / 16;
	return is_unusual;
}
