#include "producers/vulkan/registry.h"

#include <stdlib.h>

struct registry_entry *
registry_reserve(struct registry *registry, void *value)
{
	struct registry_entry *entry;

	for (entry = registry->first; entry; entry = entry->next) {
		void *none = NULL;

		if (atomic_compare_exchange_strong(&entry->value, &none, value))
			return entry;
	}
	entry = calloc(1, sizeof(*entry));
	if (!entry)
		return NULL;
	entry->value = value;
	while (!atomic_compare_exchange_weak(&registry->first, &entry->next, entry))
		;
	return entry;
}
