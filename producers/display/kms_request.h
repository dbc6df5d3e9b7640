/* Reads the ioctls that put framebuffers on the screen, legacy and atomic. */
#pragma once

#include "producers/display/kms_card.h"

enum flip_completion {
	COMPLETION_UNTOLD,
	COMPLETION_EVENT,
	COMPLETION_ON_RETURN,
	COMPLETION_FENCE,
};

struct kms_flip {
	uint32_t crtc_id;
	enum flip_completion completion;
	const int32_t *fence_fd; /* where the kernel will put it */
	bool sets_variable_refresh, has_variable_refresh;
};

/* False also for one that only tests. */
bool kms_request_is_flip(unsigned long request, const void *argument);

/* Whether a CRTC's mode or connector may be another afterwards. */
bool kms_request_changes_outputs(unsigned long request, const void *argument);

/* False unless the flip shows that buffer. Of several CRTCs that do, it gives the first. */
bool kms_request_find(int fd, unsigned long request, const void *argument, struct kms_buffer buffer,
		      struct kms_flip *out);
