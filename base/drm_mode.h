/* For the parts that are built with libdrm's headers. */
#pragma once

#include <xf86drmMode.h>

#include "base/clock.h"
#include "base/macros.h"

static inline uint64_t
mode_period_ns(const drmModeModeInfo *mode)
{
	uint64_t pixels = (uint64_t)mode->htotal * mode->vtotal * MAX(mode->vscan, 1);
	uint64_t clock_khz = mode->clock;

	if (mode->flags & DRM_MODE_FLAG_DBLSCAN)
		pixels *= 2;
	if (mode->flags & DRM_MODE_FLAG_INTERLACE)
		clock_khz *= 2; /* each field has a vblank */
	return clock_khz ? pixels * NS_PER_MS / clock_khz : 0;
}
