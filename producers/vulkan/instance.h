#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "producers/vulkan/layer.h"

/* All that these headers need of X11, which need not be installed. */
typedef struct xcb_connection_t xcb_connection_t;
typedef uint32_t xcb_window_t, xcb_visualid_t;
typedef struct _XDisplay Display;
typedef unsigned long Window, VisualID;
struct wl_display;
struct wl_surface;

#include <vulkan/vulkan_wayland.h>
#include <vulkan/vulkan_xcb.h>
#include <vulkan/vulkan_xlib.h>

#define INSTANCE_CALLS(X)                         \
	X(CreateWaylandSurfaceKHR)                \
	X(CreateXcbSurfaceKHR)                    \
	X(CreateXlibSurfaceKHR)                   \
	X(DestroyInstance)                        \
	X(DestroySurfaceKHR)                      \
	X(EnumerateDeviceExtensionProperties)     \
	X(GetPhysicalDeviceMemoryProperties)      \
	X(GetPhysicalDeviceProperties)            \
	X(GetPhysicalDeviceQueueFamilyProperties) \
	X(GetPhysicalDeviceToolPropertiesEXT)

struct instance {
	VkInstance handle;
	struct registry_entry *entry;
	PFN_vkGetInstanceProcAddr get_proc_addr;
	/* The next layer's. Asked for later, the loader would give the first layer's instead. */
	struct {
#define X(name) PFN_vk##name name;
		INSTANCE_CALLS(X)
#undef X
		/* NULL unless they may be used, and with them the extensions that need them. */
		PFN_vkGetPhysicalDeviceFeatures2 GetPhysicalDeviceFeatures2;
		PFN_vkGetPhysicalDeviceProperties2 GetPhysicalDeviceProperties2;
		PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT GetTimeDomainsEXT,
			GetTimeDomainsKHR;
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
