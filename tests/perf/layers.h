/* The spans of a made-up renderer. */
#pragma once

#include <judder.h>

#define STEP(name)                              \
	{                                       \
		JUDDER_SCOPE("renderer", name); \
	}
#define LAYER(name)                                                                         \
	if (count-- > 0) {                                                                  \
		JUDDER_SCOPE("renderer", "layer " name);                                    \
		STEP("cull " name) STEP("sort " name) STEP("bind " name) STEP("draw " name) \
	}
#define FIVE_LAYERS(name) \
	LAYER(name "1") LAYER(name "2") LAYER(name "3") LAYER(name "4") LAYER(name "5")

/* Up to 20, each of five spans with names of their own. */
static inline void
draw_layers(long count)
{
	FIVE_LAYERS("roads ");
	FIVE_LAYERS("labels ");
	FIVE_LAYERS("terrain ");
	FIVE_LAYERS("icons ");
}
