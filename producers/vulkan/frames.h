/* A frame begins as the app asks for an image, and is submitted as it presents that image. */
#pragma once

#include "producers/vulkan/swapchain.h"

/* Those of that swapchain that were never presented, or with NULL those of all. */
void frames_cancel(struct device *device, const struct swapchain *swapchain);
