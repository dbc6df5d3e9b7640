/* Which of a card's CRTCs drive which outputs, and how. Reading it probes nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <xf86drmMode.h>

#include "base/array.h"

#define LAYOUT_MAX_CRTCS 16
#define LAYOUT_MAX_CLONES 4

/* A CRTC with at least one output that is plugged in and not blanked. */
struct lit_crtc {
	uint32_t id;
	uint64_t refresh_ns; /* 0 if unknown */
	bool is_variable, has_picture;
	/* The kernel numbers connectors across all cards, so no two share a name. */
	char outputs[LAYOUT_MAX_CLONES][48];
	size_t n_outputs;
};

struct layout {
	struct lit_crtc crtcs[LAYOUT_MAX_CRTCS];
	size_t n_crtcs;
};

struct property_name {
	uint32_t id;
	char text[DRM_PROP_NAME_LEN];
};

/* What a card's properties are called, as far as that has been asked. Start from zero. */
struct property_names {
	ARRAY_OF(struct property_name) known;
};

/* Returns 0 or a negative errno: -ENODEV once the card is gone. */
int layout_read(int fd, struct property_names *names, struct layout *layout);

/* NULL if it is not lit. */
struct lit_crtc *layout_find(struct layout *layout, uint32_t crtc_id);

/* Whether a vblank of one would be recorded just as a vblank of the other. */
bool lit_crtc_is_same(const struct lit_crtc *a, const struct lit_crtc *b);

/* Such as "DP-1 and DP-2 at 60.00 Hz". */
void lit_crtc_describe(const struct lit_crtc *crtc, FILE *text);
