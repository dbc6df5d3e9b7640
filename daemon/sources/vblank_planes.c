#include "daemon/sources/vblank_planes.h"

#include <xf86drm.h>
#include <xf86drmMode.h>

#include "base/cleanup.h"

DEFINE_CLEANUP(drmModePlaneRes *, drmModeFreePlaneResources)

int
planes_init(struct planes *planes, int fd)
{
	CLEANUP(drmModeFreePlaneResourcesp) drmModePlaneRes *resources = NULL;

	/* Without this, primary planes are not listed. */
	drmSetClientCap(fd, DRM_CLIENT_CAP_UNIVERSAL_PLANES, 1);
	resources = drmModeGetPlaneResources(fd);
	for (uint32_t i = 0; resources && i < resources->count_planes; i++) {
		if (ARRAY_APPEND(&planes->list, (struct plane){ .id = resources->planes[i] }) < 0)
			return -ENOMEM;
	}
	return 0;
}

void
planes_deinit(struct planes *planes)
{
	free(planes->list.items);
}

void
planes_look(struct planes *planes, int fd, bool at_all)
{
	ARRAY_FOR_EACH (plane, &planes->list) {
		/* drmModeGetPlane() would ask again, for the formats. */
		struct drm_mode_get_plane now = { .plane_id = plane->id };

		plane->has_changed = false;
		if ((!at_all && !plane->crtc_id) || drmIoctl(fd, DRM_IOCTL_MODE_GETPLANE, &now) < 0)
			continue;
		plane->has_changed = now.fb_id != plane->framebuffer_id;
		plane->framebuffer_id = now.fb_id;
		plane->crtc_id = now.crtc_id;
	}
}

bool
planes_have_changed(const struct planes *planes, uint32_t crtc_id)
{
	ARRAY_FOR_EACH (plane, &planes->list) {
		if (plane->has_changed && plane->crtc_id == crtc_id)
			return true;
	}
	return false;
}
