#include "producers/vulkan/slots.h"

#include "producers/vulkan/device.h"

#define SLOTS_PER_BLOCK 32
#define MAX_BLOCKS 16
/* Only a fence frees a command buffer for use again, and it costs a submit of its own. */
#define SLOTS_PER_FENCE (SLOTS_PER_BLOCK / 2)

#define RESULT_FLAGS (VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WITH_AVAILABILITY_BIT)

struct slot_block {
	struct slot_block *next;
	VkQueryPool queries;
	VkBuffer buffer;
	VkDeviceMemory memory;
	char *mapped;
	struct slot slots[SLOTS_PER_BLOCK];
};

static size_t
results_size(const struct device *device)
{
	return sizeof(struct slot_results) +
	       (device->has_labels ? MAX_STAMPS : FIRST_LABEL_STAMP) * sizeof(struct stamp);
}

static uint32_t
first_query(const struct slot *slot)
{
	return 2 * (uint32_t)(slot - slot->block->slots);
}

static VkDeviceSize
offset_of(const struct slot *slot, const void *field)
{
	return (VkDeviceSize)((const char *)field - slot->block->mapped);
}

static bool
start_recording(struct device *device, VkCommandBuffer buffer)
{
	VkCommandBufferBeginInfo info = { .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO };

	return device->vk.BeginCommandBuffer(buffer, &info) == VK_SUCCESS;
}

/*
 * A batch waits for a semaphore only in the stages that it names and those after. So the top of the
 * pipe would count the wait for the swapchain's image, and for the batch before, as work.
 */
static bool
record_begin(struct device *device, const struct slot *slot)
{
	if (!start_recording(device, slot->begin))
		return false;
	device->vk.CmdResetQueryPool(slot->begin, slot->block->queries, first_query(slot), 2);
	device->vk.CmdWriteTimestamp(slot->begin, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
				     slot->block->queries, first_query(slot));
	return device->vk.EndCommandBuffer(slot->begin) == VK_SUCCESS;
}

static void
record_copy(struct device *device, const struct slot *slot, struct query_range range,
	    uint32_t stamp, VkQueryResultFlags flags)
{
	device->vk.CmdCopyQueryPoolResults(
		slot->end, range.pool, range.first, range.count, slot->block->buffer,
		offset_of(slot, &slot->results->stamps[stamp]), sizeof(struct stamp), flags);
}

/* These do not wait, as one may never be written. The copy before them has waited for the batch. */
static void
record_label_copies(struct device *device, const struct slot *slot)
{
	uint32_t stamp = FIRST_LABEL_STAMP;

	device->vk.CmdPipelineBarrier(slot->end, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
				      VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 0, NULL, 0, NULL);
	ARRAY_FOR_EACH (range, &slot->ranges) {
		record_copy(device, slot, *range, stamp, RESULT_FLAGS);
		stamp += range->count;
	}
}

/* Makes what has been written visible to the host, before anything more is. */
static void
record_flush(struct device *device, const struct slot *slot)
{
	VkBufferMemoryBarrier barrier = {
		.sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
		.srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
		.dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT,
		.srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
		.dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
		.buffer = slot->block->buffer,
		.offset = offset_of(slot, slot->results),
		.size = results_size(device),
	};

	device->vk.CmdPipelineBarrier(slot->end, VK_PIPELINE_STAGE_TRANSFER_BIT,
				      VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_HOST_BIT,
				      0, 0, NULL, 1, &barrier, 0, NULL);
}

static bool
record_end(struct device *device, const struct slot *slot)
{
	struct query_range own = { slot->block->queries, first_query(slot), 2 };

	if (!start_recording(device, slot->end))
		return false;
	device->vk.CmdWriteTimestamp(slot->end, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, own.pool,
				     own.first + 1);
	record_copy(device, slot, own, STAMP_BEGIN, RESULT_FLAGS | VK_QUERY_RESULT_WAIT_BIT);
	if (slot->ranges.count)
		record_label_copies(device, slot);
	record_flush(device, slot);
	device->vk.CmdFillBuffer(slot->end, slot->block->buffer,
				 offset_of(slot, &slot->results->is_ready), sizeof(uint32_t), 1);
	record_flush(device, slot);
	return device->vk.EndCommandBuffer(slot->end) == VK_SUCCESS;
}

bool
slot_prepare(struct device *device, struct slot *slot)
{
	bool is_recorded = true;

	if (slot->ranges.count || slot->copies_labels)
		is_recorded = record_end(device, slot);
	/* After a failure, the next use records it again. */
	slot->copies_labels = slot->ranges.count || !is_recorded;
	if (!is_recorded)
		device->vk.ResetCommandBuffer(slot->end, 0);
	return is_recorded;
}

static int
find_memory_type(const struct device *device, uint32_t allowed, VkMemoryPropertyFlags more)
{
	VkMemoryPropertyFlags wanted =
		VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | more;
	VkPhysicalDeviceMemoryProperties memory;

	device->instance->vk.GetPhysicalDeviceMemoryProperties(device->physical, &memory);
	for (uint32_t i = 0; i < memory.memoryTypeCount; i++)
		if (allowed >> i & 1 && (memory.memoryTypes[i].propertyFlags & wanted) == wanted)
			return (int)i;
	return -1;
}

static bool
create_results(struct device *device, struct slot_block *block)
{
	VkBufferCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
		.size = SLOTS_PER_BLOCK * results_size(device),
		.usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT,
	};
	VkMemoryAllocateInfo allocation = { .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO };
	VkMemoryRequirements needs;
	VkDeviceMemory memory;
	VkBuffer buffer;
	int type;

	if (device->vk.CreateBuffer(device->handle, &info, NULL, &buffer) != VK_SUCCESS)
		return false;
	block->buffer = buffer;
	device->vk.GetBufferMemoryRequirements(device->handle, buffer, &needs);
	type = find_memory_type(device, needs.memoryTypeBits, VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
	if (type < 0)
		type = find_memory_type(device, needs.memoryTypeBits, 0);
	allocation.allocationSize = needs.size;
	allocation.memoryTypeIndex = (uint32_t)type;
	if (type < 0 ||
	    device->vk.AllocateMemory(device->handle, &allocation, NULL, &memory) != VK_SUCCESS)
		return false;
	block->memory = memory;
	return device->vk.BindBufferMemory(device->handle, buffer, memory, 0) == VK_SUCCESS &&
	       device->vk.MapMemory(device->handle, memory, 0, VK_WHOLE_SIZE, 0,
				    (void **)&block->mapped) == VK_SUCCESS;
}

static bool
create_slots(struct device *device, struct queue *queue, struct slot_block *block)
{
	for (size_t i = 0; i < SLOTS_PER_BLOCK; i++) {
		struct slot *slot = &block->slots[i];

		slot->queue = queue;
		slot->block = block;
		slot->newer = &block->slots[(i + 1) % SLOTS_PER_BLOCK];
		slot->results = (struct slot_results *)(block->mapped + i * results_size(device));
		slot->begin = device_new_command_buffer(device, queue->slots.commands);
		slot->end = device_new_command_buffer(device, queue->slots.commands);
		if (!slot->begin || !slot->end || !record_begin(device, slot) ||
		    !record_end(device, slot))
			return false;
	}
	return true;
}

static void
free_block(struct device *device, const struct slot_pool *pool, struct slot_block *block)
{
	for (struct slot *slot = block->slots; slot < block->slots + SLOTS_PER_BLOCK; slot++) {
		VkCommandBuffer buffers[] = { slot->begin, slot->end };

		device->vk.FreeCommandBuffers(device->handle, pool->commands, 2, buffers);
		free(slot->ranges.items);
		free(slot->passes.items);
	}
	device->vk.DestroyQueryPool(device->handle, block->queries, NULL);
	device->vk.DestroyBuffer(device->handle, block->buffer, NULL);
	device->vk.FreeMemory(device->handle, block->memory, NULL);
	free(block);
}

static bool
open_pool(struct device *device, struct slot_pool *pool, uint32_t family)
{
	VkCommandPoolCreateInfo commands_info = {
		.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
		.flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
		.queueFamilyIndex = family,
	};
	VkFenceCreateInfo fence_info = { .sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO };
	VkCommandPool commands;
	VkFence fence;

	if (!pool->commands && device->vk.CreateCommandPool(device->handle, &commands_info, NULL,
							    &commands) == VK_SUCCESS)
		pool->commands = commands;
	if (!pool->fence &&
	    device->vk.CreateFence(device->handle, &fence_info, NULL, &fence) == VK_SUCCESS)
		pool->fence = fence;
	return pool->commands && pool->fence;
}

/* The new slots become the oldest in the ring. */
static bool
add_block(struct device *device, struct queue *queue)
{
	struct slot_pool *pool = &queue->slots;
	struct slot_block *block;
	struct slot *last;

	if (pool->n_blocks == MAX_BLOCKS || !open_pool(device, pool, queue->family) ||
	    !(block = calloc(1, sizeof(*block))))
		return false;
	block->queries = device_new_query_pool(device, 2 * SLOTS_PER_BLOCK);
	if (!block->queries || !create_results(device, block) ||
	    !create_slots(device, queue, block)) {
		free_block(device, pool, block);
		/* The app may need what memory is left: make do, and ask no more. */
		pool->n_blocks = MAX_BLOCKS;
		return false;
	}
	block->next = pool->blocks;
	pool->blocks = block;
	pool->n_blocks++;
	last = &block->slots[SLOTS_PER_BLOCK - 1];
	if (pool->newest) {
		last->newer = pool->newest->newer;
		pool->newest->newer = block->slots;
	} else {
		pool->newest = last;
	}
	return true;
}

static void
check_fence(struct device *device, struct slot_pool *pool)
{
	if (pool->n_fenced > pool->n_finished &&
	    device->vk.GetFenceStatus(device->handle, pool->fence) == VK_SUCCESS &&
	    device->vk.ResetFences(device->handle, 1, &pool->fence) == VK_SUCCESS)
		pool->n_finished = pool->n_fenced;
}

static bool
is_oldest_free(struct device *device, struct slot_pool *pool)
{
	const struct slot *oldest = pool->newest ? pool->newest->newer : NULL;

	if (!oldest || atomic_load_explicit(&oldest->is_held, memory_order_acquire))
		return false;
	if (oldest->serial > pool->n_finished)
		check_fence(device, pool);
	return oldest->serial <= pool->n_finished;
}

struct slot *
slot_take(struct device *device, struct queue *queue)
{
	struct slot_pool *pool = &queue->slots;
	struct slot *slot;

	if (!is_oldest_free(device, pool) && !add_block(device, queue))
		return NULL;
	slot = pool->newest = pool->newest->newer;
	slot->serial = ++pool->n_taken;
	atomic_store_explicit(&slot->is_held, true, memory_order_relaxed);
	atomic_store_explicit(&slot->results->is_ready, 0, memory_order_relaxed);
	slot->ranges.count = slot->passes.count = 0;
	slot->n_stamps = FIRST_LABEL_STAMP;
	slot->n_signals = slot->n_frames = 0;
	return slot;
}

void
slot_pool_submitted(struct device *device, struct queue *queue)
{
	struct slot_pool *pool = &queue->slots;

	if (pool->n_fenced == pool->n_finished &&
	    pool->n_taken - pool->n_finished >= SLOTS_PER_FENCE &&
	    device->vk.QueueSubmit(queue->handle, 0, NULL, pool->fence) == VK_SUCCESS)
		pool->n_fenced = pool->n_taken;
}

void
slot_pool_free(struct device *device, struct slot_pool *pool)
{
	while (pool->blocks) {
		struct slot_block *block = pool->blocks;

		pool->blocks = block->next;
		free_block(device, pool, block);
	}
	device->vk.DestroyFence(device->handle, pool->fence, NULL);
	device->vk.DestroyCommandPool(device->handle, pool->commands, NULL);
}
