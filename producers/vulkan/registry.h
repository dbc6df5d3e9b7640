/*
 * Leads from a dispatchable handle to what we keep for its instance or device. Every such handle
 * starts with the loader's dispatch pointer, which an instance shares with its physical devices,
 * and a device with its queues and command buffers.
 *
 * Nothing here locks: entries are never freed, only used again.
 */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

struct registry_entry {
	struct registry_entry *next;
	_Atomic(void *) key, value; /* NULL while it is free */
};

struct registry {
	_Atomic(struct registry_entry *) first;
};

/* Before the handle exists, so that nothing can fail once it does. NULL if memory is short. */
struct registry_entry *registry_reserve(struct registry *registry, void *value);

static inline void
registry_publish(struct registry_entry *entry, const void *handle)
{
	entry->key = *(void *const *)handle;
}

static inline void
registry_release(struct registry_entry *entry)
{
	entry->key = NULL;
	entry->value = NULL;
}

static inline void *
registry_find(struct registry *registry, const void *handle)
{
	void *key = *(void *const *)handle;

	for (struct registry_entry *entry = registry->first; entry; entry = entry->next)
		if (entry->key == key)
			return entry->value;
	return NULL;
}
