/* Arrays that grow. Start from zero, and free `items`. */
#pragma once

#include <errno.h>
#include <stdlib.h>

#include "base/macros.h"

#define ARRAY_OF(type)                   \
	struct {                         \
		__typeof__(type) *items; \
		size_t count, capacity;  \
	}

/* Makes room for `wanted` items in all. Like the next, it gives 0 or -ENOMEM. */
#define ARRAY_RESERVE(array, wanted)                                         \
	(LIKELY((wanted) <= (array)->capacity)                               \
		 ? 0                                                         \
		 : array_grow(&(array)->items, &(array)->capacity, (wanted), \
			      sizeof(__typeof__(*(array)->items))))

#define ARRAY_APPEND(array, ...)                      \
	(ARRAY_RESERVE(array, (array)->count + 1) < 0 \
		 ? -ENOMEM                            \
		 : ((array)->items[(array)->count++] = (__VA_ARGS__), 0))

#define ARRAY_FOR_EACH(item, array)                                \
	for (__typeof__ (&*(array)->items)(item) = (array)->items; \
	     (item) && (item) < (array)->items + (array)->count; (item)++)

/* qsort() must not be given NULL. */
#define ARRAY_SORT(array, compare)                                                \
	((array)->count > 1 ? qsort((array)->items, (array)->count,               \
				    sizeof(__typeof__(*(array)->items)), compare) \
			    : (void)0)

/* How many items meet a condition on the pointer `item`, which holds for the first ones only. */
#define ARRAY_COUNT_BEFORE(array, item, condition) ARRAY_SEARCH_(array, 0, 0, item, condition)

/* The same, and quick if the answer is `guess` or one more, as in a walk in order. */
#define ARRAY_COUNT_BEFORE_FROM(array, guess, item, condition) \
	ARRAY_SEARCH_(array, guess, 2, item, condition)

#define ARRAY_SEARCH_(array, guess, n_guesses, item, condition)                                \
	__extension__({                                                                        \
		size_t low_ = 0, high_ = (array)->count;                                       \
		for (int round_ = 0; low_ < high_; round_++) {                                 \
			size_t middle_ =                                                       \
				round_ < (n_guesses)                                           \
					? MIN(low_ > (size_t)(guess) ? low_ : (size_t)(guess), \
					      high_ - 1)                                       \
					: low_ + (high_ - low_) / 2;                           \
			__typeof__ (&*(array)->items)(item) = &(array)->items[middle_];        \
			if (condition)                                                         \
				low_ = middle_ + 1;                                            \
			else                                                                   \
				high_ = middle_;                                               \
		}                                                                              \
		low_;                                                                          \
	})

/* -1, 0 or 1, for a comparison function. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

int array_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size);
