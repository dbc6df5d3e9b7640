/*
 * For the GL shim, which sees an app drive KMS. A frame goes from its swap to a locked gbm buffer,
 * to that buffer's framebuffer, to a flip, to the flip's event. All keep errno, from any thread.
 */
#pragma once

#include <stdint.h>

struct gbm_bo;
struct gbm_surface;

void kms_buffer_locked(struct gbm_surface *surface, struct gbm_bo *buffer);

/* Makes a DRM ioctl through `real`, and notes what it does. */
int kms_ioctl(int (*real)(int, unsigned long, ...), int fd, unsigned long request, void *argument);

/* Before the app's handler gets the event. The time is the kernel's. */
void kms_flip_completed(int fd, uint32_t crtc_id, uint64_t at_ns);
