/* Puts our command buffers around those of each batch. */
#include <stdalign.h>
#include <string.h>

#include "base/cleanup.h"
#include "producers/vulkan/chain.h"
#include "producers/vulkan/gpu_timer.h"

/* What may come before a VkDeviceGroupSubmitInfo in a chain that we rebuild. */
#define MAX_CHAIN_COPIES 3

union chain_copy {
	VkBaseInStructure base;
	VkTimelineSemaphoreSubmitInfo timeline;
	VkProtectedSubmitInfo protection;
	VkPerformanceQuerySubmitInfoKHR performance;
};

/* One call of either version. */
struct submission {
	struct device *device;
	struct queue *queue; /* NULL if it cannot be timed */
	uint64_t flow;       /* 0 if its batches are not to be timed */
	char *unused;        /* of the queue's scratch memory */
	bool has_added;      /* some command buffer of ours */
};

struct batch {
	const VkCommandBuffer *buffers;
	uint32_t n_buffers;
	struct semaphores waits, signals;
};

/* Each of the app's may get one that resets its labels' queries. */
static size_t
max_buffers(uint32_t n_apps)
{
	return 2 * (size_t)n_apps + 2;
}

/* An upper bound for either version, with room to align each piece. */
static size_t
scratch_for_batch(uint32_t n_buffers)
{
	return sizeof(VkSubmitInfo) + sizeof(VkSubmitInfo2) +
	       MAX_CHAIN_COPIES * sizeof(union chain_copy) + 8 * alignof(max_align_t) +
	       max_buffers(n_buffers) *
		       (2 * sizeof(VkCommandBuffer) + sizeof(VkCommandBufferSubmitInfo));
}

static void *
take_scratch(struct submission *submission, size_t count, size_t size)
{
	void *piece = submission->unused;

	submission->unused += roundup(count * size, alignof(max_align_t));
	return piece;
}

static void
choose_queue(struct submission *submission, VkQueue handle)
{
	struct queue *queue = queue_find(submission->device, handle);

	if (!queue || !queue->can_time)
		return;
	submission->queue = queue;
	if (gpu_timer_is_on(submission->device))
		submission->flow = capture_new_flow();
}

/* False if the app's submit is to be passed on as it is. */
static bool
reserve_scratch(struct submission *submission, size_t size)
{
	if (!submission->queue)
		return false;
	if (ARRAY_RESERVE(&submission->queue->scratch, size) < 0) {
		gpu_timer_note_gap(submission->device);
		return false;
	}
	submission->unused = submission->queue->scratch.items;
	return true;
}

/* Returns the command buffers to submit instead, and changes `n_buffers` to their number. */
static const VkCommandBuffer *
wrap_batch(struct submission *submission, struct batch *batch)
{
	struct device *device = submission->device;
	VkCommandBuffer *buffers =
		take_scratch(submission, max_buffers(batch->n_buffers), sizeof(VkCommandBuffer));
	struct slot *slot = submission->flow ? gpu_timer_take(device, submission->queue) : NULL;
	uint32_t n_apps = batch->n_buffers;

	/* The first place is kept for the slot's. */
	batch->n_buffers =
		labels_submit(device, submission->queue, slot, batch->buffers, n_apps, buffers + 1);
	submission->has_added |= batch->n_buffers > n_apps;
	if (!slot)
		return buffers + 1;
	if (!slot_prepare(device, slot)) {
		slot_release(slot);
		gpu_timer_note_gap(device);
		return buffers + 1;
	}
	buffers[0] = slot->begin;
	buffers[batch->n_buffers + 1] = slot->end;
	batch->n_buffers += 2;
	submission->has_added = true;
	slot->flow = submission->flow;
	gpu_timer_add(device, slot, batch->waits, batch->signals);
	return buffers;
}

static size_t
size_in_chain(VkStructureType type)
{
	switch (type) {
	case VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO:
		return sizeof(VkTimelineSemaphoreSubmitInfo);
	case VK_STRUCTURE_TYPE_PROTECTED_SUBMIT_INFO:
		return sizeof(VkProtectedSubmitInfo);
	case VK_STRUCTURE_TYPE_PERFORMANCE_QUERY_SUBMIT_INFO_KHR:
		return sizeof(VkPerformanceQuerySubmitInfoKHR);
	default:
		return 0;
	}
}

/*
 * That structure counts the command buffers, and says nothing else to a group of one device. False
 * if something that we cannot copy leads to it.
 */
static bool
leave_out_device_group(struct submission *submission, const void **chain)
{
	const VkBaseInStructure *group =
		chain_find(*chain, VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO);
	union chain_copy *copies;
	const void *rebuilt;
	size_t count = 0;

	if (!group)
		return true;
	rebuilt = group->pNext;
	copies = take_scratch(submission, MAX_CHAIN_COPIES, sizeof(*copies));
	for (const VkBaseInStructure *item = *chain; item != group; item = item->pNext) {
		if (count == MAX_CHAIN_COPIES || !size_in_chain(item->sType))
			return false;
		memcpy(&copies[count], item, size_in_chain(item->sType));
		copies[count].base.pNext = rebuilt;
		rebuilt = &copies[count++];
	}
	*chain = rebuilt;
	return true;
}

static void
wrap_submit_info(struct submission *submission, VkSubmitInfo *info)
{
	const VkProtectedSubmitInfo *protection =
		chain_find(info->pNext, VK_STRUCTURE_TYPE_PROTECTED_SUBMIT_INFO);
	struct batch batch = {
		.buffers = info->pCommandBuffers,
		.n_buffers = info->commandBufferCount,
		.waits = { info->pWaitSemaphores, sizeof(VkSemaphore), info->waitSemaphoreCount },
		.signals = { info->pSignalSemaphores, sizeof(VkSemaphore),
			     info->signalSemaphoreCount },
	};

	if (!batch.n_buffers || (protection && protection->protectedSubmit))
		return;
	if (!leave_out_device_group(submission, &info->pNext)) {
		gpu_timer_note_gap(submission->device);
		return;
	}
	info->pCommandBuffers = wrap_batch(submission, &batch);
	info->commandBufferCount = batch.n_buffers;
}

static struct semaphores
semaphores_in(const VkSemaphoreSubmitInfo *infos, uint32_t count)
{
	return (struct semaphores){ count ? &infos->semaphore : NULL, sizeof(*infos), count };
}

static void
wrap_submit_info2(struct submission *submission, VkSubmitInfo2 *info)
{
	const VkCommandBufferSubmitInfo *apps = info->pCommandBufferInfos;
	uint32_t n_apps = info->commandBufferInfoCount;
	VkCommandBuffer *handles = take_scratch(submission, n_apps, sizeof(VkCommandBuffer));
	struct batch batch = {
		.buffers = handles,
		.n_buffers = n_apps,
		.waits = semaphores_in(info->pWaitSemaphoreInfos, info->waitSemaphoreInfoCount),
		.signals =
			semaphores_in(info->pSignalSemaphoreInfos, info->signalSemaphoreInfoCount),
	};
	const VkCommandBuffer *buffers;
	VkCommandBufferSubmitInfo *infos;

	if (!n_apps || info->flags & VK_SUBMIT_PROTECTED_BIT)
		return;
	for (uint32_t i = 0; i < n_apps; i++)
		handles[i] = apps[i].commandBuffer;
	buffers = wrap_batch(submission, &batch);
	infos = take_scratch(submission, batch.n_buffers, sizeof(*infos));
	for (uint32_t i = 0, app = 0; i < batch.n_buffers; i++) {
		if (app < n_apps && buffers[i] == handles[app])
			infos[i] = apps[app++];
		else
			infos[i] = (VkCommandBufferSubmitInfo){
				.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO,
				.commandBuffer = buffers[i],
			};
	}
	info->pCommandBufferInfos = infos;
	info->commandBufferInfoCount = batch.n_buffers;
}

static const VkSubmitInfo *
wrap_submit(struct submission *submission, uint32_t count, const VkSubmitInfo *apps)
{
	KEEP_ERRNO;
	VkSubmitInfo *infos;
	size_t size = 0;

	for (uint32_t i = 0; i < count; i++)
		size += scratch_for_batch(apps[i].commandBufferCount);
	if (!count || !reserve_scratch(submission, size))
		return apps;
	infos = take_scratch(submission, count, sizeof(*infos));
	for (uint32_t i = 0; i < count; i++) {
		infos[i] = apps[i];
		wrap_submit_info(submission, &infos[i]);
	}
	return submission->has_added ? infos : apps;
}

static const VkSubmitInfo2 *
wrap_submit2(struct submission *submission, uint32_t count, const VkSubmitInfo2 *apps)
{
	KEEP_ERRNO;
	VkSubmitInfo2 *infos;
	size_t size = 0;

	for (uint32_t i = 0; i < count; i++)
		size += scratch_for_batch(apps[i].commandBufferInfoCount);
	if (!count || !reserve_scratch(submission, size))
		return apps;
	infos = take_scratch(submission, count, sizeof(*infos));
	for (uint32_t i = 0; i < count; i++) {
		infos[i] = apps[i];
		wrap_submit_info2(submission, &infos[i]);
	}
	return submission->has_added ? infos : apps;
}

/* A submit that fails for lack of memory has done nothing, and ours may have been too much. */
static bool
should_try_alone(const struct submission *submission, VkResult result)
{
	if (!submission->has_added || result == VK_SUCCESS || result == VK_ERROR_DEVICE_LOST)
		return false;
	gpu_timer_note_gap(submission->device);
	return result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

static VkResult
finish_submission(const struct submission *submission, VkResult result)
{
	KEEP_ERRNO;

	if (submission->flow && result == VK_SUCCESS)
		slot_pool_submitted(submission->device, submission->queue);
	return device_note_result(submission->device, result);
}

/* A device that only computes has no frames, and does not even connect to the daemon. */
static bool
is_watched(const struct device *device)
{
	return (device->n_swapchains && capture_is_on()) || labels_are_in_use(&device->labels);
}

static struct judder_arg_
flow_arg(const struct submission *submission)
{
	return submission->flow ? JUDDER_FLOW(submission->flow) : judder_no_arg_();
}

static VKAPI_ATTR VkResult VKAPI_CALL
queue_submit(VkQueue handle, uint32_t count, const VkSubmitInfo *apps, VkFence fence)
{
	struct submission submission = { .device = device_of(handle) };
	PFN_vkQueueSubmit submit = submission.device->vk.QueueSubmit;
	VkResult result;

	if (!is_watched(submission.device))
		return submit(handle, count, apps, fence);
	choose_queue(&submission, handle);

	JUDDER_SCOPE(CATEGORY_FRAME_SUBMIT, "vkQueueSubmit", flow_arg(&submission));
	CAPTURE_DRIVER_WAIT;
	result = submit(handle, count, wrap_submit(&submission, count, apps), fence);
	if (should_try_alone(&submission, result))
		result = submit(handle, count, apps, fence);
	return finish_submission(&submission, result);
}

static VKAPI_ATTR VkResult VKAPI_CALL
queue_submit2(VkQueue handle, uint32_t count, const VkSubmitInfo2 *apps, VkFence fence)
{
	struct submission submission = { .device = device_of(handle) };
	PFN_vkQueueSubmit2 submit = submission.device->vk.QueueSubmit2;
	VkResult result;

	if (!is_watched(submission.device))
		return submit(handle, count, apps, fence);
	choose_queue(&submission, handle);

	JUDDER_SCOPE(CATEGORY_FRAME_SUBMIT, "vkQueueSubmit2", flow_arg(&submission));
	CAPTURE_DRIVER_WAIT;
	result = submit(handle, count, wrap_submit2(&submission, count, apps), fence);
	if (should_try_alone(&submission, result))
		result = submit(handle, count, apps, fence);
	return finish_submission(&submission, result);
}

const struct hook submit_hooks[] = {
	HOOK(vkQueueSubmit, queue_submit),
	HOOK(vkQueueSubmit2, queue_submit2),
	HOOK(vkQueueSubmit2KHR, queue_submit2),
	{ 0 },
};
