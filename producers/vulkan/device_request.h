/* The extensions and features that we enable behind the app's back. */
#pragma once

#include "producers/vulkan/instance.h"

enum extension_user {
	EXTENSION_OFF,
	EXTENSION_OURS, /* the app does not know that it is on */
	EXTENSION_APPS,
};

struct device_extras {
	enum extension_user calibration, display_timing, present_id, present_wait;
	const char *calibrate_call; /* its name, if it knows both the GPU's clock and ours */
};

/* Start with the app's `info` and nothing else. It points into itself. */
struct device_request {
	VkDeviceCreateInfo info;
	struct device_extras extras;
	const char **names;
	VkPhysicalDevicePresentIdFeaturesKHR id_feature;
	VkPhysicalDevicePresentWaitFeaturesKHR wait_feature;
};

void device_request_extend(struct device_request *request, const struct instance *instance,
			   VkPhysicalDevice physical);
void device_request_clear(struct device_request *request);

/* Whether that call exists only because of us. */
bool device_extras_hide(const struct device_extras *extras, const char *call);
