/* Display times from VK_GOOGLE_display_timing. Call these with the window's lock held. */
#pragma once

#include "producers/vulkan/swapchain.h"

void display_timing_report(struct swapchain *swapchain,
			   const VkPastPresentationTimingGOOGLE *timings, uint32_t count);

/* Asks the driver, unless the extension is the app's. Only in a call that is given the swapchain.
 */
void display_timing_poll(struct swapchain *swapchain);
