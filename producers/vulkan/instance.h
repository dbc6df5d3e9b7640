#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "producers/vulkan/layer.h"

#define INSTANCE_CALLS(X)                     \
	X(DestroyInstance)                    \
	X(DestroySurfaceKHR)                  \
	X(EnumerateDeviceExtensionProperties) \
	X(GetPhysicalDeviceMemoryProperties)  \
	X(GetPhysicalDeviceProperties)        \
	X(GetPhysicalDeviceQueueFamilyProperties)

struct instance {
	VkInstance handle;
	struct registry_entry *entry;
	PFN_vkGetInstanceProcAddr get_proc_addr;
	/* The next layer's. */
	struct {
#define X(name) PFN_vk##name name;
		INSTANCE_CALLS(X)
#undef X
		/* NULL unless they may be used, and with them the extensions that need them. */
		PFN_vkGetPhysicalDeviceFeatures2 GetPhysicalDeviceFeatures2;
		PFN_vkGetPhysicalDeviceProperties2 GetPhysicalDeviceProperties2;
	} vk;
	bool has_labels;   /* VK_EXT_debug_utils is on */
	bool is_gl_engine; /* it implements GL, whose own frames the shim may record */

	pthread_mutex_t lock; /* for the list */
	struct window *windows;
};

/* Of an instance or a physical device. */
struct instance *instance_of(const void *handle);

VKAPI_ATTR VkResult VKAPI_CALL instance_create(const VkInstanceCreateInfo *info,
					       const VkAllocationCallbacks *allocator,
					       VkInstance *out);
