/* Follows each timed batch from its submit, through the present of its frame, to its report. */
#pragma once

#include "producers/vulkan/device.h"

/* Every `stride` bytes, as in an array of structures that each have one. */
struct semaphores {
	const VkSemaphore *first;
	size_t stride;
	uint32_t count;
};

static inline bool
gpu_timer_is_on(const struct device *device)
{
	return device->n_swapchains && capture_gpu_is_on() && !device->is_lost;
}

/* A slot with its clock set, or NULL. */
struct slot *gpu_timer_take(struct device *device, struct queue *queue);

/* Just before its submit, for another thread may present as soon as the driver has it. */
void gpu_timer_add(struct device *device, struct slot *slot, struct semaphores waits,
		   struct semaphores signals);

/* A batch was not timed or not submitted, so the next frame's GPU time would be too short. */
void gpu_timer_note_gap(struct device *device);

/* With the lock held, and once they are no longer open: gives these frames their batches. */
void gpu_timer_present(struct device *device, const struct capture_frame *frames, size_t n_frames,
		       const VkPresentInfoKHR *info);

/* Reports the batches of presented frames that the GPU has finished. */
void gpu_timer_report(struct device *device);

/* The same at exit, where it gives the GPU a moment. It makes no call to the driver. */
void gpu_timer_drain(struct device *device);

void gpu_timer_discard(struct device *device);
