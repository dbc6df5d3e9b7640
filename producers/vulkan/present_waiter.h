/*
 * Display times from VK_KHR_present_wait: a thread for each swapchain waits for its presents in
 * turn, and reads the clock. The extension lets it do so while the app uses the swapchain, but not
 * once that is retired or being destroyed.
 */
#pragma once

#include "producers/vulkan/swapchain.h"

/* NULL if there is no thread to be had. */
struct present_waiter *present_waiter_new(const struct swapchain *swapchain);

/* Once the present has been made. */
void present_waiter_add(struct present_waiter *waiter, struct logged_present present);

/* Takes up to 2 ms, whatever the display does. Accepts NULL. */
void present_waiter_free(struct present_waiter *waiter);
