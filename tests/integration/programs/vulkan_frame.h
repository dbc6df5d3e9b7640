/* The steps of vulkan_app's frames, for its scenarios to put in order. */
#pragma once

#include "tests/integration/programs/vulkan_rig.h"

extern struct settings {
	uint32_t loads[2]; /* for even and odd frames */
	int uses_version_2, prints_gpu_time, prints_pixels;
} settings;

struct frame {
	struct window *window;
	uint32_t number; /* from 0 */
	uint32_t image;
	VkSemaphore acquired;
	VkCommandBuffer commands;
	VkFence fence;
	bool is_submitted;
};

void frames_open(void);
void frames_close(void);

/* Waits until an earlier one is free. */
struct frame *frame_next(struct window *window);

/* These two make the swapchain anew if it is out of date. */
void frame_acquire(struct frame *frame);
void frames_present(struct frame *const *frames, uint32_t count);

void frame_record(struct frame *frame, uint32_t load);

/* It waits for the acquire, and the present waits for it. */
void frame_submit(struct frame *frame);

/* Work that no semaphore ties to a frame. */
void submit_plainly(const VkCommandBuffer *commands, uint32_t count);

static inline uint32_t
frame_load(const struct frame *frame)
{
	return settings.loads[frame->number % 2];
}
