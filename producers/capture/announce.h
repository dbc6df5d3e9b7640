/* Tells the `judder run` that started this process what is recorded. Never waits; keeps errno. */
#pragma once

#include "base/frame_sources.h"

/* At a surface's first submit, and at the first after its sources change. */
void announce_surface(const char *name, struct frame_sources sources);

/* The process's first swap found no session that records frames. */
void announce_unrecorded(enum graphics_api api);
