#include "producers/vulkan/labels.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "producers/vulkan/chain.h"
#include "producers/vulkan/command_buffers.h"

/* A label without a timestamp has a mark too, so that the others pair up. */
#define MAX_MARKS (4 * MAX_STAMPS)

void
labels_note_view_mask(struct labels *labels, uint32_t mask)
{
	unsigned views = (unsigned)__builtin_popcount(mask), most = labels->max_views;

	while (views > most && !atomic_compare_exchange_weak(&labels->max_views, &most, views))
		;
}

static bool
is_followed_by(struct query_range range, struct query_range next)
{
	return range.pool == next.pool && range.first + range.count == next.first;
}

/* Returns the place of its first query in the list, or NO_STAMP. */
static uint32_t
add_range(struct command_buffer *buffer, struct query_range range)
{
	range_list *ranges = &buffer->ranges;

	if (ranges->count && is_followed_by(ranges->items[ranges->count - 1], range))
		ranges->items[ranges->count - 1].count += range.count;
	else if (ARRAY_APPEND(ranges, range) < 0)
		return NO_STAMP;
	buffer->n_queries += range.count;
	return buffer->n_queries - range.count;
}

static bool
has_resetter(struct device *device, struct command_buffer *buffer)
{
	if (!buffer->resetter)
		buffer->resetter = device_new_command_buffer(device, buffer->pool->handle);
	return buffer->resetter;
}

static bool
may_stamp(struct device *device, struct command_buffer *buffer)
{
	return !buffer->is_closed_to_commands && !device->labels.has_suspended_pass &&
	       buffer->n_queries < MAX_STAMPS && capture_gpu_is_on() &&
	       (!buffer->is_primary || has_resetter(device, buffer));
}

/* In a multiview pass it takes a query for each view. Only the first is sure to be written. */
static uint32_t
write_stamp(struct device *device, struct command_buffer *buffer)
{
	struct query_range range = { .count = 1 };
	uint32_t n_views = device->labels.max_views, stamp;

	if (!may_stamp(device, buffer))
		return NO_STAMP;
	if ((!buffer->query_pools.count || buffer->n_used_of_last + n_views > QUERIES_PER_POOL) &&
	    !command_buffer_add_queries(device, buffer))
		return NO_STAMP;
	range.pool = buffer->query_pools.items[buffer->query_pools.count - 1];
	range.first = buffer->n_used_of_last;
	stamp = add_range(buffer, range);
	if (stamp == NO_STAMP)
		return NO_STAMP;
	buffer->n_used_of_last += n_views;
	device->vk.CmdWriteTimestamp(buffer->handle, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
				     range.pool, range.first);
	return stamp;
}

/* A label that has ended by now holds nothing that we know, so its end gets no timestamp. */
void
labels_note_safe_place(struct device *device, struct command_buffer *buffer)
{
	KEEP_ERRNO;

	for (size_t i = buffer->marks.count - buffer->n_waiting; i < buffer->marks.count; i++)
		if (buffer->marks.items[i].is_begin)
			buffer->marks.items[i].stamp = write_stamp(device, buffer);
	command_buffer_stop_waiting(device, buffer);
	buffer->is_safe = true;
}

static bool
add_mark(struct command_buffer *buffer, const struct mark *mark)
{
	if (buffer->marks.count == MAX_MARKS || ARRAY_APPEND(&buffer->marks, *mark) < 0)
		buffer->is_marked = false;
	return buffer->is_marked;
}

static void
mark_label(struct device *device, VkCommandBuffer handle, bool is_begin, const char *name)
{
	KEEP_ERRNO;
	struct command_buffer *buffer = command_buffer_find_if_any(device, handle);
	struct mark mark = { .is_begin = is_begin };

	if (!buffer || !buffer->is_marked)
		return;
	text_copy(mark.name, sizeof(mark.name), name ?: "");
	mark.stamp = buffer->is_safe ? write_stamp(device, buffer) : NO_STAMP;
	if (add_mark(buffer, &mark) && !buffer->is_safe && buffer->n_waiting++ == 0)
		device->labels.n_waiting++;
}

static VKAPI_ATTR void VKAPI_CALL
cmd_begin_label(VkCommandBuffer handle, const VkDebugUtilsLabelEXT *label)
{
	struct device *device = device_of(handle);

	if (device->vk.CmdBeginDebugUtilsLabelEXT)
		device->vk.CmdBeginDebugUtilsLabelEXT(handle, label);
	mark_label(device, handle, true, label->pLabelName);
}

static VKAPI_ATTR void VKAPI_CALL
cmd_end_label(VkCommandBuffer handle)
{
	struct device *device = device_of(handle);

	mark_label(device, handle, false, NULL);
	if (device->vk.CmdEndDebugUtilsLabelEXT)
		device->vk.CmdEndDebugUtilsLabelEXT(handle);
}

static void
note_inheritance(struct device *device, struct command_buffer *buffer,
		 const VkCommandBufferBeginInfo *info)
{
	const VkCommandBufferInheritanceRenderingInfo *rendering;

	if (!(info->flags & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT))
		return;
	buffer->is_safe = true;
	rendering = chain_find(info->pInheritanceInfo->pNext,
			       VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_RENDERING_INFO);
	if (rendering)
		labels_note_view_mask(&device->labels, rendering->viewMask);
}

/* If simultaneous, a secondary may run twice in a pass, and a primary on two queues at once. */
static bool
can_reset_between_runs(const struct command_buffer *buffer)
{
	return !buffer->is_simultaneous || (buffer->is_primary && buffer->pool->n_queues == 1);
}

static VKAPI_ATTR VkResult VKAPI_CALL
begin_command_buffer(VkCommandBuffer handle, const VkCommandBufferBeginInfo *info)
{
	struct device *device = device_of(handle);
	bool is_on = device->has_labels && device->has_had_swapchain && capture_gpu_is_on();
	struct command_buffer *buffer = is_on ? command_buffer_find(device, handle)
					      : command_buffer_find_if_any(device, handle);

	if (buffer) {
		command_buffer_clear(device, buffer);
		buffer->is_simultaneous =
			info->flags & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
		buffer->is_marked = is_on && can_reset_between_runs(buffer);
		if (buffer->is_marked)
			command_buffer_use(device, buffer);
		buffer->is_safe = !device->can_suspend;
		if (!buffer->is_primary)
			note_inheritance(device, buffer, info);
	}
	return device->vk.BeginCommandBuffer(handle, info);
}

static bool
record_resetter(struct device *device, struct command_buffer *buffer)
{
	KEEP_ERRNO;
	VkCommandBufferBeginInfo info = {
		.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
		.flags = buffer->is_simultaneous ? VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT : 0,
	};
	uint32_t n_spare = device->labels.max_views - 1;

	if (!has_resetter(device, buffer) ||
	    device->vk.BeginCommandBuffer(buffer->resetter, &info) != VK_SUCCESS)
		return false;
	ARRAY_FOR_EACH (range, &buffer->ranges)
		device->vk.CmdResetQueryPool(
			buffer->resetter, range->pool, range->first,
			MIN(range->count + n_spare, QUERIES_PER_POOL - range->first));
	return device->vk.EndCommandBuffer(buffer->resetter) == VK_SUCCESS;
}

static VKAPI_ATTR VkResult VKAPI_CALL
end_command_buffer(VkCommandBuffer handle)
{
	struct device *device = device_of(handle);
	struct command_buffer *buffer = command_buffer_find_if_any(device, handle);

	if (buffer)
		command_buffer_stop_waiting(device, buffer);
	if (buffer && buffer->is_primary && buffer->n_queries)
		buffer->has_resetter = record_resetter(device, buffer);
	return device->vk.EndCommandBuffer(handle);
}

static void
inherit_marks(struct device *device, struct command_buffer *buffer,
	      const struct command_buffer *secondary)
{
	KEEP_ERRNO;
	uint32_t first = buffer->n_queries;

	if (secondary->n_queries)
		command_buffer_use(device, buffer);
	ARRAY_FOR_EACH (range, &secondary->ranges)
		if (add_range(buffer, *range) == NO_STAMP)
			buffer->is_marked = false;
	if (!secondary->is_marked)
		return;
	ARRAY_FOR_EACH (inner, &secondary->marks) {
		struct mark mark = *inner;

		if (mark.stamp != NO_STAMP)
			mark.stamp += first;
		add_mark(buffer, &mark);
	}
}

static VKAPI_ATTR void VKAPI_CALL
cmd_execute_commands(VkCommandBuffer handle, uint32_t count, const VkCommandBuffer *secondaries)
{
	struct device *device = device_of(handle);
	struct command_buffer *buffer = command_buffer_find_if_any(device, handle);

	/* They may do work, or only resume a render pass. */
	if (buffer)
		command_buffer_stop_waiting(device, buffer);
	for (uint32_t i = 0; buffer && i < count; i++) {
		const struct command_buffer *secondary =
			command_buffer_find(device, secondaries[i]);

		if (secondary)
			inherit_marks(device, buffer, secondary);
	}
	device->vk.CmdExecuteCommands(handle, count, secondaries);
}

/* Returns how many of the command buffer's queries there was room for. */
static uint32_t
copy_ranges(struct slot *slot, const struct command_buffer *buffer)
{
	uint32_t first = slot->n_stamps;

	ARRAY_FOR_EACH (range, &buffer->ranges) {
		if (slot->n_stamps + range->count > MAX_STAMPS ||
		    ARRAY_APPEND(&slot->ranges, *range) < 0)
			break;
		slot->n_stamps += range->count;
	}
	return slot->n_stamps - first;
}

/* After labels that we did not see, it is not known which of the open ones an end is for. */
static void
lose_track(struct label_stack *stack, struct slot *slot)
{
	while (stack->depth)
		label_stack_end(stack, NO_STAMP, slot ? &slot->passes : NULL);
}

static void
follow_marks(struct label_stack *stack, struct slot *slot, const struct command_buffer *buffer,
	     bool has_results)
{
	uint32_t first = slot->n_stamps, n_copied = has_results ? copy_ranges(slot, buffer) : 0;

	ARRAY_FOR_EACH (mark, &buffer->marks) {
		uint32_t stamp = mark->stamp < n_copied ? first + mark->stamp : NO_STAMP;

		if (mark->is_begin)
			label_stack_begin(stack, mark->name, stamp, &slot->passes);
		else
			label_stack_end(stack, stamp, &slot->passes);
	}
}

static bool
is_repeated_in(const struct command_buffer *buffer, const VkCommandBuffer *others, uint32_t count)
{
	for (uint32_t i = 0; buffer->is_simultaneous && i < count; i++)
		if (others[i] == buffer->handle)
			return true;
	return false;
}

/*
 * They go first, since a command buffer may resume a render pass and run secondaries with
 * timestamps in it. One that is repeated has only timestamps of its own, and so starts safely.
 */
static uint32_t
list_resetters(struct device *device, const VkCommandBuffer *buffers, uint32_t count,
	       VkCommandBuffer *out)
{
	uint32_t n_out = 0;

	for (uint32_t i = 0; i < count; i++) {
		const struct command_buffer *buffer =
			command_buffer_find_if_any(device, buffers[i]);

		if (buffer && buffer->has_resetter && !is_repeated_in(buffer, buffers, i))
			out[n_out++] = buffer->resetter;
	}
	return n_out;
}

uint32_t
labels_submit(struct device *device, struct queue *queue, struct slot *slot,
	      const VkCommandBuffer *buffers, uint32_t count, VkCommandBuffer *out)
{
	uint32_t n_out = list_resetters(device, buffers, count, out);

	if (slot) {
		label_stack_continue(&queue->queue_labels, &slot->passes);
		label_stack_continue(&queue->buffer_labels, &slot->passes);
	}
	for (uint32_t i = 0; i < count; i++) {
		const struct command_buffer *buffer =
			command_buffer_find_if_any(device, buffers[i]);

		if (buffer && buffer->has_resetter && is_repeated_in(buffer, buffers, i))
			out[n_out++] = buffer->resetter;
		out[n_out++] = buffers[i];
		/* The queries of one that is repeated hold the times of its last run. */
		if (slot && buffer && buffer->is_marked)
			follow_marks(
				&queue->buffer_labels, slot, buffer,
				buffer->has_resetter &&
					!is_repeated_in(buffer, buffers + i + 1, count - i - 1));
		else
			lose_track(&queue->buffer_labels, slot);
	}
	return n_out;
}

static VKAPI_ATTR void VKAPI_CALL
queue_begin_label(VkQueue handle, const VkDebugUtilsLabelEXT *label)
{
	struct device *device = device_of(handle);
	struct queue *queue = queue_find(device, handle);

	if (queue && queue->can_time)
		label_stack_begin(&queue->queue_labels, label->pLabelName, NO_STAMP, NULL);
	if (device->vk.QueueBeginDebugUtilsLabelEXT)
		device->vk.QueueBeginDebugUtilsLabelEXT(handle, label);
}

static VKAPI_ATTR void VKAPI_CALL
queue_end_label(VkQueue handle)
{
	struct device *device = device_of(handle);
	struct queue *queue = queue_find(device, handle);

	if (queue && queue->can_time)
		label_stack_end(&queue->queue_labels, NO_STAMP, NULL);
	if (device->vk.QueueEndDebugUtilsLabelEXT)
		device->vk.QueueEndDebugUtilsLabelEXT(handle);
}

const struct hook label_hooks[] = {
	HOOK(vkBeginCommandBuffer, begin_command_buffer),
	HOOK(vkEndCommandBuffer, end_command_buffer),
	HOOK(vkCmdExecuteCommands, cmd_execute_commands),
	HOOK(vkCmdBeginDebugUtilsLabelEXT, cmd_begin_label),
	HOOK(vkCmdEndDebugUtilsLabelEXT, cmd_end_label),
	HOOK(vkQueueBeginDebugUtilsLabelEXT, queue_begin_label),
	HOOK(vkQueueEndDebugUtilsLabelEXT, queue_end_label),
	{ 0 },
};
