#include "producers/vulkan/frames.h"

#include "base/cleanup.h"
#include "producers/vulkan/display_time.h"
#include "producers/vulkan/gpu_timer.h"

/* The frame's acquire has not succeeded yet. */
#define NO_IMAGE UINT32_MAX

static struct open_frame *
find_open(const struct device *device, const struct swapchain *swapchain, uint32_t image)
{
	ARRAY_FOR_EACH (open, &device->open_frames)
		if (open->swapchain == swapchain && open->image == image)
			return open;
	return NULL;
}

static struct capture_frame
take_open(struct device *device, struct open_frame *open)
{
	struct capture_frame frame = { 0 };

	if (open) {
		frame = open->frame;
		*open = device->open_frames.items[--device->open_frames.count];
	}
	return frame;
}

void
frames_cancel(struct device *device, const struct swapchain *swapchain)
{
	pthread_mutex_lock(&device->lock);
	for (size_t i = device->open_frames.count; i-- > 0;) {
		struct open_frame *open = &device->open_frames.items[i];

		if (!swapchain || open->swapchain == swapchain)
			capture_frame_cancel(take_open(device, open));
	}
	pthread_mutex_unlock(&device->lock);
}

static struct capture_frame
begin_frame(const struct device *device, struct swapchain *swapchain)
{
	return capture_frame_begin(window_surface(swapchain->window, device->instance));
}

/* An app that waits for an image is held up, not resting, so the wait is part of the frame. */
static struct swapchain *
before_acquire(struct device *device, VkSwapchainKHR handle)
{
	KEEP_ERRNO;
	struct swapchain *swapchain;

	pthread_mutex_lock(&device->lock);
	swapchain = swapchain_find(device, handle);
	if (swapchain && !find_open(device, swapchain, NO_IMAGE) &&
	    ARRAY_RESERVE(&device->open_frames, device->open_frames.count + 1) == 0) {
		device->open_frames.items[device->open_frames.count++] = (struct open_frame){
			.swapchain = swapchain,
			.image = NO_IMAGE,
			.frame = begin_frame(device, swapchain),
		};
		atomic_store_explicit(&device->is_recording, true, memory_order_relaxed);
	}
	pthread_mutex_unlock(&device->lock);
	return swapchain;
}

static VkResult
after_acquire(struct device *device, const struct swapchain *swapchain, VkResult result,
	      const uint32_t *image, VkSemaphore semaphore)
{
	struct open_frame *open;

	/* The app will ask again, for the same frame. */
	if (result == VK_NOT_READY || result == VK_TIMEOUT)
		return result;
	pthread_mutex_lock(&device->lock);
	/* One that has this image gave it back without a present. */
	capture_frame_cancel(
		take_open(device, find_open(device, swapchain, result < 0 ? NO_IMAGE : *image)));
	open = find_open(device, swapchain, NO_IMAGE);
	if (open) {
		open->image = *image;
		open->semaphore = semaphore;
	}
	pthread_mutex_unlock(&device->lock);
	return device_note_result(device, result);
}

static VKAPI_ATTR VkResult VKAPI_CALL
acquire_next_image(VkDevice handle, VkSwapchainKHR swapchain_handle, uint64_t timeout_ns,
		   VkSemaphore semaphore, VkFence fence, uint32_t *image)
{
	struct device *device = device_of(handle);
	PFN_vkAcquireNextImageKHR acquire = device->vk.AcquireNextImageKHR;
	struct swapchain *swapchain;
	VkResult result;

	if (!capture_is_on())
		return acquire(handle, swapchain_handle, timeout_ns, semaphore, fence, image);
	swapchain = before_acquire(device, swapchain_handle);

	JUDDER_SCOPE(CATEGORY_FRAME_ACQUIRE, "vkAcquireNextImageKHR");
	CAPTURE_DRIVER_WAIT;
	result = acquire(handle, swapchain_handle, timeout_ns, semaphore, fence, image);
	return after_acquire(device, swapchain, result, image, semaphore);
}

static VKAPI_ATTR VkResult VKAPI_CALL
acquire_next_image2(VkDevice handle, const VkAcquireNextImageInfoKHR *info, uint32_t *image)
{
	struct device *device = device_of(handle);
	struct swapchain *swapchain;
	VkResult result;

	if (!capture_is_on())
		return device->vk.AcquireNextImage2KHR(handle, info, image);
	swapchain = before_acquire(device, info->swapchain);

	JUDDER_SCOPE(CATEGORY_FRAME_ACQUIRE, "vkAcquireNextImage2KHR");
	CAPTURE_DRIVER_WAIT;
	result = device->vk.AcquireNextImage2KHR(handle, info, image);
	return after_acquire(device, swapchain, result, image, info->semaphore);
}

/* An image that was acquired before the recording began has no frame. */
static void
submit_frames(struct device *device, struct presentation *presentation)
{
	const VkPresentInfoKHR *info = &presentation->info;

	pthread_mutex_lock(&device->lock);
	for (uint32_t i = 0; i < info->swapchainCount; i++) {
		struct swapchain *swapchain = swapchain_find(device, info->pSwapchains[i]);
		struct open_frame *open = find_open(device, swapchain, info->pImageIndices[i]);

		presentation->swapchains[i] = swapchain;
		presentation->frames[i] = !open && swapchain && swapchain_is_shared(swapchain)
						  ? begin_frame(device, swapchain)
						  : take_open(device, open);
	}
	gpu_timer_present(device, presentation->frames, info->swapchainCount, info);
	pthread_mutex_unlock(&device->lock);
	for (uint32_t i = 0; i < info->swapchainCount; i++)
		capture_frame_submit(presentation->frames[i]);
}

static void
before_present(struct device *device, struct presentation *presentation, VkResult *results)
{
	KEEP_ERRNO;

	if (!presentation->info.pResults && presentation->info.swapchainCount > 1)
		presentation->info.pResults = results;
	submit_frames(device, presentation);
	display_time_before_present(presentation);
}

static bool
has_succeeded(const VkPresentInfoKHR *info, uint32_t place, VkResult result)
{
	/* After these, a driver need not have said how each swapchain fared. */
	if (!info->pResults || result == VK_ERROR_DEVICE_LOST ||
	    result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY)
		return result >= 0;
	return result >= 0 || info->pResults[place] >= 0;
}

static void
after_present(struct device *device, const struct presentation *presentation, VkResult result)
{
	KEEP_ERRNO;

	device_note_result(device, result);
	for (uint32_t i = 0; i < presentation->info.swapchainCount; i++) {
		bool succeeded = has_succeeded(&presentation->info, i, result);

		if (!presentation->frames[i].number)
			continue;
		if (!succeeded)
			capture_frame_dropped(presentation->frames[i]);
		display_time_after_present(presentation, i, succeeded);
	}
	gpu_timer_report(device);
}

static NOINLINE VkResult
present_recorded(struct device *device, VkQueue queue, const VkPresentInfoKHR *info)
{
	struct presentation presentation;
	VkResult results[MAX_PRESENTED], result;

	presentation.info = *info;
	before_present(device, &presentation, results);

	JUDDER_SCOPE(CATEGORY_FRAME_SWAP, "vkQueuePresentKHR");
	result = device->vk.QueuePresentKHR(queue, &presentation.info);
	after_present(device, &presentation, result);
	capture_swap_returned(API_VULKAN);
	return result;
}

/* Nothing of it may turn up in a later recording. */
static void
end_recording(struct device *device)
{
	device->is_recording = false;
	frames_cancel(device, NULL);
	gpu_timer_discard(device);
}

static VKAPI_ATTR VkResult VKAPI_CALL
queue_present(VkQueue queue, const VkPresentInfoKHR *info)
{
	struct device *device = device_of(queue);
	VkResult result;

	if (capture_is_on() && info->swapchainCount <= MAX_PRESENTED)
		return present_recorded(device, queue, info);
	if (UNLIKELY(device->is_recording))
		end_recording(device);
	result = device->vk.QueuePresentKHR(queue, info);
	capture_swap_returned(API_VULKAN);
	return result;
}

const struct hook frame_hooks[] = {
	HOOK(vkAcquireNextImageKHR, acquire_next_image),
	HOOK(vkAcquireNextImage2KHR, acquire_next_image2),
	HOOK(vkQueuePresentKHR, queue_present),
	{ 0 },
};
