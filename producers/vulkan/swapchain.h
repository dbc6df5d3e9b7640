#pragma once

#include "producers/vulkan/device.h"
#include "producers/vulkan/present_log.h"
#include "producers/vulkan/window.h"

struct swapchain {
	struct swapchain *prev, *next;
	VkSwapchainKHR handle;
	struct device *device;
	struct window *window;
	VkPresentModeKHR mode;

	/* Under the window's lock. */
	bool is_retired;
	bool awaits_feed; /* it was made during a recording, and has not presented yet */
	uint64_t n_ids;
	struct present_log timed; /* for VK_GOOGLE_display_timing */
	uint64_t refresh_ns;
	struct present_waiter *waiter;
};

/* With the device's lock held. NULL for one that was made in a way that we do not watch. */
struct swapchain *swapchain_find(const struct device *device, VkSwapchainKHR handle);

/* Whether every image that is presented is shown. */
static inline bool
swapchain_is_fifo(const struct swapchain *swapchain)
{
	return swapchain->mode == VK_PRESENT_MODE_FIFO_KHR ||
	       swapchain->mode == VK_PRESENT_MODE_FIFO_RELAXED_KHR;
}

/* Whether its one image is acquired once, and presented over and over. */
static inline bool
swapchain_is_shared(const struct swapchain *swapchain)
{
	return swapchain->mode == VK_PRESENT_MODE_SHARED_DEMAND_REFRESH_KHR ||
	       swapchain->mode == VK_PRESENT_MODE_SHARED_CONTINUOUS_REFRESH_KHR;
}

/* At exit. */
void swapchains_abandon(struct device *device);

/* Those that the app did not destroy. */
void swapchains_free(struct device *device);
