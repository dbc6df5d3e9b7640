#pragma once

#include "producers/vulkan/slots.h"

struct queue {
	_Atomic(VkQueue) handle; /* NULL until the app asks for it */
	uint32_t family, index;
	VkDeviceQueueCreateFlags flags;
	char name[40];
	bool can_time;

	struct gpu_clock estimated_clock; /* under the device's lock */

	/* The rest is used only in calls on the queue, which the app serialises. */
	struct gpu_clock calibrated_clock;
	uint64_t calibrate_at_ns;
	struct slot_pool slots;
	struct label_stack queue_labels, buffer_labels;
	ARRAY_OF(char) scratch; /* for the submit that is passed on */
};

/* One for each queue that the device is to have. 0 or -ENOMEM. */
int queues_init(struct device *device, const VkDeviceCreateInfo *info, float ns_per_tick);
void queues_free(struct device *device);

/* NULL if it is not known. */
struct queue *queue_find(const struct device *device, VkQueue handle);

/* How many queues the device has of that family, or 0 if one of them cannot be timed. */
unsigned queue_family_count_timed(const struct device *device, uint32_t family);
