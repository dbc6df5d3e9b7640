#include "producers/vulkan/chain.h"

#include <stdlib.h>
#include <string.h>

const void *
chain_find(const void *chain, VkStructureType type)
{
	const VkBaseInStructure *item = chain;

	while (item && item->sType != type)
		item = item->pNext;
	return item;
}

void *
chain_find_loader_info(const void *chain, VkStructureType type, VkLayerFunction function)
{
	/* That of an instance starts the same. */
	const VkLayerDeviceCreateInfo *info = chain_find(chain, type);

	while (info && info->function != function)
		info = chain_find(info->pNext, type);
	return (void *)info;
}

bool
names_contain(const char *const *names, uint32_t count, const char *name)
{
	for (uint32_t i = 0; i < count; i++)
		if (strcmp(names[i], name) == 0)
			return true;
	return false;
}

const char **
names_copy(const char *const *names, uint32_t count, uint32_t n_more)
{
	const char **copy = calloc((size_t)count + n_more, sizeof(*copy));

	if (copy && count)
		memcpy(copy, names, count * sizeof(*copy));
	return copy;
}
