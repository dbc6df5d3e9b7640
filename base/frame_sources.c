#include "base/frame_sources.h"

#include <stdio.h>
#include <string.h>

struct source_name {
	const char *id, *phrase;
};

static const struct source_name apis[N_APIS] = {
	[API_UNKNOWN] = { "unknown", "an unknown API" },
	[API_GLX] = { "glx", "GLX" },
	[API_EGL] = { "egl", "EGL" },
	[API_VULKAN] = { "vulkan", "Vulkan" },
};

static const struct source_name gpu_sources[N_GPU_SOURCES] = {
	[GPU_SOURCE_NONE] = { "none", "no GPU time" },
	[GPU_SOURCE_TIMER_QUERY] = { "timer_query", "GPU time from timer queries" },
	[GPU_SOURCE_FENCE] = { "fence", "no GPU time, only when the GPU finished, from fences" },
	[GPU_SOURCE_TIMESTAMP_QUERY] = { "timestamp_query", "GPU time from timestamp queries" },
};

static const struct source_name display_sources[N_DISPLAY_SOURCES] = {
	[DISPLAY_SOURCE_NONE] = { "none", "no display time" },
	[DISPLAY_SOURCE_WAYLAND] = { "wayland", "display time from the Wayland compositor" },
	[DISPLAY_SOURCE_X11_PRESENT] = { "x11_present", "display time from X11's Present" },
	[DISPLAY_SOURCE_OML_SYNC] = { "oml_sync", "display time from GLX_OML_sync_control" },
	[DISPLAY_SOURCE_PAGE_FLIP] = { "page_flip", "display time from page flips" },
	[DISPLAY_SOURCE_PRESENT_WAIT] = { "present_wait", "display time from VK_KHR_present_wait" },
	[DISPLAY_SOURCE_DISPLAY_TIMING] = { "display_timing",
					    "display time from VK_GOOGLE_display_timing" },
};

const char *
api_id(enum graphics_api api)
{
	return apis[api].id;
}

const char *
gpu_source_id(enum gpu_source source)
{
	return gpu_sources[source].id;
}

const char *
display_source_id(enum display_source source)
{
	return display_sources[source].id;
}

static unsigned
index_of(const char *id, const struct source_name *names, unsigned count)
{
	for (unsigned i = 0; id && i < count; i++)
		if (strcmp(id, names[i].id) == 0)
			return i;
	return 0;
}

struct frame_sources
frame_sources_from_ids(const char *api, const char *gpu, const char *display)
{
	return (struct frame_sources){ index_of(api, apis, N_APIS),
				       index_of(gpu, gpu_sources, N_GPU_SOURCES),
				       index_of(display, display_sources, N_DISPLAY_SOURCES) };
}

struct sources_text
frame_sources_describe(struct frame_sources sources)
{
	struct sources_text described;

	snprintf(described.text, sizeof(described.text), "%s; %s; %s", apis[sources.api].phrase,
		 gpu_sources[sources.gpu].phrase, display_sources[sources.display].phrase);
	return described;
}
