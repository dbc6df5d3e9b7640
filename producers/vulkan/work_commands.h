/*
 * The commands that take GPU time outside a render pass, each with the types of its arguments after
 * the command buffer. None may come between the parts of a suspended render pass.
 */
#pragma once

#include <vulkan/vulkan_core.h>

/* clang-format off */
#define WORK_COMMANDS(X) \
	X(CmdBlitImage, VkImage, VkImageLayout, VkImage, VkImageLayout, uint32_t, \
	  const VkImageBlit *, VkFilter) \
	X(CmdBlitImage2, const VkBlitImageInfo2 *) \
	X(CmdBuildAccelerationStructuresKHR, uint32_t, \
	  const VkAccelerationStructureBuildGeometryInfoKHR *, \
	  const VkAccelerationStructureBuildRangeInfoKHR *const *) \
	X(CmdClearColorImage, VkImage, VkImageLayout, const VkClearColorValue *, uint32_t, \
	  const VkImageSubresourceRange *) \
	X(CmdClearDepthStencilImage, VkImage, VkImageLayout, const VkClearDepthStencilValue *, \
	  uint32_t, const VkImageSubresourceRange *) \
	X(CmdCopyBuffer, VkBuffer, VkBuffer, uint32_t, const VkBufferCopy *) \
	X(CmdCopyBuffer2, const VkCopyBufferInfo2 *) \
	X(CmdCopyBufferToImage, VkBuffer, VkImage, VkImageLayout, uint32_t, \
	  const VkBufferImageCopy *) \
	X(CmdCopyBufferToImage2, const VkCopyBufferToImageInfo2 *) \
	X(CmdCopyImage, VkImage, VkImageLayout, VkImage, VkImageLayout, uint32_t, \
	  const VkImageCopy *) \
	X(CmdCopyImage2, const VkCopyImageInfo2 *) \
	X(CmdCopyImageToBuffer, VkImage, VkImageLayout, VkBuffer, uint32_t, \
	  const VkBufferImageCopy *) \
	X(CmdCopyImageToBuffer2, const VkCopyImageToBufferInfo2 *) \
	X(CmdDispatch, uint32_t, uint32_t, uint32_t) \
	X(CmdDispatchBase, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t) \
	X(CmdDispatchIndirect, VkBuffer, VkDeviceSize) \
	X(CmdFillBuffer, VkBuffer, VkDeviceSize, VkDeviceSize, uint32_t) \
	X(CmdPipelineBarrier, VkPipelineStageFlags, VkPipelineStageFlags, VkDependencyFlags, \
	  uint32_t, const VkMemoryBarrier *, uint32_t, const VkBufferMemoryBarrier *, uint32_t, \
	  const VkImageMemoryBarrier *) \
	X(CmdPipelineBarrier2, const VkDependencyInfo *) \
	X(CmdResolveImage, VkImage, VkImageLayout, VkImage, VkImageLayout, uint32_t, \
	  const VkImageResolve *) \
	X(CmdResolveImage2, const VkResolveImageInfo2 *) \
	X(CmdTraceRaysKHR, const VkStridedDeviceAddressRegionKHR *, \
	  const VkStridedDeviceAddressRegionKHR *, const VkStridedDeviceAddressRegionKHR *, \
	  const VkStridedDeviceAddressRegionKHR *, uint32_t, uint32_t, uint32_t) \
	X(CmdUpdateBuffer, VkBuffer, VkDeviceSize, VkDeviceSize, const void *)
/* clang-format on */
