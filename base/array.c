#include "base/array.h"

#include <malloc.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_ARRAY_SIZE ((size_t)8 << 20)

/*
 * Filling a large array takes longer in page faults than in writes. The advice covers malloc's
 * whole mapping, since realloc() cannot move one that has been split.
 */
static void
ask_for_huge_pages(char *items)
{
	size_t lead = (uintptr_t)items % (size_t)getpagesize();

	madvise(items - lead, lead + malloc_usable_size(items), MADV_HUGEPAGE);
}

int
array_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t larger = MAX(wanted, 2 * *capacity);
	void *items;

	memcpy(&items, items_pointer, sizeof(items));
	items = reallocarray(items, larger, item_size);
	if (!items)
		return -ENOMEM;
	if (larger * item_size >= HUGE_ARRAY_SIZE)
		ask_for_huge_pages(items);
	memcpy(items_pointer, &items, sizeof(items));
	*capacity = larger;
	return 0;
}
