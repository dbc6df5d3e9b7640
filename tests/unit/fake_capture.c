#include "tests/unit/fake_capture.h"

#include "base/text.h"

struct capture_surface *
capture_surface_ref(struct capture_surface *surface)
{
	surface->n_references++;
	return surface;
}

void
capture_surface_unref(struct capture_surface *surface)
{
	surface->n_references--;
}

void
capture_surface_set_display_source(struct capture_surface *surface, enum display_source source)
{
	surface->source = source;
}

void
capture_surface_set_output(struct capture_surface *surface, const char *output)
{
	text_copy(surface->output, sizeof(surface->output), output);
}

void
capture_frame_presented(struct capture_frame frame, uint64_t at_ns, uint64_t refresh_ns,
			uint32_t flags)
{
	struct fate *fate = &frame.surface->fates[frame.number];

	fate->at_ns = at_ns;
	fate->refresh_ns = refresh_ns;
	fate->flags = flags;
	fate->n_reports++;
}

void
capture_frame_dropped_at(struct capture_frame frame, uint64_t at_ns)
{
	frame.surface->fates[frame.number].is_dropped = true;
	capture_frame_presented(frame, at_ns, 0, 0);
}
