/* The scenarios of vulkan_app that have labels. */
#include "base/macros.h"
#include "tests/integration/programs/vulkan_app.h"

static void
begin_label(VkCommandBuffer commands, const char *name)
{
	VkDebugUtilsLabelEXT label = { .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT,
				       .pLabelName = name };

	if (commands)
		INSTANCE_CALL(vkCmdBeginDebugUtilsLabelEXT)(commands, &label);
	else
		INSTANCE_CALL(vkQueueBeginDebugUtilsLabelEXT)(rig.queue, &label);
}

static void
end_label(VkCommandBuffer commands)
{
	INSTANCE_CALL(vkCmdEndDebugUtilsLabelEXT)(commands);
}

static void
draw_labelled(VkCommandBuffer commands, const struct pass *pass, const char *name, uint32_t load)
{
	begin_label(commands, name);
	draw(commands, pass, load, 0);
	end_label(commands);
}

static VkCommandBuffer
record_first_half(void)
{
	VkCommandBuffer commands = new_reusable_commands();

	begin_label(commands, "outer");
	begin_pass(commands, &off_screen, VK_SUBPASS_CONTENTS_INLINE);
	draw_labelled(commands, &rig.pass, "light", settings.loads[0]);
	draw_labelled(commands, &rig.pass, "heavy", settings.loads[1]);
	vkCmdEndRenderPass(commands);
	end_label(commands);
	begin_label(commands, "across");
	CHECK(vkEndCommandBuffer(commands));
	return commands;
}

static struct pass two_views;
static struct target two_layers;

static VkCommandBuffer
record_second_half(void)
{
	VkCommandBuffer secondary =
		begin_commands(new_commands(VK_COMMAND_BUFFER_LEVEL_SECONDARY),
			       VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT);
	VkCommandBuffer commands = begin_commands(new_commands(VK_COMMAND_BUFFER_LEVEL_PRIMARY), 0);

	draw_labelled(secondary, &rig.pass, "secondary", 1);
	CHECK(vkEndCommandBuffer(secondary));
	two_views = pass_open(3);
	two_layers = target_open(&two_views);

	begin_pass(commands, &off_screen, VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
	begin_label(commands, "where no timestamp may be");
	vkCmdExecuteCommands(commands, 1, &secondary);
	end_label(commands);
	vkCmdEndRenderPass(commands);
	begin_pass(commands, &two_layers, VK_SUBPASS_CONTENTS_INLINE);
	draw_labelled(commands, &two_views, "multiview", 1);
	vkCmdEndRenderPass(commands);
	/* Last, for Mesa 22.3 crashes at a begin that follows the end of another buffer's label. */
	end_label(commands);
	CHECK(vkEndCommandBuffer(commands));
	return commands;
}

/* Command buffers that are recorded once, in two batches under one queue label. */
void
labels(void)
{
	static VkCommandBuffer halves[2];
	struct frame *frame = frame_next(&main_window);

	frame_acquire(frame);
	if (!halves[0]) {
		halves[0] = record_first_half();
		halves[1] = record_second_half();
	}
	CHECK(vkQueueWaitIdle(rig.queue));
	begin_label(NULL, "on the queue");
	submit_plainly(&halves[0], 1);
	submit_plainly(&halves[1], 1);
	INSTANCE_CALL(vkQueueEndDebugUtilsLabelEXT)(rig.queue);
	finish_with_clear(frame);
}

static void
begin_rendering(VkCommandBuffer commands, VkRenderingFlags flags)
{
	VkRenderingInfo info = { .sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
				 .flags = flags,
				 .renderArea.extent = { rig.size, rig.size },
				 .layerCount = 1 };

	vkCmdBeginRendering(commands, &info);
}

static void
render_nothing(VkCommandBuffer commands, VkRenderingFlags flags)
{
	begin_rendering(commands, flags);
	vkCmdEndRendering(commands);
}

/* A label lies between the two parts of a render pass, where no timestamp may. */
void
suspend(void)
{
	VkCommandBuffer commands = new_reusable_commands();

	begin_label(commands, "whole");
	render_nothing(commands, 0);
	end_label(commands);
	render_nothing(commands, VK_RENDERING_SUSPENDING_BIT);
	begin_label(commands, "in between");
	end_label(commands);
	render_nothing(commands, VK_RENDERING_RESUMING_BIT);
	CHECK(vkEndCommandBuffer(commands));
	submit_plainly((VkCommandBuffer[]){ commands, commands }, 2);
	plain();
}

static VkCommandBuffer
record_for_a_pass(const char *name)
{
	VkCommandBuffer commands = new_commands(VK_COMMAND_BUFFER_LEVEL_SECONDARY);
	VkCommandBufferInheritanceRenderingInfo rendering = {
		.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_RENDERING_INFO,
		.flags = VK_RENDERING_RESUMING_BIT,
		.rasterizationSamples = VK_SAMPLE_COUNT_1_BIT,
	};
	VkCommandBufferInheritanceInfo inheritance = {
		.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO,
		.pNext = &rendering,
	};
	VkCommandBufferBeginInfo info = { VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL,
					  VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT,
					  &inheritance };

	CHECK(vkBeginCommandBuffer(commands, &info));
	begin_label(commands, name);
	end_label(commands);
	CHECK(vkEndCommandBuffer(commands));
	return commands;
}

/* A render pass in three command buffers, recorded last to first as threads might. */
void
resume(void)
{
	VkCommandBuffer inner = record_for_a_pass("inside"), parts[3];

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		parts[i] = begin_commands(new_commands(VK_COMMAND_BUFFER_LEVEL_PRIMARY), 0);
	begin_label(parts[1], "in between");
	end_label(parts[1]);
	begin_label(parts[2], "around the rest");
	begin_rendering(parts[2], VK_RENDERING_RESUMING_BIT |
					  VK_RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT);
	vkCmdExecuteCommands(parts[2], 1, &inner);
	vkCmdEndRendering(parts[2]);
	end_label(parts[2]);
	render_nothing(parts[0], VK_RENDERING_SUSPENDING_BIT);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		CHECK(vkEndCommandBuffer(parts[i]));
	submit_plainly(parts, ARRAY_SIZE(parts));
	plain();
}

/* Labels in a command buffer that has no render pass. */
void
upload(void)
{
	VkCommandBuffer commands = begin_commands(new_commands(VK_COMMAND_BUFFER_LEVEL_PRIMARY), 0);

	begin_label(commands, "upload");
	begin_label(commands, "nothing");
	end_label(commands);
	begin_label(commands, "barrier");
	vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
			     VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 0, NULL, 0, NULL);
	end_label(commands);
	end_label(commands);
	CHECK(vkEndCommandBuffer(commands));
	submit_plainly(&commands, 1);
	plain();
}

static VkCommandBuffer
record_labelled(const char *name, VkCommandBufferUsageFlags flags)
{
	VkCommandBuffer commands =
		begin_commands(new_commands(VK_COMMAND_BUFFER_LEVEL_PRIMARY), flags);

	begin_label(commands, name);
	render_nothing(commands, 0);
	end_label(commands);
	CHECK(vkEndCommandBuffer(commands));
	return commands;
}

/* One command buffer is on both queues at once, and another only on the second. */
void
two_queues(void)
{
	VkCommandBuffer buffers[] = {
		record_labelled("on both", VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT),
		record_labelled("on the second", 0),
	};
	VkSubmitInfo info = { .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
			      .commandBufferCount = ARRAY_SIZE(buffers),
			      .pCommandBuffers = buffers };

	CHECK(vkQueueSubmit(rig.second_queue, 1, &info, VK_NULL_HANDLE));
	submit_plainly(buffers, 1);
	plain();
}

void
labels_close(void)
{
	target_close(&two_layers);
	pass_close(&two_views);
}
