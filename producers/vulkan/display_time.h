/* Finds the best source of display times that works for a window, and feeds it the presents. */
#pragma once

#include "producers/vulkan/swapchain.h"

/* A present to more swapchains than this goes unrecorded. */
#define MAX_PRESENTED 32

enum display_method {
	METHOD_NONE,
	METHOD_FEED,
	METHOD_DISPLAY_TIMING,
	METHOD_PRESENT_WAIT,
};

/* One vkQueuePresentKHR, with an entry for each swapchain. It points into itself. */
struct presentation {
	VkPresentInfoKHR info; /* what is passed on */
	struct swapchain *swapchains[MAX_PRESENTED];
	struct capture_frame frames[MAX_PRESENTED]; /* 0 for those that are not recorded */

	enum display_method methods[MAX_PRESENTED];
	uint64_t ids[MAX_PRESENTED], at_ns;
	VkPresentIdKHR wait_info;
	uint64_t wait_ids[MAX_PRESENTED];
	VkPresentTimesInfoGOOGLE timing_info;
	VkPresentTimeGOOGLE timing_ids[MAX_PRESENTED];
};

void display_time_open(struct swapchain *swapchain);

/* May add to the `info`. */
void display_time_before_present(struct presentation *presentation);
void display_time_after_present(const struct presentation *presentation, uint32_t place,
				bool succeeded);

/* Before the driver retires or destroys it. */
void display_time_retire(struct swapchain *swapchain);
void display_time_close(struct swapchain *swapchain);

/* Where the app's window may be gone. */
void display_time_abandon(struct swapchain *swapchain);
