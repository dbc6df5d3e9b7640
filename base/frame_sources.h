/* Where the frames of an unmodified app, and their times, come from. */
#pragma once

enum graphics_api {
	API_UNKNOWN, /* an app's own surface */
	API_GLX,
	API_EGL,
	API_VULKAN,
	N_APIS,
};

enum gpu_source {
	GPU_SOURCE_NONE,
	GPU_SOURCE_TIMER_QUERY,
	GPU_SOURCE_FENCE, /* only the moment that the GPU finished */
	GPU_SOURCE_TIMESTAMP_QUERY,
	N_GPU_SOURCES,
};

enum display_source {
	DISPLAY_SOURCE_NONE,
	DISPLAY_SOURCE_WAYLAND,
	DISPLAY_SOURCE_X11_PRESENT,
	DISPLAY_SOURCE_OML_SYNC,
	DISPLAY_SOURCE_PAGE_FLIP,
	DISPLAY_SOURCE_PRESENT_WAIT,
	DISPLAY_SOURCE_DISPLAY_TIMING,
	N_DISPLAY_SOURCES,
};

struct frame_sources {
	enum graphics_api api;
	enum gpu_source gpu;
	enum display_source display;
};

/* Their names in traces and reports, which never change. */
const char *api_id(enum graphics_api api);
const char *gpu_source_id(enum gpu_source source);
const char *display_source_id(enum display_source source);

/* An id that is NULL or not known gives the enum's first value. */
struct frame_sources frame_sources_from_ids(const char *api, const char *gpu, const char *display);

struct sources_text {
	char text[160];
};

/* For people: "EGL; GPU time from timer queries; display time from page flips". */
struct sources_text frame_sources_describe(struct frame_sources sources);
