/* The layer's face to the loader: which calls it takes, and which go straight to the next layer. */
#pragma once

#include <vulkan/vk_layer.h>

struct hook {
	const char *name;
	PFN_vkVoidFunction function;
};

/* The conditional makes the compiler check the function against the call. */
/* clang-format off */
#define HOOK(call, function) { #call, (PFN_vkVoidFunction)(1 ? (function) : (PFN_##call)NULL) }
/* clang-format on */

/* Each of these ends with an entry that has no name. */
extern const struct hook instance_hooks[], window_hooks[];
extern const struct hook device_hooks[];
extern const struct hook frame_hooks[], gpu_timer_hooks[], queue_hooks[], submit_hooks[],
	swapchain_hooks[], wait_hooks[];
extern const struct hook command_buffer_hooks[], label_hooks[], render_pass_hooks[],
	work_command_hooks[];
