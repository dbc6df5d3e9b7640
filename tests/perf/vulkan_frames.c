/* vulkan_frames frame|present acquires, submits and presents, or only presents, with no window. */
#include <err.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#include "base/macros.h"
#include "tests/perf/frame_loop.h"

#define MUST(call)                                           \
	do {                                                 \
		if ((call) < VK_SUCCESS)                     \
			errx(EXIT_FAILURE, #call " failed"); \
	} while (0)

static VkDevice device;
static VkQueue queue;
static VkSwapchainKHR swapchain;
static VkCommandBuffer commands;
static uint32_t image;

static VkInstance
make_instance(void)
{
	static const char *const extensions[] = { VK_KHR_SURFACE_EXTENSION_NAME,
						  VK_EXT_HEADLESS_SURFACE_EXTENSION_NAME };
	const VkApplicationInfo app = { .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
					.apiVersion = VK_API_VERSION_1_1 };
	const VkInstanceCreateInfo info = { .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
					    .pApplicationInfo = &app,
					    .enabledExtensionCount = ARRAY_SIZE(extensions),
					    .ppEnabledExtensionNames = extensions };
	VkInstance instance;

	MUST(vkCreateInstance(&info, NULL, &instance));
	return instance;
}

static void
make_device(VkInstance instance)
{
	const VkDeviceQueueCreateInfo queues = { .sType =
							 VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
						 .queueCount = 1,
						 .pQueuePriorities = &(float){ 1 } };
	const VkDeviceCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
		.queueCreateInfoCount = 1,
		.pQueueCreateInfos = &queues,
		.enabledExtensionCount = 1,
		.ppEnabledExtensionNames = &(const char *){ VK_KHR_SWAPCHAIN_EXTENSION_NAME },
	};
	VkPhysicalDevice physical;

	MUST(vkEnumeratePhysicalDevices(instance, &(uint32_t){ 1 }, &physical));
	MUST(vkCreateDevice(physical, &info, NULL, &device));
	vkGetDeviceQueue(device, 0, 0, &queue);
}

static void
make_swapchain(VkInstance instance)
{
	const VkHeadlessSurfaceCreateInfoEXT surface = {
		.sType = VK_STRUCTURE_TYPE_HEADLESS_SURFACE_CREATE_INFO_EXT
	};
	VkSwapchainCreateInfoKHR info = { .sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
					  .minImageCount = 1,
					  .imageExtent = { 1, 1 },
					  .imageArrayLayers = 1,
					  .presentMode = VK_PRESENT_MODE_FIFO_KHR };

	MUST(vkCreateHeadlessSurfaceEXT(instance, &surface, NULL, &info.surface));
	MUST(vkCreateSwapchainKHR(device, &info, NULL, &swapchain));
}

static void
make_commands(void)
{
	const VkCommandPoolCreateInfo pool = { .sType =
						       VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO };
	const VkCommandBufferBeginInfo begin = {
		.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO
	};
	VkCommandBufferAllocateInfo info = { .sType =
						     VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
					     .commandBufferCount = 1 };

	MUST(vkCreateCommandPool(device, &pool, NULL, &info.commandPool));
	MUST(vkAllocateCommandBuffers(device, &info, &commands));
	MUST(vkBeginCommandBuffer(commands, &begin));
	MUST(vkEndCommandBuffer(commands));
}

static void
present(void)
{
	const VkPresentInfoKHR info = { .sType = VK_STRUCTURE_TYPE_PRESENT_INFO_KHR,
					.swapchainCount = 1,
					.pSwapchains = &swapchain,
					.pImageIndices = &image };

	MUST(vkQueuePresentKHR(queue, &info));
}

static void
draw(void)
{
	const VkSubmitInfo info = { .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
				    .commandBufferCount = 1,
				    .pCommandBuffers = &commands };

	MUST(vkAcquireNextImageKHR(device, swapchain, UINT64_MAX, VK_NULL_HANDLE, VK_NULL_HANDLE,
				   &image));
	MUST(vkQueueSubmit(queue, 1, &info, VK_NULL_HANDLE));
	present();
}

int
main(int argc, char **argv)
{
	VkInstance instance = make_instance();

	make_device(instance);
	make_swapchain(instance);
	make_commands();
	frame_loop(argc > 1 && strcmp(argv[1], "present") == 0 ? present : draw);
	vkDestroySwapchainKHR(device, swapchain, NULL);
	vkDestroyDevice(device, NULL);
	return 0;
}
