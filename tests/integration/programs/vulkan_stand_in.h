#pragma once

#include <err.h>
#include <stdbool.h>
#include <stdlib.h>

#include "producers/vulkan/layer.h"

#define NEXT_INSTANCE_CALLS(X)                \
	X(EnumerateDeviceExtensionProperties) \
	X(GetPhysicalDeviceFeatures2)         \
	X(GetPhysicalDeviceProperties)        \
	X(GetPhysicalDeviceQueueFamilyProperties)

#define NEXT_DEVICE_CALLS(X)          \
	X(AcquireNextImageKHR)        \
	X(BeginCommandBuffer)         \
	X(CmdBeginRendering)          \
	X(CmdCopyQueryPoolResults)    \
	X(CmdEndRendering)            \
	X(CmdExecuteCommands)         \
	X(CmdResetQueryPool)          \
	X(CmdWriteTimestamp)          \
	X(CreateBuffer)               \
	X(CreateCommandPool)          \
	X(CreateFence)                \
	X(CreateQueryPool)            \
	X(CreateSwapchainKHR)         \
	X(DestroyDevice)              \
	X(DestroySwapchainKHR)        \
	X(GetCalibratedTimestampsEXT) \
	X(GetDeviceQueue)             \
	X(GetQueryPoolResults)        \
	X(MapMemory)                  \
	X(QueuePresentKHR)            \
	X(QueueSubmit)                \
	X(QueueWaitIdle)

extern struct next_calls {
#define X(name) PFN_vk##name name;
	NEXT_INSTANCE_CALLS(X)
	NEXT_DEVICE_CALLS(X)
#undef X
} next;

extern const struct hook display_hooks[], command_hooks[];

bool stands_in_for(const char *word);

void display_open(const VkDeviceCreateInfo *info);
bool display_offers(const char *call);

void commands_note_copy(VkCommandBuffer handle, uint32_t n_queries);
void commands_check(const VkSubmitInfo *batch);

static inline void
require(bool holds, const char *otherwise)
{
	if (holds)
		return;
	warnx("the stand-in got %s", otherwise);
	abort();
}
