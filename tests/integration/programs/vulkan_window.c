/* The images that vulkan_app draws to, in windows and off screen. */
#include <err.h>
#include <xcb/xcb.h>

#include "base/macros.h"
#include "tests/integration/programs/vulkan_rig.h"

#include <vulkan/vulkan_xcb.h>

#define USAGE (VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT)

static xcb_connection_t *connection;

static struct target
target_for(const struct pass *pass, VkImage image, VkDeviceMemory memory)
{
	struct target target = { .pass = pass, .image = image, .memory = memory };
	VkImageViewCreateInfo view = {
		.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
		.image = image,
		.viewType = VK_IMAGE_VIEW_TYPE_2D_ARRAY,
		.format = FORMAT,
		.subresourceRange = { VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, pass->n_layers },
	};
	VkFramebufferCreateInfo info = { .sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
					 .renderPass = pass->handle,
					 .attachmentCount = 1,
					 .pAttachments = &target.view,
					 .width = rig.size,
					 .height = rig.size,
					 .layers = 1 };

	CHECK(vkCreateImageView(rig.device, &view, NULL, &target.view));
	CHECK(vkCreateFramebuffer(rig.device, &info, NULL, &target.framebuffer));
	return target;
}

struct target
target_open(const struct pass *pass)
{
	VkImageCreateInfo info = { .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
				   .imageType = VK_IMAGE_TYPE_2D,
				   .format = FORMAT,
				   .extent = { rig.size, rig.size, 1 },
				   .mipLevels = 1,
				   .arrayLayers = pass->n_layers,
				   .samples = VK_SAMPLE_COUNT_1_BIT,
				   .usage = USAGE };
	VkMemoryRequirements needs;
	VkDeviceMemory memory;
	VkImage image;

	CHECK(vkCreateImage(rig.device, &info, NULL, &image));
	vkGetImageMemoryRequirements(rig.device, image, &needs);
	memory = allocate(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
	CHECK(vkBindImageMemory(rig.device, image, memory, 0));
	return target_for(pass, image, memory);
}

void
target_close(const struct target *target)
{
	vkDestroyFramebuffer(rig.device, target->framebuffer, NULL);
	vkDestroyImageView(rig.device, target->view, NULL);
	if (target->memory) {
		vkDestroyImage(rig.device, target->image, NULL);
		vkFreeMemory(rig.device, target->memory, NULL);
	}
}

static VkSurfaceKHR
create_x11_surface(void)
{
	VkXcbSurfaceCreateInfoKHR info = { .sType = VK_STRUCTURE_TYPE_XCB_SURFACE_CREATE_INFO_KHR };
	const xcb_screen_t *screen;
	VkSurfaceKHR surface;

	info.connection = connection = connection ?: xcb_connect(NULL, NULL);
	if (xcb_connection_has_error(connection))
		errx(EXIT_FAILURE, "there is no X server: set DISPLAY, or pass --headless");
	screen = xcb_setup_roots_iterator(xcb_get_setup(connection)).data;
	info.window = xcb_generate_id(connection);
	xcb_create_window(connection, XCB_COPY_FROM_PARENT, info.window, screen->root, 0, 0,
			  (uint16_t)rig.size, (uint16_t)rig.size, 0, XCB_WINDOW_CLASS_INPUT_OUTPUT,
			  screen->root_visual, 0, NULL);
	xcb_map_window(connection, info.window);
	CHECK(vkCreateXcbSurfaceKHR(rig.instance, &info, NULL, &surface));
	return surface;
}

static VkSurfaceKHR
create_headless_surface(void)
{
	VkHeadlessSurfaceCreateInfoEXT info = {
		.sType = VK_STRUCTURE_TYPE_HEADLESS_SURFACE_CREATE_INFO_EXT,
	};
	VkSurfaceKHR surface;

	CHECK(INSTANCE_CALL(vkCreateHeadlessSurfaceEXT)(rig.instance, &info, NULL, &surface));
	return surface;
}

static void
close_swapchain(const struct window *window)
{
	for (uint32_t i = 0; i < window->n_images; i++) {
		target_close(&window->targets[i]);
		vkDestroySemaphore(rig.device, window->drawn[i], NULL);
	}
	vkDestroySwapchainKHR(rig.device, window->swapchain, NULL);
}

void
window_recreate(struct window *window)
{
	VkSwapchainCreateInfoKHR info = { .sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
					  .surface = window->surface,
					  .imageFormat = FORMAT,
					  .imageExtent = { rig.size, rig.size },
					  .imageArrayLayers = 1,
					  .imageUsage = USAGE,
					  .preTransform = VK_SURFACE_TRANSFORM_IDENTITY_BIT_KHR,
					  .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
					  .presentMode = rig.mode,
					  .oldSwapchain = window->swapchain };
	VkSurfaceCapabilitiesKHR limits;
	VkImage images[MAX_IMAGES];
	VkSwapchainKHR swapchain;

	CHECK(vkQueueWaitIdle(rig.queue));
	CHECK(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(rig.physical, window->surface, &limits));
	/* So that two may be acquired at once. */
	info.minImageCount = limits.minImageCount + 1;
	CHECK(vkCreateSwapchainKHR(rig.device, &info, NULL, &swapchain));
	close_swapchain(window);
	window->swapchain = swapchain;
	CHECK(vkGetSwapchainImagesKHR(rig.device, swapchain, &window->n_images, NULL));
	window->n_images = MIN(window->n_images, MAX_IMAGES);
	CHECK(vkGetSwapchainImagesKHR(rig.device, swapchain, &window->n_images, images));
	for (uint32_t i = 0; i < window->n_images; i++) {
		window->targets[i] = target_for(&rig.pass, images[i], VK_NULL_HANDLE);
		window->drawn[i] = new_semaphore(VK_SEMAPHORE_TYPE_BINARY);
	}
}

struct window
window_open(void)
{
	struct window window = { .surface = rig.is_headless ? create_headless_surface()
							    : create_x11_surface() };
	VkBool32 can_present;

	CHECK(vkGetPhysicalDeviceSurfaceSupportKHR(rig.physical, rig.family, window.surface,
						   &can_present));
	if (!can_present)
		errx(EXIT_FAILURE, "%s cannot present to this surface", rig.properties.deviceName);
	window_recreate(&window);
	return window;
}

void
window_close(struct window *window)
{
	CHECK(vkQueueWaitIdle(rig.queue));
	close_swapchain(window);
	vkDestroySurfaceKHR(rig.instance, window->surface, NULL);
}

void
windows_disconnect(void)
{
	if (connection)
		xcb_disconnect(connection);
}
