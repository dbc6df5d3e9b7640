#include "producers/vulkan/swapchain.h"

#include <utlist.h>

#include "base/cleanup.h"
#include "producers/vulkan/display_time.h"
#include "producers/vulkan/display_timing.h"
#include "producers/vulkan/frames.h"
#include "producers/vulkan/gpu_timer.h"

struct swapchain *
swapchain_find(const struct device *device, VkSwapchainKHR handle)
{
	struct swapchain *swapchain;

	DL_SEARCH_SCALAR(device->swapchains, swapchain, handle, handle);
	return swapchain;
}

static struct swapchain *
lock_and_find(struct device *device, VkSwapchainKHR handle)
{
	struct swapchain *swapchain;

	pthread_mutex_lock(&device->lock);
	swapchain = swapchain_find(device, handle);
	pthread_mutex_unlock(&device->lock);
	return swapchain;
}

static void
add(struct device *device, VkSwapchainKHR handle, const VkSwapchainCreateInfoKHR *info)
{
	KEEP_ERRNO;
	struct swapchain *swapchain = calloc(1, sizeof(*swapchain));

	if (!swapchain || !(swapchain->window = window_get(device->instance, info->surface))) {
		free(swapchain);
		return;
	}
	swapchain->handle = handle;
	swapchain->device = device;
	swapchain->mode = info->presentMode;
	display_time_open(swapchain);
	pthread_mutex_lock(&device->lock);
	DL_APPEND(device->swapchains, swapchain);
	device->n_swapchains++;
	device->has_had_swapchain = true;
	pthread_mutex_unlock(&device->lock);
}

static void
forget(struct device *device, struct swapchain *swapchain)
{
	KEEP_ERRNO;

	frames_cancel(device, swapchain);
	gpu_timer_report(device);
	pthread_mutex_lock(&device->lock);
	DL_DELETE(device->swapchains, swapchain);
	device->n_swapchains--;
	pthread_mutex_unlock(&device->lock);
	display_time_close(swapchain);
	window_unref(swapchain->window);
	free(swapchain);
}

void
swapchains_abandon(struct device *device)
{
	struct swapchain *swapchain;

	pthread_mutex_lock(&device->lock);
	DL_FOREACH (device->swapchains, swapchain)
		display_time_abandon(swapchain);
	pthread_mutex_unlock(&device->lock);
}

void
swapchains_free(struct device *device)
{
	swapchains_abandon(device);
	while (device->swapchains)
		forget(device, device->swapchains);
}

static VKAPI_ATTR VkResult VKAPI_CALL
create_swapchain(VkDevice handle, const VkSwapchainCreateInfoKHR *info,
		 const VkAllocationCallbacks *allocator, VkSwapchainKHR *out)
{
	struct device *device = device_of(handle);
	struct swapchain *old = lock_and_find(device, info->oldSwapchain);
	VkResult result;

	/* Even if the call fails. */
	if (old)
		display_time_retire(old);
	result = device->vk.CreateSwapchainKHR(handle, info, allocator, out);
	if (result == VK_SUCCESS)
		add(device, *out, info);
	return result;
}

static VKAPI_ATTR void VKAPI_CALL
destroy_swapchain(VkDevice handle, VkSwapchainKHR doomed, const VkAllocationCallbacks *allocator)
{
	struct device *device = device_of(handle);
	struct swapchain *swapchain = lock_and_find(device, doomed);

	if (swapchain)
		forget(device, swapchain);
	device->vk.DestroySwapchainKHR(handle, doomed, allocator);
}

/* An app that uses the extension reads the results, each of which is given out only once. */
static VKAPI_ATTR VkResult VKAPI_CALL
get_past_presentation_timing(VkDevice handle, VkSwapchainKHR swapchain_handle, uint32_t *count,
			     VkPastPresentationTimingGOOGLE *timings)
{
	struct device *device = device_of(handle);
	struct swapchain *swapchain = lock_and_find(device, swapchain_handle);
	VkResult result = device->vk.GetPastPresentationTimingGOOGLE(handle, swapchain_handle,
								     count, timings);

	if (swapchain && timings && result >= 0) {
		pthread_mutex_lock(&swapchain->window->lock);
		display_timing_report(swapchain, timings, *count);
		pthread_mutex_unlock(&swapchain->window->lock);
	}
	return result;
}

const struct hook swapchain_hooks[] = {
	HOOK(vkCreateSwapchainKHR, create_swapchain),
	HOOK(vkDestroySwapchainKHR, destroy_swapchain),
	HOOK(vkGetPastPresentationTimingGOOGLE, get_past_presentation_timing),
	{ 0 },
};
