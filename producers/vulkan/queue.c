#include "producers/vulkan/queue.h"

#include "base/cleanup.h"
#include "producers/vulkan/chain.h"
#include "producers/vulkan/device.h"

/* What resetting and copying queries need. */
#define QUERY_FLAGS (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT)

/* The first of its kind is "compute", and the next "compute 1". */
static void
name_queue(const struct device *device, struct queue *queue, VkQueueFlags flags)
{
	const char *kind = flags & VK_QUEUE_GRAPHICS_BIT  ? "graphics"
			   : flags & VK_QUEUE_COMPUTE_BIT ? "compute"
							  : "transfer";
	unsigned number = 0;

	for (const struct queue *other = device->queues; other < queue; other++)
		number += other->name[0] == kind[0];
	snprintf(queue->name, sizeof(queue->name), number ? "%s %u" : "%s", kind, number);
}

/* The devices of a group would write over each other's results, each by its own clock. */
static bool
is_group(const VkDeviceCreateInfo *info)
{
	const VkDeviceGroupDeviceCreateInfo *group =
		chain_find(info->pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO);

	return group && group->physicalDeviceCount > 1;
}

int
queues_init(struct device *device, const VkDeviceCreateInfo *info, float ns_per_tick)
{
	PFN_vkGetPhysicalDeviceQueueFamilyProperties get_families =
		device->instance->vk.GetPhysicalDeviceQueueFamilyProperties;
	autofree VkQueueFamilyProperties *families = NULL;
	uint32_t n_families = 0;
	size_t n_queues = 0;

	for (uint32_t i = 0; i < info->queueCreateInfoCount; i++)
		n_queues += info->pQueueCreateInfos[i].queueCount;
	get_families(device->physical, &n_families, NULL);
	families = calloc(n_families + 1, sizeof(*families));
	device->queues = calloc(n_queues + 1, sizeof(*device->queues));
	if (!families || !device->queues)
		return -ENOMEM;
	get_families(device->physical, &n_families, families);

	for (uint32_t i = 0; i < info->queueCreateInfoCount; i++) {
		const VkDeviceQueueCreateInfo *wanted = &info->pQueueCreateInfos[i];
		const VkQueueFamilyProperties *family =
			&families[MIN(wanted->queueFamilyIndex, n_families)];

		for (uint32_t index = 0; index < wanted->queueCount; index++) {
			struct queue *queue = &device->queues[device->n_queues++];

			queue->family = wanted->queueFamilyIndex;
			queue->index = index;
			queue->flags = wanted->flags;
			/* With another flag, as for a queue that locks itself, submits may overlap.
			 */
			queue->can_time = family->timestampValidBits && ns_per_tick > 0 &&
					  family->queueFlags & QUERY_FLAGS && !is_group(info) &&
					  !(wanted->flags & ~VK_DEVICE_QUEUE_CREATE_PROTECTED_BIT);
			queue->estimated_clock = queue->calibrated_clock =
				(struct gpu_clock){ .ns_per_tick = ns_per_tick,
						    .valid_bits = family->timestampValidBits };
			name_queue(device, queue, family->queueFlags);
		}
	}
	return 0;
}

void
queues_free(struct device *device)
{
	for (size_t i = 0; i < device->n_queues; i++) {
		struct queue *queue = &device->queues[i];

		/* The app has waited for its own work, but not for our fence behind that. */
		if (queue->slots.n_fenced > queue->slots.n_finished)
			device->vk.QueueWaitIdle(queue->handle);
		if (queue->slots.commands || queue->slots.fence)
			slot_pool_free(device, &queue->slots);
		free(queue->scratch.items);
	}
	free(device->queues);
}

struct queue *
queue_find(const struct device *device, VkQueue handle)
{
	for (size_t i = 0; i < device->n_queues; i++)
		if (device->queues[i].handle == handle)
			return &device->queues[i];
	return NULL;
}

unsigned
queue_family_count_timed(const struct device *device, uint32_t family)
{
	unsigned count = 0;

	for (size_t i = 0; i < device->n_queues; i++) {
		if (device->queues[i].family != family)
			continue;
		if (!device->queues[i].can_time)
			return 0;
		count++;
	}
	return count;
}

static void
note_handle(struct device *device, uint32_t family, uint32_t index, VkDeviceQueueCreateFlags flags,
	    VkQueue handle)
{
	for (size_t i = 0; i < device->n_queues; i++) {
		struct queue *queue = &device->queues[i];

		if (queue->family == family && queue->index == index && queue->flags == flags)
			queue->handle = handle;
	}
}

static VKAPI_ATTR void VKAPI_CALL
get_device_queue(VkDevice handle, uint32_t family, uint32_t index, VkQueue *out)
{
	struct device *device = device_of(handle);

	device->vk.GetDeviceQueue(handle, family, index, out);
	note_handle(device, family, index, 0, *out);
}

static VKAPI_ATTR void VKAPI_CALL
get_device_queue2(VkDevice handle, const VkDeviceQueueInfo2 *info, VkQueue *out)
{
	struct device *device = device_of(handle);

	device->vk.GetDeviceQueue2(handle, info, out);
	note_handle(device, info->queueFamilyIndex, info->queueIndex, info->flags, *out);
}

const struct hook queue_hooks[] = {
	HOOK(vkGetDeviceQueue, get_device_queue),
	HOOK(vkGetDeviceQueue2, get_device_queue2),
	{ 0 },
};
