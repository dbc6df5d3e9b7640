#include "base/array.h"

#include <string.h>

int
array_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t larger = MAX(wanted, 2 * *capacity);
	void *items;

	memcpy(&items, items_pointer, sizeof(items));
	items = reallocarray(items, larger, item_size);
	if (!items)
		return -ENOMEM;
	memcpy(items_pointer, &items, sizeof(items));
	*capacity = larger;
	return 0;
}
