/* Takes the place of producers/capture, to show what a display feed reports. */
#pragma once

#include "producers/display/feed.h"

#define FAKE_FRAMES 1024

struct fate {
	_Atomic unsigned n_reports;
	bool is_dropped;
	uint64_t at_ns, refresh_ns;
	uint32_t flags;
};

struct capture_surface {
	_Atomic int n_references;
	enum display_source source;
	char output[64];
	struct fate fates[FAKE_FRAMES]; /* by the frame's number */
};
