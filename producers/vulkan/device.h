#pragma once

#include <sys/types.h>

#include "producers/vulkan/device_request.h"
#include "producers/vulkan/instance.h"
#include "producers/vulkan/labels.h"
#include "producers/vulkan/queue.h"
#include "producers/vulkan/work_commands.h"

/* Where the next layer lacks one of these, the name with KHR after it is tried. */
#define DEVICE_CALLS(X)                    \
	X(AcquireNextImage2KHR)            \
	X(AcquireNextImageKHR)             \
	X(AllocateCommandBuffers)          \
	X(AllocateMemory)                  \
	X(BeginCommandBuffer)              \
	X(BindBufferMemory)                \
	X(CmdBeginDebugUtilsLabelEXT)      \
	X(CmdBeginRenderPass)              \
	X(CmdBeginRenderPass2)             \
	X(CmdBeginRendering)               \
	X(CmdCopyQueryPoolResults)         \
	X(CmdEndDebugUtilsLabelEXT)        \
	X(CmdEndRenderPass)                \
	X(CmdEndRenderPass2)               \
	X(CmdEndRendering)                 \
	X(CmdExecuteCommands)              \
	X(CmdNextSubpass)                  \
	X(CmdNextSubpass2)                 \
	X(CmdResetQueryPool)               \
	X(CmdWriteTimestamp)               \
	X(CreateBuffer)                    \
	X(CreateCommandPool)               \
	X(CreateFence)                     \
	X(CreateQueryPool)                 \
	X(CreateRenderPass)                \
	X(CreateRenderPass2)               \
	X(CreateSwapchainKHR)              \
	X(DestroyBuffer)                   \
	X(DestroyCommandPool)              \
	X(DestroyDevice)                   \
	X(DestroyFence)                    \
	X(DestroyQueryPool)                \
	X(DestroySwapchainKHR)             \
	X(DeviceWaitIdle)                  \
	X(EndCommandBuffer)                \
	X(FreeCommandBuffers)              \
	X(FreeMemory)                      \
	X(GetBufferMemoryRequirements)     \
	X(GetDeviceQueue)                  \
	X(GetDeviceQueue2)                 \
	X(GetFenceStatus)                  \
	X(GetPastPresentationTimingGOOGLE) \
	X(GetQueryPoolResults)             \
	X(GetRefreshCycleDurationGOOGLE)   \
	X(MapMemory)                       \
	X(QueueBeginDebugUtilsLabelEXT)    \
	X(QueueEndDebugUtilsLabelEXT)      \
	X(QueuePresentKHR)                 \
	X(QueueSubmit)                     \
	X(QueueSubmit2)                    \
	X(QueueWaitIdle)                   \
	X(ResetCommandBuffer)              \
	X(ResetFences)                     \
	X(WaitForFences)                   \
	X(WaitForPresentKHR)               \
	X(WaitSemaphores)

/* From the acquire to the present. */
struct open_frame {
	struct swapchain *swapchain;
	uint32_t image;
	VkSemaphore semaphore; /* that the acquire signals, until a batch waits for it */
	struct capture_frame frame;
};

struct device {
	VkDevice handle;
	VkPhysicalDevice physical;
	struct instance *instance;
	struct registry_entry *entry;
	pid_t pid;
	PFN_vkGetDeviceProcAddr get_proc_addr;
	PFN_vkSetDeviceLoaderData set_loader_data;
	/* The next layer's. */
	struct {
#define X(name, ...) PFN_vk##name name;
		DEVICE_CALLS(X)
		WORK_COMMANDS(X)
#undef X
		PFN_vkGetCalibratedTimestampsEXT GetCalibratedTimestamps; /* NULL if of no use */
	} vk;
	struct device_extras extras;
	bool can_present, has_labels;
	bool can_suspend; /* a render pass */
	bool is_nvidia;   /* NVIDIA's own driver */
	struct queue *queues;
	size_t n_queues;
	struct labels labels;

	/* These may be read without the lock. */
	atomic_uint n_swapchains;
	atomic_bool has_had_swapchain;
	atomic_bool is_recording; /* the lists of frames and slots may not be empty */
	atomic_bool has_gap;      /* a batch went untimed: time no more until the next present */
	atomic_bool is_lost;

	/* For the rest. It is never held over a call that may block. */
	pthread_mutex_t lock;
	struct swapchain *swapchains;
	ARRAY_OF(struct open_frame) open_frames;
	struct slot *unpresented_slots, *presented_slots; /* in the order of their submits */
};

/* Of a device, a queue or a command buffer. */
struct device *device_of(const void *handle);

VKAPI_ATTR VkResult VKAPI_CALL device_create(VkPhysicalDevice physical,
					     const VkDeviceCreateInfo *info,
					     const VkAllocationCallbacks *allocator, VkDevice *out);

/* A primary command buffer, and a pool of timestamps. Null if they cannot be made. */
VkCommandBuffer device_new_command_buffer(struct device *device, VkCommandPool pool);
VkQueryPool device_new_query_pool(struct device *device, uint32_t count);

/* Returns its result. */
static inline VkResult
device_note_result(struct device *device, VkResult result)
{
	if (UNLIKELY(result == VK_ERROR_DEVICE_LOST))
		device->is_lost = true;
	return result;
}
