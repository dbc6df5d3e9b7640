/*
 * A layer that goes beneath judder's, and stands in for drivers that the tests do not have. It
 * serves one device. The words in $STAND_IN say what it does:
 *
 * - timing, wait: offers VK_GOOGLE_display_timing, or VK_KHR_present_wait, for a made-up display
 * - silent-timing: offers the first, which then never reports
 * - refuse: fails to create a device with any extension but the swapchain's
 * - no-calibration: hides VK_EXT_calibrated_timestamps
 * - no-timestamps: says that the queue has none
 * - transfer-queue: says that it can only transfer
 * - two-queues: offers a second queue, whose work goes to the first
 * - odd-clock: gives the GPU a 36-bit counter at 19.2 MHz, which is about to wrap around
 * - strict: see vulkan_stand_in_commands.c
 * - busy: holds every second batch back for 20 ms
 * - lost, no-memory, unknown-error: fails the fifth submit
 * - timeout, stale-acquire, stale-present: fails the third of these calls
 *
 * It aborts on a call that breaks the rules of its extensions, and prints what it saw.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"
#include "producers/vulkan/chain.h"
#include "producers/vulkan/layer.h"
#include "tests/integration/programs/vulkan_stand_in.h"

#define BUSY_US 20000
#define ODD_BITS 36
#define ODD_PERIOD (1e9F / 19.2e6F)
#define WRAP_AFTER_NS (100 * NS_PER_MS)

struct next_calls next;
static PFN_vkGetInstanceProcAddr next_instance_proc_addr;
static PFN_vkGetDeviceProcAddr next_device_proc_addr;
static VkInstance the_instance;
static VkQueue the_queue;

static unsigned n_query_pools, n_command_pools, n_buffers, n_fences, n_calibrations;
static unsigned n_submits, n_submitted_buffers;

/* The results that each command buffer copies to the only memory that is mapped. */
static struct copy {
	VkCommandBuffer commands;
	VkDeviceSize offset, stride;
	uint32_t count;
} copies[256];
static size_t n_copies;
static char *mapped;
static uint64_t wrap_at_ns;

bool
stands_in_for(const char *word)
{
	const char *cursor = getenv("STAND_IN") ?: "", *item;
	size_t length;

	while ((item = text_list_next(&cursor, &length)))
		if (length == strlen(word) && strncmp(item, word, length) == 0)
			return true;
	return false;
}

static uint64_t
odd_ticks(uint64_t ns)
{
	wrap_at_ns = wrap_at_ns ?: monotonic_ns() + WRAP_AFTER_NS;
	return (uint64_t)(int64_t)((double)(int64_t)(ns - wrap_at_ns) / ODD_PERIOD) &
	       ((UINT64_C(1) << ODD_BITS) - 1);
}

static VkResult
create_instance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
		VkInstance *out)
{
	VkLayerInstanceCreateInfo *loader = chain_find_loader_info(
		info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, VK_LAYER_LINK_INFO);
	VkResult result;

	next_instance_proc_addr = loader->u.pLayerInfo->pfnNextGetInstanceProcAddr;
	loader->u.pLayerInfo = loader->u.pLayerInfo->pNext;
	result = ((PFN_vkCreateInstance)next_instance_proc_addr(NULL, "vkCreateInstance"))(
		info, allocator, out);
	if (result != VK_SUCCESS)
		return result;
	the_instance = *out;
#define X(name) next.name = (PFN_vk##name)next_instance_proc_addr(*out, "vk" #name);
	NEXT_INSTANCE_CALLS(X)
#undef X
	return result;
}

static VkResult
enumerate_extensions(VkPhysicalDevice physical, const char *layer, uint32_t *count,
		     VkExtensionProperties *out)
{
	static VkExtensionProperties all[512];
	uint32_t n_all = ARRAY_SIZE(all) - 3;

	next.EnumerateDeviceExtensionProperties(physical, layer, &n_all, all);
	for (uint32_t i = 0; i < n_all && stands_in_for("no-calibration"); i++)
		if (strstr(all[i].extensionName, "_calibrated_timestamps"))
			all[i--] = all[--n_all];
	if (stands_in_for("timing") || stands_in_for("silent-timing"))
		all[n_all++] = (VkExtensionProperties){ "VK_GOOGLE_display_timing", 1 };
	if (stands_in_for("wait")) {
		all[n_all++] = (VkExtensionProperties){ "VK_KHR_present_id", 1 };
		all[n_all++] = (VkExtensionProperties){ "VK_KHR_present_wait", 1 };
	}
	*count = out ? MIN(*count, n_all) : n_all;
	if (out)
		memcpy(out, all, *count * sizeof(*out));
	return *count < n_all ? VK_INCOMPLETE : VK_SUCCESS;
}

static void
get_features(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2 *features)
{
	VkPhysicalDevicePresentIdFeaturesKHR *id = (void *)chain_find(
		features, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PRESENT_ID_FEATURES_KHR);
	VkPhysicalDevicePresentWaitFeaturesKHR *wait = (void *)chain_find(
		features, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PRESENT_WAIT_FEATURES_KHR);

	next.GetPhysicalDeviceFeatures2(physical, features);
	if (id)
		id->presentId = stands_in_for("wait");
	if (wait)
		wait->presentWait = stands_in_for("wait");
}

static void
get_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties *properties)
{
	next.GetPhysicalDeviceProperties(physical, properties);
	if (stands_in_for("odd-clock"))
		properties->limits.timestampPeriod = ODD_PERIOD;
}

static void
get_families(VkPhysicalDevice physical, uint32_t *count, VkQueueFamilyProperties *families)
{
	next.GetPhysicalDeviceQueueFamilyProperties(physical, count, families);
	if (families && stands_in_for("odd-clock"))
		families->timestampValidBits = ODD_BITS;
	if (families && stands_in_for("no-timestamps"))
		families->timestampValidBits = 0;
	if (families && stands_in_for("transfer-queue"))
		families->queueFlags = VK_QUEUE_TRANSFER_BIT;
	if (families && stands_in_for("two-queues"))
		families->queueCount = 2;
}

/* lavapipe refuses them. This is the last layer, so the loader's structures may go as well. */
static const void *
skip_present_features(const VkBaseInStructure *item)
{
	while (item && (item->sType == VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO ||
			item->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PRESENT_ID_FEATURES_KHR ||
			item->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PRESENT_WAIT_FEATURES_KHR))
		item = item->pNext;
	return item;
}

static VkResult
create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
	      const VkAllocationCallbacks *allocator, VkDevice *out)
{
	VkLayerDeviceCreateInfo *loader = chain_find_loader_info(
		info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, VK_LAYER_LINK_INFO);
	const VkLayerDeviceLink *link = loader->u.pLayerInfo;
	VkDeviceQueueCreateInfo queues = *info->pQueueCreateInfos;
	VkDeviceCreateInfo plain = *info;
	VkResult result;

	loader->u.pLayerInfo = link->pNext;
	queues.queueCount = 1;
	plain.pQueueCreateInfos = &queues;
	plain.pNext = skip_present_features(info->pNext);
	if (stands_in_for("refuse") && info->enabledExtensionCount > 1)
		return VK_ERROR_FEATURE_NOT_PRESENT;
	result = ((PFN_vkCreateDevice)link->pfnNextGetInstanceProcAddr(
		the_instance, "vkCreateDevice"))(physical, &plain, allocator, out);
	if (result != VK_SUCCESS)
		return result;
	display_open(info);
	next_device_proc_addr = link->pfnNextGetDeviceProcAddr;
#define X(name) next.name = (PFN_vk##name)next_device_proc_addr(*out, "vk" #name);
	NEXT_DEVICE_CALLS(X)
#undef X
	return result;
}

static void
destroy_device(VkDevice device, const VkAllocationCallbacks *allocator)
{
	printf("stand-in query_pools %u command_pools %u buffers %u fences %u calibrations %u "
	       "submits %u submitted_buffers %u\n",
	       n_query_pools, n_command_pools, n_buffers, n_fences, n_calibrations, n_submits,
	       n_submitted_buffers);
	next.DestroyDevice(device, allocator);
}

#define COUNT_CREATIONS(Type, counter)                                                      \
	static VkResult count_##Type(VkDevice device, const Vk##Type##CreateInfo *info,     \
				     const VkAllocationCallbacks *allocator, Vk##Type *out) \
	{                                                                                   \
		(counter)++;                                                                \
		return next.Create##Type(device, info, allocator, out);                     \
	}

COUNT_CREATIONS(QueryPool, n_query_pools)
COUNT_CREATIONS(CommandPool, n_command_pools)
COUNT_CREATIONS(Buffer, n_buffers)
COUNT_CREATIONS(Fence, n_fences)

static VkResult
calibrate(VkDevice device, uint32_t count, const VkCalibratedTimestampInfoEXT *infos,
	  uint64_t *times, uint64_t *deviation)
{
	VkResult result = next.GetCalibratedTimestampsEXT(device, count, infos, times, deviation);

	n_calibrations++;
	for (uint32_t i = 0; i < count && stands_in_for("odd-clock"); i++)
		if (infos[i].timeDomain == VK_TIME_DOMAIN_DEVICE_EXT)
			times[i] = odd_ticks(times[i]);
	return result;
}

static VkResult
map_memory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
	   VkMemoryMapFlags flags, void **out)
{
	VkResult result = next.MapMemory(device, memory, offset, size, flags, out);

	require(!mapped || !stands_in_for("odd-clock"), "a second mapping");
	mapped = *out;
	return result;
}

static void
copy_results(VkCommandBuffer commands, VkQueryPool pool, uint32_t first, uint32_t count,
	     VkBuffer buffer, VkDeviceSize offset, VkDeviceSize stride, VkQueryResultFlags flags)
{
	if (stands_in_for("odd-clock") && n_copies < ARRAY_SIZE(copies))
		copies[n_copies++] = (struct copy){ commands, offset, stride, count };
	commands_note_copy(commands, count);
	next.CmdCopyQueryPoolResults(commands, pool, first, count, buffer, offset, stride, flags);
}

static VkResult
get_results(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count, size_t size,
	    void *out, VkDeviceSize stride, VkQueryResultFlags flags)
{
	VkResult result =
		next.GetQueryPoolResults(device, pool, first, count, size, out, stride, flags);
	uint64_t *ticks = out;

	for (uint32_t i = 0; i < count && stands_in_for("odd-clock"); i++)
		ticks[i] = odd_ticks(ticks[i]);
	return result;
}

static void
rewrite_copies(VkCommandBuffer commands)
{
	for (const struct copy *copy = copies; copy < copies + n_copies; copy++) {
		for (uint32_t i = 0; copy->commands == commands && i < copy->count; i++) {
			uint64_t *ticks = (uint64_t *)(mapped + copy->offset + i * copy->stride);

			*ticks = odd_ticks(*ticks);
		}
	}
}

static void
get_queue(VkDevice device, uint32_t family, uint32_t index, VkQueue *out)
{
	static void *second_queue; /* for the loader's dispatch pointer */

	next.GetDeviceQueue(device, family, 0, &the_queue);
	second_queue = *(void **)device;
	*out = index ? (VkQueue)&second_queue : the_queue;
}

static VkResult
wait_for_queue(VkQueue queue)
{
	return next.QueueWaitIdle(the_queue);
}

static VkResult
submit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos, VkFence fence)
{
	VkResult result;

	n_submits += count > 0;
	if (n_submits >= 5 && stands_in_for("lost"))
		return VK_ERROR_DEVICE_LOST;
	if (n_submits == 5 && stands_in_for("no-memory"))
		return VK_ERROR_OUT_OF_DEVICE_MEMORY;
	if (n_submits == 5 && stands_in_for("unknown-error"))
		return VK_ERROR_UNKNOWN;
	if (count && n_submits % 2 == 0 && stands_in_for("busy"))
		usleep(BUSY_US);
	for (uint32_t i = 0; i < count; i++)
		commands_check(&infos[i]);
	result = next.QueueSubmit(the_queue, count, infos, fence);
	if (stands_in_for("odd-clock"))
		next.QueueWaitIdle(the_queue);
	for (uint32_t i = 0; i < count; i++) {
		n_submitted_buffers += infos[i].commandBufferCount;
		for (uint32_t j = 0; j < infos[i].commandBufferCount; j++)
			rewrite_copies(infos[i].pCommandBuffers[j]);
	}
	return result;
}

static PFN_vkVoidFunction
find(const struct hook *hooks, const char *name)
{
	while (hooks->name && strcmp(hooks->name, name) != 0)
		hooks++;
	return hooks->function;
}

static PFN_vkVoidFunction
get_device_proc_addr(VkDevice device, const char *name)
{
	static const struct hook hooks[] = {
		HOOK(vkGetDeviceProcAddr, get_device_proc_addr),
		HOOK(vkDestroyDevice, destroy_device),
		HOOK(vkCreateQueryPool, count_QueryPool),
		HOOK(vkCreateCommandPool, count_CommandPool),
		HOOK(vkCreateBuffer, count_Buffer),
		HOOK(vkCreateFence, count_Fence),
		HOOK(vkGetCalibratedTimestampsEXT, calibrate),
		HOOK(vkMapMemory, map_memory),
		HOOK(vkCmdCopyQueryPoolResults, copy_results),
		HOOK(vkGetQueryPoolResults, get_results),
		HOOK(vkGetDeviceQueue, get_queue),
		HOOK(vkQueueSubmit, submit),
		HOOK(vkQueueWaitIdle, wait_for_queue),
		{ 0 },
	};
	PFN_vkVoidFunction below = next_device_proc_addr(device, name);

	if (!below)
		return display_offers(name) ? find(display_hooks, name) : NULL;
	if (stands_in_for("strict") && find(command_hooks, name))
		return find(command_hooks, name);
	return find(hooks, name) ?: find(display_hooks, name) ?: below;
}

static PFN_vkVoidFunction
get_instance_proc_addr(VkInstance instance, const char *name)
{
	static const struct hook hooks[] = {
		HOOK(vkGetInstanceProcAddr, get_instance_proc_addr),
		HOOK(vkCreateInstance, create_instance),
		HOOK(vkCreateDevice, create_device),
		HOOK(vkEnumerateDeviceExtensionProperties, enumerate_extensions),
		HOOK(vkGetPhysicalDeviceFeatures2, get_features),
		HOOK(vkGetPhysicalDeviceFeatures2KHR, get_features),
		HOOK(vkGetPhysicalDeviceProperties, get_properties),
		HOOK(vkGetPhysicalDeviceQueueFamilyProperties, get_families),
		{ 0 },
	};

	return find(hooks, name) ?: instance ? next_instance_proc_addr(instance, name) : NULL;
}

EXPORT VkResult
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
	pVersionStruct->loaderLayerInterfaceVersion = 2;
	pVersionStruct->pfnGetInstanceProcAddr = get_instance_proc_addr;
	pVersionStruct->pfnGetDeviceProcAddr = get_device_proc_addr;
	return VK_SUCCESS;
}
