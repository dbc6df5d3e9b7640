/*
 * A Vulkan driver that draws nothing and answers at once. Its GPU's clock is the CPU's, and a
 * submit carries out only fills and copies of timestamps. Any call that is not listed here just
 * succeeds, and nothing is ever freed.
 */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_icd.h>

#include "base/clock.h"
#include "base/macros.h"

#define INTERFACE_VERSION 5
#define MAX_WRITES 4
#define MEMORY_BYTES (1 << 20)

/* A fill, or a copy of timestamps with their availability. */
struct write {
	char *to;
	size_t count, stride;
	bool is_fill;
	uint32_t value;
};

/* Any dispatchable object. Only command buffers have writes. */
struct object {
	VK_LOADER_DATA loader;
	unsigned n_writes;
	struct write writes[MAX_WRITES];
};

/* Handles of memory are its address, and those of buffers point to that. */
#define POINTER(handle) ((void *)(uintptr_t)(handle))

static void *
allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		abort();
	return memory;
}

static void *
new_object(void)
{
	struct object *object = allocate(sizeof(*object));

	set_loader_magic_value(object);
	return object;
}

static VkResult
give_list(const void *items, uint32_t n_items, size_t item_size, uint32_t *count, void *out)
{
	*count = out ? MIN(*count, n_items) : n_items;
	if (out)
		memcpy(out, items, *count * item_size);
	return *count < n_items ? VK_INCOMPLETE : VK_SUCCESS;
}

#define GIVE_LIST(items, count, out) \
	give_list(items, ARRAY_SIZE(items), sizeof(__typeof__((items)[0])), count, out)

static VkResult
succeed(void)
{
	return VK_SUCCESS;
}

static VkResult
create_instance(const void *info, const void *allocator, void **out)
{
	*out = new_object();
	return VK_SUCCESS;
}

static VkResult
create_device(void *physical, const void *info, const void *allocator, void **out)
{
	return create_instance(info, allocator, out);
}

static VkResult
create_handle(void *device, const void *info, const void *allocator, uint64_t *out)
{
	*out = (uintptr_t)allocate(sizeof(void *));
	return VK_SUCCESS;
}

static VkResult
list_instance_extensions(const char *layer, uint32_t *count, void *out)
{
	static const VkExtensionProperties names[] = {
		{ VK_KHR_SURFACE_EXTENSION_NAME, 1 },
		{ VK_EXT_HEADLESS_SURFACE_EXTENSION_NAME, 1 },
	};

	return GIVE_LIST(names, count, out);
}

static VkResult
list_device_extensions(void *physical, const char *layer, uint32_t *count, void *out)
{
	static const VkExtensionProperties names[] = {
		{ VK_KHR_SWAPCHAIN_EXTENSION_NAME, 1 },
		{ VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME, 1 },
	};

	return GIVE_LIST(names, count, out);
}

static VkResult
list_devices(void *instance, uint32_t *count, void *out)
{
	static void *devices[1];

	devices[0] = devices[0] ?: new_object();
	return GIVE_LIST(devices, count, out);
}

static void
list_queue_families(void *physical, uint32_t *count, void *out)
{
	static const VkQueueFamilyProperties families[] = {
		{ .queueFlags = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT,
		  .queueCount = 1,
		  .timestampValidBits = 64 },
	};

	GIVE_LIST(families, count, out);
}

static VkResult
list_clocks(void *physical, uint32_t *count, void *out)
{
	static const VkTimeDomainEXT clocks[] = { VK_TIME_DOMAIN_DEVICE_EXT,
						  VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT };

	return GIVE_LIST(clocks, count, out);
}

static VkResult
list_images(void *device, VkSwapchainKHR swapchain, uint32_t *count, void *out)
{
	static const uint64_t images[] = { 1 };

	return GIVE_LIST(images, count, out);
}

static VkResult
get_version(uint32_t *version)
{
	*version = VK_API_VERSION_1_3;
	return VK_SUCCESS;
}

static void
get_properties(void *physical, VkPhysicalDeviceProperties *out)
{
	*out = (VkPhysicalDeviceProperties){ .apiVersion = VK_API_VERSION_1_3,
					     .deviceName = "null",
					     .limits.timestampPeriod = 1 };
}

static void
get_properties2(void *physical, VkPhysicalDeviceProperties2 *out)
{
	get_properties(physical, &out->properties);
}

static void
get_queue(void *device, uint32_t family, uint32_t index, void **out)
{
	static void *queue;

	*out = queue = queue ?: new_object();
}

static VkResult
allocate_commands(void *device, const VkCommandBufferAllocateInfo *info, void **out)
{
	for (uint32_t i = 0; i < info->commandBufferCount; i++)
		out[i] = new_object();
	return VK_SUCCESS;
}

static VkResult
read_clocks(void *device, uint32_t count, const void *clocks, uint64_t *out, uint64_t *deviation)
{
	uint64_t now_ns = monotonic_ns();

	for (uint32_t i = 0; i < count; i++)
		out[i] = now_ns;
	*deviation = 1;
	return VK_SUCCESS;
}

static void
get_memory_types(void *physical, VkPhysicalDeviceMemoryProperties *out)
{
	*out = (VkPhysicalDeviceMemoryProperties){ .memoryTypeCount = 1, .memoryHeapCount = 1 };
	out->memoryTypes[0].propertyFlags =
		VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
}

static void
get_memory_needs(void *device, uint64_t buffer, VkMemoryRequirements *out)
{
	*out = (VkMemoryRequirements){ MEMORY_BYTES, sizeof(uint64_t), 1 };
}

static VkResult
allocate_memory(void *device, const VkMemoryAllocateInfo *info, const void *allocator,
		uint64_t *out)
{
	*out = (uintptr_t)allocate(info->allocationSize);
	return VK_SUCCESS;
}

static VkResult
bind_memory(void *device, uint64_t buffer, uint64_t memory, VkDeviceSize offset)
{
	*(char **)POINTER(buffer) = POINTER(memory + offset);
	return VK_SUCCESS;
}

static VkResult
map_memory(void *device, uint64_t memory, VkDeviceSize offset, VkDeviceSize size, VkFlags flags,
	   void **out)
{
	*out = POINTER(memory + offset);
	return VK_SUCCESS;
}

static VkResult
begin_commands(struct object *commands, const void *info)
{
	commands->n_writes = 0;
	return VK_SUCCESS;
}

static void
add_write(struct object *commands, uint64_t buffer, VkDeviceSize offset, struct write write)
{
	if (commands->n_writes == MAX_WRITES)
		abort();
	write.to = *(char **)POINTER(buffer) + offset;
	commands->writes[commands->n_writes++] = write;
}

static void
record_fill(struct object *commands, uint64_t buffer, VkDeviceSize offset, VkDeviceSize size,
	    uint32_t value)
{
	add_write(commands, buffer, offset,
		  (struct write){ NULL, size / sizeof(value), sizeof(value), true, value });
}

static void
record_copy(struct object *commands, uint64_t pool, uint32_t first, uint32_t count, uint64_t buffer,
	    VkDeviceSize offset, VkDeviceSize stride, VkFlags flags)
{
	add_write(commands, buffer, offset, (struct write){ .count = count, .stride = stride });
}

static void
carry_out(const struct write *write)
{
	const uint64_t stamp[] = { write->is_fill ? 0 : monotonic_ns(), true };

	for (size_t i = 0; i < write->count; i++) {
		if (write->is_fill)
			memcpy(write->to + i * write->stride, &write->value, sizeof(write->value));
		else
			memcpy(write->to + i * write->stride, stamp, sizeof(stamp));
	}
}

static VkResult
submit(void *queue, uint32_t count, const VkSubmitInfo *batches, VkFence fence)
{
	for (uint32_t batch = 0; batch < count; batch++) {
		for (uint32_t i = 0; i < batches[batch].commandBufferCount; i++) {
			const struct object *commands = (void *)batches[batch].pCommandBuffers[i];

			for (unsigned j = 0; j < commands->n_writes; j++)
				carry_out(&commands->writes[j]);
		}
	}
	return VK_SUCCESS;
}

static VkResult
acquire(void *device, VkSwapchainKHR swapchain, uint64_t timeout, VkSemaphore semaphore,
	VkFence fence, uint32_t *index)
{
	*index = 0;
	return VK_SUCCESS;
}

static VkResult
present(void *queue, const VkPresentInfoKHR *info)
{
	for (uint32_t i = 0; info->pResults && i < info->swapchainCount; i++)
		info->pResults[i] = VK_SUCCESS;
	return VK_SUCCESS;
}

EXPORT PFN_vkVoidFunction
vk_icdGetInstanceProcAddr(VkInstance instance, const char *pName)
{
#define CALL(name, function)                         \
	{                                            \
		name, (PFN_vkVoidFunction)(function) \
	}
	static const struct {
		const char *name;
		PFN_vkVoidFunction function;
	} calls[] = {
		CALL("vkAcquireNextImageKHR", acquire),
		CALL("vkAllocateCommandBuffers", allocate_commands),
		CALL("vkAllocateMemory", allocate_memory),
		CALL("vkBeginCommandBuffer", begin_commands),
		CALL("vkBindBufferMemory", bind_memory),
		CALL("vkCmdCopyQueryPoolResults", record_copy),
		CALL("vkCmdFillBuffer", record_fill),
		CALL("vkCreateDevice", create_device),
		CALL("vkCreateInstance", create_instance),
		CALL("vkEnumerateDeviceExtensionProperties", list_device_extensions),
		CALL("vkEnumerateInstanceExtensionProperties", list_instance_extensions),
		CALL("vkEnumerateInstanceVersion", get_version),
		CALL("vkEnumeratePhysicalDeviceGroups", NULL),
		CALL("vkEnumeratePhysicalDevices", list_devices),
		CALL("vkGetBufferMemoryRequirements", get_memory_needs),
		CALL("vkGetCalibratedTimestampsEXT", read_clocks),
		CALL("vkGetDeviceProcAddr", vk_icdGetInstanceProcAddr),
		CALL("vkGetDeviceQueue", get_queue),
		CALL("vkGetPhysicalDeviceCalibrateableTimeDomainsEXT", list_clocks),
		CALL("vkGetPhysicalDeviceMemoryProperties", get_memory_types),
		CALL("vkGetPhysicalDeviceProperties", get_properties),
		CALL("vkGetPhysicalDeviceProperties2", get_properties2),
		CALL("vkGetPhysicalDeviceQueueFamilyProperties", list_queue_families),
		CALL("vkGetSwapchainImagesKHR", list_images),
		CALL("vkMapMemory", map_memory),
		CALL("vkQueuePresentKHR", present),
		CALL("vkQueueSubmit", submit),
	};

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (strcmp(calls[i].name, pName) == 0)
			return calls[i].function;
	if (strncmp(pName, "vkCreate", strlen("vkCreate")) == 0)
		return (PFN_vkVoidFunction)create_handle;
	return strncmp(pName, "vk_", strlen("vk_")) == 0 ? NULL : (PFN_vkVoidFunction)succeed;
}

EXPORT VkResult
vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *pVersion)
{
	*pVersion = MIN(*pVersion, INTERFACE_VERSION);
	return VK_SUCCESS;
}
