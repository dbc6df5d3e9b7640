/* What the files with vulkan_app's scenarios share. */
#pragma once

#include "tests/integration/programs/vulkan_frame.h"

extern struct window main_window;
extern struct target off_screen;

static inline VkCommandBuffer
new_reusable_commands(void)
{
	return begin_commands(new_commands(VK_COMMAND_BUFFER_LEVEL_PRIMARY),
			      VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
}

/* One frame, and the rest of one that has been acquired. */
void plain(void);
void finish_with_clear(struct frame *frame);

void labels(void);
void suspend(void);
void resume(void);
void upload(void);
void two_queues(void);
void labels_close(void);
