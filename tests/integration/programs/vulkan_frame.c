#include "tests/integration/programs/vulkan_frame.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/macros.h"
#include "base/text.h"

#define N_FRAMES 4

struct settings settings;

static struct frame ring[N_FRAMES];
static uint32_t n_frames;
static VkQueryPool queries;
static struct {
	VkBuffer buffer;
	VkDeviceMemory memory;
	char *mapped;
	size_t size; /* for each frame */
} pixels;

static void
open_pixels(void)
{
	VkBufferCreateInfo info = { .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
				    .size = N_FRAMES * (VkDeviceSize)rig.size * rig.size * 4,
				    .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT };
	VkMemoryRequirements needs;

	pixels.size = info.size / N_FRAMES;
	CHECK(vkCreateBuffer(rig.device, &info, NULL, &pixels.buffer));
	vkGetBufferMemoryRequirements(rig.device, pixels.buffer, &needs);
	pixels.memory = allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
						VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
	CHECK(vkBindBufferMemory(rig.device, pixels.buffer, pixels.memory, 0));
	CHECK(vkMapMemory(rig.device, pixels.memory, 0, VK_WHOLE_SIZE, 0, (void **)&pixels.mapped));
}

void
frames_open(void)
{
	VkFenceCreateInfo fence = { .sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO };
	VkQueryPoolCreateInfo pool = { .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
				       .queryType = VK_QUERY_TYPE_TIMESTAMP,
				       .queryCount = 2 * N_FRAMES };

	for (struct frame *frame = ring; frame < ring + N_FRAMES; frame++) {
		frame->acquired = new_semaphore(VK_SEMAPHORE_TYPE_BINARY);
		frame->commands = new_commands(VK_COMMAND_BUFFER_LEVEL_PRIMARY);
		CHECK(vkCreateFence(rig.device, &fence, NULL, &frame->fence));
	}
	if (settings.prints_gpu_time)
		CHECK(vkCreateQueryPool(rig.device, &pool, NULL, &queries));
	if (settings.prints_pixels)
		open_pixels();
}

static uint32_t
place_of(const struct frame *frame)
{
	return (uint32_t)(frame - ring);
}

static void
print_gpu_time(const struct frame *frame)
{
	uint64_t ticks[2], mask = UINT64_MAX >> (64 - rig.valid_bits);

	CHECK(vkGetQueryPoolResults(rig.device, queries, 2 * place_of(frame), 2, sizeof(ticks),
				    ticks, sizeof(ticks[0]),
				    VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
	printf("frame %" PRIu32 " gpu_ns %.0f\n", frame->number + 1,
	       (double)((ticks[1] - ticks[0]) & mask) * rig.properties.limits.timestampPeriod);
}

static void
finish(struct frame *frame)
{
	if (!frame->is_submitted)
		return;
	CHECK(vkWaitForFences(rig.device, 1, &frame->fence, true, UINT64_MAX));
	CHECK(vkResetFences(rig.device, 1, &frame->fence));
	frame->is_submitted = false;
	if (settings.prints_gpu_time)
		print_gpu_time(frame);
	if (settings.prints_pixels)
		printf("frame %" PRIu32 " pixels %08" PRIx32 "\n", frame->number + 1,
		       text_hash(pixels.mapped + place_of(frame) * pixels.size, pixels.size));
}

void
frames_close(void)
{
	for (uint32_t i = 0; i < N_FRAMES; i++) {
		struct frame *frame = &ring[(n_frames + i) % N_FRAMES];

		finish(frame);
		vkDestroySemaphore(rig.device, frame->acquired, NULL);
		vkFreeCommandBuffers(rig.device, rig.commands, 1, &frame->commands);
		vkDestroyFence(rig.device, frame->fence, NULL);
	}
	vkDestroyQueryPool(rig.device, queries, NULL);
	vkDestroyBuffer(rig.device, pixels.buffer, NULL);
	vkFreeMemory(rig.device, pixels.memory, NULL);
}

struct frame *
frame_next(struct window *window)
{
	struct frame *frame = &ring[n_frames % N_FRAMES];

	finish(frame);
	frame->number = n_frames++;
	frame->window = window;
	return frame;
}

static VkResult
acquire(struct frame *frame)
{
	VkAcquireNextImageInfoKHR info = { .sType = VK_STRUCTURE_TYPE_ACQUIRE_NEXT_IMAGE_INFO_KHR,
					   .swapchain = frame->window->swapchain,
					   .timeout = UINT64_MAX,
					   .semaphore = frame->acquired,
					   .deviceMask = 1 };

	if (settings.uses_version_2)
		return vkAcquireNextImage2KHR(rig.device, &info, &frame->image);
	return vkAcquireNextImageKHR(rig.device, info.swapchain, info.timeout, info.semaphore,
				     VK_NULL_HANDLE, &frame->image);
}

void
frame_acquire(struct frame *frame)
{
	VkResult result;

	while ((result = acquire(frame)) == VK_TIMEOUT || result == VK_ERROR_OUT_OF_DATE_KHR)
		if (result == VK_ERROR_OUT_OF_DATE_KHR)
			window_recreate(frame->window);
	check(result, "the acquire");
}

static void
transition(const struct frame *frame, VkImageLayout layout, VkAccessFlags access)
{
	VkImageMemoryBarrier barrier = {
		.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
		.srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
		.dstAccessMask = access,
		.oldLayout = VK_IMAGE_LAYOUT_GENERAL,
		.newLayout = layout,
		.image = frame->window->targets[frame->image].image,
		.subresourceRange = { VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1 },
	};

	vkCmdPipelineBarrier(frame->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
			     VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1, &barrier);
}

static void
copy_pixels(const struct frame *frame)
{
	VkBufferImageCopy region = { .bufferOffset = place_of(frame) * pixels.size,
				     .imageSubresource = { VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1 },
				     .imageExtent = { rig.size, rig.size, 1 } };
	VkMemoryBarrier barrier = { VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
				    VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT };

	transition(frame, VK_IMAGE_LAYOUT_GENERAL, VK_ACCESS_TRANSFER_READ_BIT);
	vkCmdCopyImageToBuffer(frame->commands, frame->window->targets[frame->image].image,
			       VK_IMAGE_LAYOUT_GENERAL, pixels.buffer, 1, &region);
	vkCmdPipelineBarrier(frame->commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
			     VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
}

static void
write_timestamp(const struct frame *frame, uint32_t which)
{
	uint32_t query = 2 * place_of(frame) + which;

	if (!settings.prints_gpu_time)
		return;
	if (which == 0)
		vkCmdResetQueryPool(frame->commands, queries, query, 2);
	vkCmdWriteTimestamp(frame->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries, query);
}

void
frame_record(struct frame *frame, uint32_t load)
{
	VkDebugUtilsLabelEXT label = { .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT,
				       .pLabelName = "scene" };

	begin_commands(frame->commands, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
	write_timestamp(frame, 0);
	if (rig.has_labels)
		INSTANCE_CALL(vkCmdBeginDebugUtilsLabelEXT)(frame->commands, &label);
	render(frame->commands, &frame->window->targets[frame->image], load, frame->number);
	if (rig.has_labels)
		INSTANCE_CALL(vkCmdEndDebugUtilsLabelEXT)(frame->commands);
	if (settings.prints_pixels)
		copy_pixels(frame);
	transition(frame, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR, 0);
	write_timestamp(frame, 1);
	CHECK(vkEndCommandBuffer(frame->commands));
}

static VkResult
submit_version_2(const struct frame *frame)
{
	VkSemaphoreSubmitInfo wait = { .sType = VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO,
				       .semaphore = frame->acquired,
				       .stageMask = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT };
	VkSemaphoreSubmitInfo signal = { .sType = VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO,
					 .semaphore = frame->window->drawn[frame->image],
					 .stageMask = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT };
	VkCommandBufferSubmitInfo commands = { .sType =
						       VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO,
					       .commandBuffer = frame->commands };
	VkSubmitInfo2 info = {
		VK_STRUCTURE_TYPE_SUBMIT_INFO_2, NULL, 0, 1, &wait, 1, &commands, 1, &signal
	};

	return vkQueueSubmit2(rig.queue, 1, &info, frame->fence);
}

void
frame_submit(struct frame *frame)
{
	VkPipelineStageFlags stage = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT;
	VkSubmitInfo info = { .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
			      .waitSemaphoreCount = 1,
			      .pWaitSemaphores = &frame->acquired,
			      .pWaitDstStageMask = &stage,
			      .commandBufferCount = 1,
			      .pCommandBuffers = &frame->commands,
			      .signalSemaphoreCount = 1,
			      .pSignalSemaphores = &frame->window->drawn[frame->image] };

	CHECK(settings.uses_version_2 ? submit_version_2(frame)
				      : vkQueueSubmit(rig.queue, 1, &info, frame->fence));
	frame->is_submitted = !rig.is_lost;
}

void
submit_plainly(const VkCommandBuffer *commands, uint32_t count)
{
	VkSubmitInfo info = { .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
			      .commandBufferCount = count,
			      .pCommandBuffers = commands };

	CHECK(vkQueueSubmit(rig.queue, 1, &info, VK_NULL_HANDLE));
}

static void
print_display_times(VkSwapchainKHR swapchain)
{
	VkPastPresentationTimingGOOGLE timings[16];
	uint32_t count = ARRAY_SIZE(timings);

	CHECK(DEVICE_CALL(vkGetPastPresentationTimingGOOGLE)(rig.device, swapchain, &count,
							     timings));
	for (uint32_t i = 0; i < count; i++)
		printf("frame %" PRIu32 " shown_ns %" PRIu64 "\n", timings[i].presentID / 10,
		       timings[i].actualPresentTime);
}

void
frames_present(struct frame *const *frames, uint32_t count)
{
	VkSwapchainKHR swapchains[2];
	VkSemaphore waits[2];
	uint32_t images[2];
	VkResult results[2];
	/* Not the numbers that someone else would choose. They serve one window. */
	uint64_t id = 10 * ((uint64_t)frames[0]->number + 1);
	VkPresentIdKHR ids = { VK_STRUCTURE_TYPE_PRESENT_ID_KHR, NULL, 1, &id };
	VkPresentTimesInfoGOOGLE times = { VK_STRUCTURE_TYPE_PRESENT_TIMES_INFO_GOOGLE, NULL, 1,
					   &(VkPresentTimeGOOGLE){ .presentID = (uint32_t)id } };
	VkPresentInfoKHR info = { VK_STRUCTURE_TYPE_PRESENT_INFO_KHR,
				  NULL,
				  count,
				  waits,
				  count,
				  swapchains,
				  images,
				  settings.uses_version_2 ? results : NULL };
	VkResult result;

	if (rig.has_present_ids || rig.has_display_timing)
		info.pNext = rig.has_present_ids ? (void *)&ids : &times;
	for (uint32_t i = 0; i < count; i++) {
		swapchains[i] = frames[i]->window->swapchain;
		images[i] = frames[i]->image;
		waits[i] = frames[i]->window->drawn[images[i]];
	}
	result = vkQueuePresentKHR(rig.queue, &info);
	if (result != VK_ERROR_OUT_OF_DATE_KHR)
		check(result, "the present");
	for (uint32_t i = 0; result == VK_ERROR_OUT_OF_DATE_KHR && i < count; i++)
		if (!info.pResults || results[i] < 0)
			window_recreate(frames[i]->window);
	if (rig.has_display_timing)
		print_display_times(frames[0]->window->swapchain);
}
