#pragma once

#include "producers/vulkan/layer.h"

struct device {
	struct registry_entry *entry;
	PFN_vkGetDeviceProcAddr get_proc_addr;
};

/* Of a device, a queue or a command buffer. */
struct device *device_of(const void *handle);

VKAPI_ATTR VkResult VKAPI_CALL device_create(VkPhysicalDevice physical,
					     const VkDeviceCreateInfo *info,
					     const VkAllocationCallbacks *allocator, VkDevice *out);
