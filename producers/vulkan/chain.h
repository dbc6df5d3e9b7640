/* Vulkan's lists: pNext chains and extension names. */
#pragma once

#include <stdbool.h>
#include <vulkan/vk_layer.h>

/* The first structure of that type in a pNext chain, or NULL. */
const void *chain_find(const void *chain, VkStructureType type);

/* The loader's structure of that type and function. Each layer moves the links in it on by one. */
void *chain_find_loader_info(const void *chain, VkStructureType type, VkLayerFunction function);

bool names_contain(const char *const *names, uint32_t count, const char *name);

/* A copy to free, with room for `n_more`. NULL if memory is short. */
const char **names_copy(const char *const *names, uint32_t count, uint32_t n_more);
