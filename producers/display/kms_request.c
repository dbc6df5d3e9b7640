#include "producers/display/kms_request.h"

#include <drm.h>
#include <stddef.h>

struct atomic_reader {
	int fd;
	dev_t card;
	const struct drm_mode_atomic *commit;
};

static const void *
pointer_from(uint64_t address)
{
	return (const void *)(uintptr_t)address;
}

bool
kms_request_is_flip(unsigned long request, const void *argument)
{
	const struct drm_mode_atomic *commit = argument;

	if (request == DRM_IOCTL_MODE_ATOMIC)
		return !(commit->flags & DRM_MODE_ATOMIC_TEST_ONLY);
	return request == DRM_IOCTL_MODE_PAGE_FLIP || request == DRM_IOCTL_MODE_SETCRTC ||
	       request == DRM_IOCTL_MODE_SETPLANE;
}

bool
kms_request_changes_outputs(unsigned long request, const void *argument)
{
	const struct drm_mode_atomic *commit = argument;

	if (request == DRM_IOCTL_MODE_ATOMIC)
		return kms_request_is_flip(request, argument) &&
		       commit->flags & DRM_MODE_ATOMIC_ALLOW_MODESET;
	return request == DRM_IOCTL_MODE_SETCRTC || request == DRM_IOCTL_MODE_OBJ_SETPROPERTY;
}

static bool
shows(int fd, uint64_t framebuffer_id, struct kms_buffer wanted)
{
	struct kms_buffer buffer = kms_buffer_of_framebuffer(fd, (uint32_t)framebuffer_id);

	return buffer.handle == wanted.handle && buffer.card == wanted.card;
}

/* What the commit sets that property of that object to. NULL if it leaves it alone. */
static const uint64_t *
value_of(const struct atomic_reader *reader, uint32_t object, enum kms_property kind)
{
	const uint32_t *objects = pointer_from(reader->commit->objs_ptr);
	const uint32_t *counts = pointer_from(reader->commit->count_props_ptr);
	const uint32_t *ids = pointer_from(reader->commit->props_ptr);
	const uint64_t *values = pointer_from(reader->commit->prop_values_ptr);

	for (size_t i = 0, first = 0; i < reader->commit->count_objs; first += counts[i++])
		for (size_t j = first; objects[i] == object && j < first + counts[i]; j++)
			if (kms_property_kind(reader->fd, reader->card, ids[j]) == kind)
				return &values[j];
	return NULL;
}

static struct kms_flip
flip_of_plane(const struct atomic_reader *reader, uint32_t plane)
{
	const uint64_t *crtc = value_of(reader, plane, PROPERTY_CRTC_ID);
	uint32_t crtc_id = crtc ? (uint32_t)*crtc : kms_crtc_of_plane(reader->fd, plane);
	const uint64_t *fence = value_of(reader, crtc_id, PROPERTY_OUT_FENCE_PTR);
	const uint64_t *variable = value_of(reader, crtc_id, PROPERTY_VRR_ENABLED);
	struct kms_flip flip = { .crtc_id = crtc_id,
				 .fence_fd = fence ? pointer_from(*fence) : NULL,
				 .sets_variable_refresh = variable,
				 .has_variable_refresh = variable && *variable };

	if (reader->commit->flags & DRM_MODE_PAGE_FLIP_EVENT)
		flip.completion = COMPLETION_EVENT;
	else if (flip.fence_fd)
		flip.completion = COMPLETION_FENCE;
	else if (!(reader->commit->flags & DRM_MODE_ATOMIC_NONBLOCK))
		flip.completion = COMPLETION_ON_RETURN;
	return flip;
}

static bool
find_in_commit(const struct atomic_reader *reader, struct kms_buffer buffer, struct kms_flip *out)
{
	const uint32_t *objects = pointer_from(reader->commit->objs_ptr);

	for (size_t i = 0; i < reader->commit->count_objs; i++) {
		const uint64_t *framebuffer = value_of(reader, objects[i], PROPERTY_FB_ID);

		if (framebuffer && shows(reader->fd, *framebuffer, buffer)) {
			*out = flip_of_plane(reader, objects[i]);
			return true;
		}
	}
	return false;
}

bool
kms_request_find(int fd, unsigned long request, const void *argument, struct kms_buffer buffer,
		 struct kms_flip *out)
{
	const struct drm_mode_crtc_page_flip *flip = argument;
	const struct drm_mode_crtc *crtc = argument;
	const struct drm_mode_set_plane *plane = argument;

	*out = (struct kms_flip){ .completion = COMPLETION_ON_RETURN };
	switch (request) {
	case DRM_IOCTL_MODE_PAGE_FLIP:
		out->crtc_id = flip->crtc_id;
		out->completion = flip->flags & DRM_MODE_PAGE_FLIP_EVENT ? COMPLETION_EVENT
									 : COMPLETION_UNTOLD;
		return shows(fd, flip->fb_id, buffer);
	case DRM_IOCTL_MODE_SETCRTC:
		out->crtc_id = crtc->crtc_id;
		return shows(fd, crtc->fb_id, buffer);
	case DRM_IOCTL_MODE_SETPLANE:
		out->crtc_id = plane->crtc_id;
		return shows(fd, plane->fb_id, buffer);
	default:
		return find_in_commit(&(struct atomic_reader){ fd, buffer.card, argument }, buffer,
				      out);
	}
}
