#include "producers/vulkan/display_timing.h"

#include "base/cleanup.h"
#include "producers/display/clocks.h"

/* The window may have moved to another display. */
#define PRESENTS_PER_REFRESH_QUERY 64

static void
update_refresh(struct swapchain *swapchain)
{
	const struct device *device = swapchain->device;
	VkRefreshCycleDurationGOOGLE cycle;

	if (device->vk.GetRefreshCycleDurationGOOGLE(device->handle, swapchain->handle, &cycle) ==
	    VK_SUCCESS)
		swapchain->refresh_ns = cycle.refreshDuration;
}

static void
report_one(struct swapchain *swapchain, const VkPastPresentationTimingGOOGLE *timing)
{
	struct capture_frame frame = { swapchain->window->surface, 0 };
	struct present_log *log = &swapchain->timed;
	uint32_t place = 0;

	while (place < log->count && present_log_at(log, place)->id != timing->presentID)
		place++;
	if (place == log->count)
		return;
	/* In a queue, none is passed over: the driver has only forgotten them. */
	for (; place > 0; place--) {
		frame.number = present_log_take(log).frame;
		if (!swapchain_is_fifo(swapchain))
			capture_frame_dropped(frame);
	}
	if (!swapchain->refresh_ns || log->first % PRESENTS_PER_REFRESH_QUERY == 0)
		update_refresh(swapchain);
	frame.number = present_log_take(log).frame;
	if (!timing->actualPresentTime) {
		capture_frame_dropped(frame);
		return;
	}
	capture_surface_set_display_source(frame.surface, DISPLAY_SOURCE_DISPLAY_TIMING);
	capture_frame_presented(frame,
				recent_time_as_ours(CLOCK_MONOTONIC, timing->actualPresentTime),
				swapchain->refresh_ns, 0);
}

void
display_timing_report(struct swapchain *swapchain, const VkPastPresentationTimingGOOGLE *timings,
		      uint32_t count)
{
	KEEP_ERRNO;

	for (uint32_t i = 0; i < count; i++)
		report_one(swapchain, &timings[i]);
}

void
display_timing_poll(struct swapchain *swapchain)
{
	const struct device *device = swapchain->device;
	VkResult result = VK_INCOMPLETE;

	while (result == VK_INCOMPLETE && swapchain->timed.count &&
	       device->extras.display_timing == EXTENSION_OURS) {
		VkPastPresentationTimingGOOGLE timings[16];
		uint32_t count = ARRAY_SIZE(timings);

		result = device->vk.GetPastPresentationTimingGOOGLE(
			device->handle, swapchain->handle, &count, timings);
		if (result < 0 || count == 0)
			return;
		display_timing_report(swapchain, timings, count);
	}
}
