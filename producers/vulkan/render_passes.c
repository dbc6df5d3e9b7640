/* Watches render passes for what limits a timestamp: subpass contents, multiview and suspending. */
#include "producers/vulkan/chain.h"
#include "producers/vulkan/command_buffers.h"

static struct device *
enter(VkCommandBuffer handle, VkSubpassContents contents)
{
	struct device *device = device_of(handle);
	struct command_buffer *buffer = command_buffer_find_if_any(device, handle);

	if (buffer) {
		labels_note_safe_place(device, buffer);
		buffer->is_closed_to_commands =
			contents == VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS;
	}
	return device;
}

static struct device *
leave(VkCommandBuffer handle)
{
	return enter(handle, VK_SUBPASS_CONTENTS_INLINE);
}

static VKAPI_ATTR void VKAPI_CALL
begin_render_pass(VkCommandBuffer handle, const VkRenderPassBeginInfo *info,
		  VkSubpassContents contents)
{
	enter(handle, contents)->vk.CmdBeginRenderPass(handle, info, contents);
}

static VKAPI_ATTR void VKAPI_CALL
begin_render_pass2(VkCommandBuffer handle, const VkRenderPassBeginInfo *info,
		   const VkSubpassBeginInfo *subpass)
{
	enter(handle, subpass->contents)->vk.CmdBeginRenderPass2(handle, info, subpass);
}

static VKAPI_ATTR void VKAPI_CALL
next_subpass(VkCommandBuffer handle, VkSubpassContents contents)
{
	enter(handle, contents)->vk.CmdNextSubpass(handle, contents);
}

static VKAPI_ATTR void VKAPI_CALL
next_subpass2(VkCommandBuffer handle, const VkSubpassBeginInfo *begin, const VkSubpassEndInfo *end)
{
	enter(handle, begin->contents)->vk.CmdNextSubpass2(handle, begin, end);
}

static VKAPI_ATTR void VKAPI_CALL
end_render_pass(VkCommandBuffer handle)
{
	leave(handle)->vk.CmdEndRenderPass(handle);
}

static VKAPI_ATTR void VKAPI_CALL
end_render_pass2(VkCommandBuffer handle, const VkSubpassEndInfo *end)
{
	leave(handle)->vk.CmdEndRenderPass2(handle, end);
}

static VKAPI_ATTR void VKAPI_CALL
begin_rendering(VkCommandBuffer handle, const VkRenderingInfo *info)
{
	struct device *device = device_of(handle);

	/* First, for the place before a resuming part is not safe. */
	if (info->flags & (VK_RENDERING_SUSPENDING_BIT | VK_RENDERING_RESUMING_BIT))
		device->labels.has_suspended_pass = true;
	enter(handle, info->flags & VK_RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT
			      ? VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS
			      : VK_SUBPASS_CONTENTS_INLINE);
	labels_note_view_mask(&device->labels, info->viewMask);
	device->vk.CmdBeginRendering(handle, info);
}

static VKAPI_ATTR void VKAPI_CALL
end_rendering(VkCommandBuffer handle)
{
	leave(handle)->vk.CmdEndRendering(handle);
}

static VKAPI_ATTR VkResult VKAPI_CALL
create_render_pass(VkDevice handle, const VkRenderPassCreateInfo *info,
		   const VkAllocationCallbacks *allocator, VkRenderPass *out)
{
	struct device *device = device_of(handle);
	const VkRenderPassMultiviewCreateInfo *multiview =
		chain_find(info->pNext, VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO);

	for (uint32_t i = 0; multiview && i < multiview->subpassCount; i++)
		labels_note_view_mask(&device->labels, multiview->pViewMasks[i]);
	return device->vk.CreateRenderPass(handle, info, allocator, out);
}

static VKAPI_ATTR VkResult VKAPI_CALL
create_render_pass2(VkDevice handle, const VkRenderPassCreateInfo2 *info,
		    const VkAllocationCallbacks *allocator, VkRenderPass *out)
{
	struct device *device = device_of(handle);

	for (uint32_t i = 0; i < info->subpassCount; i++)
		labels_note_view_mask(&device->labels, info->pSubpasses[i].viewMask);
	return device->vk.CreateRenderPass2(handle, info, allocator, out);
}

const struct hook render_pass_hooks[] = {
	HOOK(vkCmdBeginRenderPass, begin_render_pass),
	HOOK(vkCmdBeginRenderPass2, begin_render_pass2),
	HOOK(vkCmdBeginRenderPass2KHR, begin_render_pass2),
	HOOK(vkCmdNextSubpass, next_subpass),
	HOOK(vkCmdNextSubpass2, next_subpass2),
	HOOK(vkCmdNextSubpass2KHR, next_subpass2),
	HOOK(vkCmdEndRenderPass, end_render_pass),
	HOOK(vkCmdEndRenderPass2, end_render_pass2),
	HOOK(vkCmdEndRenderPass2KHR, end_render_pass2),
	HOOK(vkCmdBeginRendering, begin_rendering),
	HOOK(vkCmdBeginRenderingKHR, begin_rendering),
	HOOK(vkCmdEndRendering, end_rendering),
	HOOK(vkCmdEndRenderingKHR, end_rendering),
	HOOK(vkCreateRenderPass, create_render_pass),
	HOOK(vkCreateRenderPass2, create_render_pass2),
	HOOK(vkCreateRenderPass2KHR, create_render_pass2),
	{ 0 },
};
