/* What vulkan_app draws with. Every call ends the program if it fails, but for a lost device. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

#define FORMAT VK_FORMAT_B8G8R8A8_UNORM
#define MAX_IMAGES 8

#define CHECK(call) check((call), #call)
#define DEVICE_CALL(name) ((PFN_##name)vkGetDeviceProcAddr(rig.device, #name))
#define INSTANCE_CALL(name) ((PFN_##name)vkGetInstanceProcAddr(rig.instance, #name))

extern struct rig {
	/* Set these before rig_open(). */
	int device_type; /* or -1 for the first device */
	uint32_t size;
	VkPresentModeKHR mode;
	const char *engine;
	int is_headless, has_no_window, has_labels, has_present_ids, has_display_timing;
	bool has_second_queue;

	VkInstance instance;
	VkPhysicalDevice physical;
	VkPhysicalDeviceProperties properties;
	uint32_t family, valid_bits;
	VkDevice device;
	VkQueue queue, second_queue;
	VkCommandPool commands;
	VkPipelineLayout layout;
	struct pass {
		VkRenderPass handle;
		VkPipeline pipeline;
		uint32_t n_layers;
	} pass;
	bool is_lost;
} rig;

/* An image to draw to. A render pass leaves it in VK_IMAGE_LAYOUT_GENERAL. */
struct target {
	const struct pass *pass;
	VkImage image;
	VkDeviceMemory memory; /* none for a swapchain's */
	VkImageView view;
	VkFramebuffer framebuffer;
};

struct window {
	VkSurfaceKHR surface;
	VkSwapchainKHR swapchain;
	uint32_t n_images;
	struct target targets[MAX_IMAGES];
	VkSemaphore drawn[MAX_IMAGES];
};

void check(VkResult result, const char *call);

void rig_open(void);
void rig_close(void);

/* The mask is 0, or 3 for two views. */
struct pass pass_open(uint32_t view_mask);
void pass_close(const struct pass *pass);

struct window window_open(void);
void window_recreate(struct window *window);
void window_close(struct window *window);
void windows_disconnect(void);

struct target target_open(const struct pass *pass);
void target_close(const struct target *target);

VkDeviceMemory allocate(VkMemoryRequirements needs, VkMemoryPropertyFlags flags);
VkSemaphore new_semaphore(VkSemaphoreType type);
VkCommandBuffer new_commands(VkCommandBufferLevel level);

VkCommandBuffer begin_commands(VkCommandBuffer commands, VkCommandBufferUsageFlags flags);
void begin_pass(VkCommandBuffer commands, const struct target *target, VkSubpassContents contents);
void draw(VkCommandBuffer commands, const struct pass *pass, uint32_t load, uint32_t seed);

/* A whole render pass, which only clears if the load is 0. */
void render(VkCommandBuffer commands, const struct target *target, uint32_t load, uint32_t seed);
