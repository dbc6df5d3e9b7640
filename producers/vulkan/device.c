#include "producers/vulkan/device.h"

#include <utlist.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "producers/vulkan/chain.h"
#include "producers/vulkan/frames.h"
#include "producers/vulkan/gpu_timer.h"
#include "producers/vulkan/registry.h"
#include "producers/vulkan/swapchain.h"

#define VENDOR_NVIDIA 0x10de
#define DRIVER_MESA_NVK 24
#define LOCK_PATIENCE_NS (100 * NS_PER_MS)

static struct registry devices;
/* Keeps a device from being destroyed on one thread while another exits. */
static pthread_mutex_t exit_lock = PTHREAD_MUTEX_INITIALIZER;

struct device *
device_of(const void *handle)
{
	return registry_find(&devices, handle);
}

VkCommandBuffer
device_new_command_buffer(struct device *device, VkCommandPool pool)
{
	VkCommandBufferAllocateInfo info = {
		.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
		.commandPool = pool,
		.commandBufferCount = 1,
	};
	VkCommandBuffer buffer;

	if (device->vk.AllocateCommandBuffers(device->handle, &info, &buffer) != VK_SUCCESS)
		return NULL;
	device->set_loader_data(device->handle, buffer);
	return buffer;
}

VkQueryPool
device_new_query_pool(struct device *device, uint32_t count)
{
	VkQueryPoolCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
		.queryType = VK_QUERY_TYPE_TIMESTAMP,
		.queryCount = count,
	};
	VkQueryPool pool;

	if (device->vk.CreateQueryPool(device->handle, &info, NULL, &pool) != VK_SUCCESS)
		return VK_NULL_HANDLE;
	return pool;
}

/* It cannot if this thread holds the lock, as when a signal handler has called exit(). */
static bool
can_lock(pthread_mutex_t *lock)
{
	struct timespec deadline = timespec_from_ns(clock_ns(CLOCK_REALTIME) + LOCK_PATIENCE_NS);

	return pthread_mutex_timedlock(lock, &deadline) == 0 && pthread_mutex_unlock(lock) == 0;
}

static bool
can_finish(struct device *device)
{
	struct swapchain *swapchain;
	bool can = true;

	if (device->pid != getpid() || !can_lock(&device->lock))
		return false;
	pthread_mutex_lock(&device->lock);
	DL_FOREACH (device->swapchains, swapchain)
		can = can && can_lock(&swapchain->window->lock);
	pthread_mutex_unlock(&device->lock);
	return can;
}

/* It runs before the driver's own exit handlers, having been registered after them. */
static void
finish_at_exit(void)
{
	if (!can_lock(&exit_lock))
		return;
	pthread_mutex_lock(&exit_lock);
	for (struct registry_entry *entry = devices.first; entry; entry = entry->next) {
		struct device *device = entry->key ? entry->value : NULL;

		if (!device || !can_finish(device))
			continue;
		gpu_timer_drain(device);
		frames_cancel(device, NULL);
		swapchains_abandon(device);
	}
	pthread_mutex_unlock(&exit_lock);
}

static void
unlock_in_child(void)
{
	pthread_mutex_init(&exit_lock, NULL);
}

static void
watch_exit(void)
{
	pthread_atfork(NULL, NULL, unlock_in_child);
	atexit(finish_at_exit);
}

static PFN_vkVoidFunction
find_call(const struct device *device, const char *name, const char *other_name)
{
	return device->get_proc_addr(device->handle, name)
		       ?: device->get_proc_addr(device->handle, other_name);
}

static void
load_calls(struct device *device)
{
#define X(name, ...) \
	device->vk.name = (PFN_vk##name)find_call(device, "vk" #name, "vk" #name "KHR");
	DEVICE_CALLS(X)
	WORK_COMMANDS(X)
#undef X
	if (device->extras.calibrate_call)
		device->vk.GetCalibratedTimestamps =
			(PFN_vkGetCalibratedTimestampsEXT)device->get_proc_addr(
				device->handle, device->extras.calibrate_call);
}

static bool
is_nvidia(const struct device *device, const VkPhysicalDeviceProperties *properties)
{
	VkPhysicalDeviceDriverProperties driver = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES,
	};
	VkPhysicalDeviceProperties2 all = { .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
					    .pNext = &driver };

	if (properties->vendorID != VENDOR_NVIDIA)
		return false;
	if (device->instance->vk.GetPhysicalDeviceProperties2 &&
	    properties->apiVersion >= VK_API_VERSION_1_2)
		device->instance->vk.GetPhysicalDeviceProperties2(device->physical, &all);
	return (int)driver.driverID != DRIVER_MESA_NVK;
}

static bool
has_dynamic_rendering(const VkDeviceCreateInfo *info)
{
	const VkPhysicalDeviceDynamicRenderingFeatures *alone = chain_find(
		info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DYNAMIC_RENDERING_FEATURES);
	const VkPhysicalDeviceVulkan13Features *all =
		chain_find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);

	return (alone && alone->dynamicRendering) || (all && all->dynamicRendering);
}

static void
device_free(struct device *device)
{
	if (device->entry)
		registry_release(device->entry);
	queues_free(device);
	labels_free(device);
	free(device->open_frames.items);
	free(device);
}

DEFINE_CLEANUP(struct device *, device_free)

static struct device *
device_new(VkPhysicalDevice physical, const VkDeviceCreateInfo *info)
{
	const VkLayerDeviceCreateInfo *loader = chain_find_loader_info(
		info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, VK_LOADER_DATA_CALLBACK);
	CLEANUP(device_freep) struct device *device = calloc(1, sizeof(*device));
	VkPhysicalDeviceProperties properties;

	if (!device)
		return NULL;
	device->physical = physical;
	device->instance = instance_of(physical);
	device->pid = getpid();
	device->set_loader_data = loader->u.pfnSetDeviceLoaderData;
	device->can_present =
		names_contain(info->ppEnabledExtensionNames, info->enabledExtensionCount,
			      VK_KHR_SWAPCHAIN_EXTENSION_NAME);
	device->has_labels = device->can_present && device->instance->has_labels;
	device->can_suspend = has_dynamic_rendering(info);
	device->instance->vk.GetPhysicalDeviceProperties(physical, &properties);
	device->is_nvidia = is_nvidia(device, &properties);
	pthread_mutex_init(&device->lock, NULL);
	labels_init(&device->labels);
	device->entry = registry_reserve(&devices, device);
	if (!device->entry || queues_init(device, info, properties.limits.timestampPeriod) < 0)
		return NULL;
	return STEAL(device);
}

VKAPI_ATTR VkResult VKAPI_CALL
device_create(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
	      const VkAllocationCallbacks *allocator, VkDevice *out)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	VkLayerDeviceCreateInfo *loader = chain_find_loader_info(
		info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, VK_LAYER_LINK_INFO);
	VkLayerDeviceLink *link = loader->u.pLayerInfo;
	PFN_vkCreateDevice create = (PFN_vkCreateDevice)link->pfnNextGetInstanceProcAddr(
		instance_of(physical)->handle, "vkCreateDevice");
	CLEANUP(device_freep) struct device *device = device_new(physical, info);
	CLEANUP(device_request_clear) struct device_request request = { .info = *info };
	VkResult result;

	if (!device)
		return VK_ERROR_OUT_OF_HOST_MEMORY;
	if (device->can_present)
		device_request_extend(&request, device->instance, physical);
	loader->u.pLayerInfo = link->pNext;
	result = create(physical, &request.info, allocator, out);
	if (result == VK_SUCCESS) {
		device->extras = request.extras;
	} else if (request.info.enabledExtensionCount > info->enabledExtensionCount) {
		loader->u.pLayerInfo = link->pNext;
		result = create(physical, info, allocator, out);
	}
	if (result != VK_SUCCESS)
		return result;
	device->handle = *out;
	device->get_proc_addr = link->pfnNextGetDeviceProcAddr;
	load_calls(device);
	if (device->can_present)
		pthread_once(&once, watch_exit);
	registry_publish(STEAL(device)->entry, *out);
	return VK_SUCCESS;
}

static VKAPI_ATTR void VKAPI_CALL
destroy_device(VkDevice handle, const VkAllocationCallbacks *allocator)
{
	struct device *device = handle ? device_of(handle) : NULL;
	PFN_vkDestroyDevice destroy;

	if (!device)
		return;
	destroy = device->vk.DestroyDevice;
	pthread_mutex_lock(&exit_lock);
	registry_release(STEAL(device->entry));
	pthread_mutex_unlock(&exit_lock);
	gpu_timer_report(device);
	gpu_timer_discard(device);
	swapchains_free(device);
	device_free(device);
	destroy(handle, allocator);
}

const struct hook device_hooks[] = {
	HOOK(vkDestroyDevice, destroy_device),
	{ 0 },
};
