/* libFuzzer's own changes are to bytes, and seldom make a number absurd and leave it a number. */
#pragma once

#include <stdlib.h>

#include "tests/fuzz/fuzz.h"

/* Both return the new size. */
__attribute__((visibility("default"))) size_t LLVMFuzzerMutate(uint8_t *data, size_t size,
							       size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

static inline size_t
pick(unsigned *seed, size_t n_choices)
{
	return n_choices ? (size_t)rand_r(seed) % n_choices : 0;
}

/* Small, or near a power of two or of ten, and of either sign. */
static inline uint64_t
pick_edge(unsigned *seed)
{
	uint64_t number = 1;

	switch (pick(seed, 4)) {
	case 0:
		return pick(seed, 8);
	case 1:
		for (size_t n = pick(seed, 20); n > 0; n--)
			number *= 10;
		break;
	case 2:
		number <<= pick(seed, 64);
		break;
	default:
		number <<= 60 + pick(seed, 4);
	}
	number += pick(seed, 5) - 2;
	return pick(seed, 4) ? number : -number;
}
