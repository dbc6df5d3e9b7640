/* The calls that are hooked only to learn how long a frame waits in them. */
#include "producers/vulkan/device.h"

static VKAPI_ATTR VkResult VKAPI_CALL
wait_for_fences(VkDevice handle, uint32_t count, const VkFence *fences, VkBool32 wants_all,
		uint64_t timeout_ns)
{
	CAPTURE_DRIVER_WAIT;

	return device_of(handle)->vk.WaitForFences(handle, count, fences, wants_all, timeout_ns);
}

static VKAPI_ATTR VkResult VKAPI_CALL
wait_semaphores(VkDevice handle, const VkSemaphoreWaitInfo *info, uint64_t timeout_ns)
{
	CAPTURE_DRIVER_WAIT;

	return device_of(handle)->vk.WaitSemaphores(handle, info, timeout_ns);
}

static VKAPI_ATTR VkResult VKAPI_CALL
wait_for_present(VkDevice handle, VkSwapchainKHR swapchain, uint64_t id, uint64_t timeout_ns)
{
	CAPTURE_DRIVER_WAIT;

	return device_of(handle)->vk.WaitForPresentKHR(handle, swapchain, id, timeout_ns);
}

static VKAPI_ATTR VkResult VKAPI_CALL
get_query_results(VkDevice handle, VkQueryPool pool, uint32_t first, uint32_t count, size_t size,
		  void *results, VkDeviceSize stride, VkQueryResultFlags flags)
{
	CAPTURE_DRIVER_WAIT;

	return device_of(handle)->vk.GetQueryPoolResults(handle, pool, first, count, size, results,
							 stride, flags);
}

const struct hook wait_hooks[] = {
	HOOK(vkGetQueryPoolResults, get_query_results), HOOK(vkWaitForFences, wait_for_fences),
	HOOK(vkWaitForPresentKHR, wait_for_present),    HOOK(vkWaitSemaphores, wait_semaphores),
	HOOK(vkWaitSemaphoresKHR, wait_semaphores),     { 0 },
};
