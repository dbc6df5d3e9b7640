/* Which framebuffers a card shows. Asking turns no interrupt on. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

struct plane {
	uint32_t id, crtc_id, framebuffer_id;
	bool has_changed; /* at the last look */
};

struct planes {
	ARRAY_OF(struct plane) list;
};

/* Of zeroed memory. Unlike a look, it waits for no modeset. Returns 0 or -ENOMEM. */
int planes_init(struct planes *planes, int fd);
void planes_deinit(struct planes *planes);

/* A card has dozens of planes, so those that showed nothing last time can be left out. */
void planes_look(struct planes *planes, int fd, bool at_all);

/* Whether the last look found a new framebuffer on that CRTC. */
bool planes_have_changed(const struct planes *planes, uint32_t crtc_id);
