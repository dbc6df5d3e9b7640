#include "producers/display/kms_card.h"

#include <gbm.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <xf86drm.h>

#include "base/array.h"
#include "base/drm_mode.h"
#include "base/time_namespace.h"
#include "producers/display/library.h"

#define SONAME "libdrm.so.2"
#define SYMBOLS(X)                     \
	X(drmCrtcGetSequence)          \
	X(drmModeFreeConnector)        \
	X(drmModeFreeCrtc)             \
	X(drmModeFreeEncoder)          \
	X(drmModeFreeObjectProperties) \
	X(drmModeFreePlane)            \
	X(drmModeFreeProperty)         \
	X(drmModeFreeResources)        \
	X(drmModeGetConnectorCurrent)  \
	X(drmModeGetCrtc)              \
	X(drmModeGetEncoder)           \
	X(drmModeGetPlane)             \
	X(drmModeGetProperty)          \
	X(drmModeGetResources)         \
	X(drmModeObjectGetProperties)

struct framebuffer {
	int fd;
	uint32_t id;
	struct kms_buffer buffer;
};

struct property {
	dev_t card;
	uint32_t id;
	enum kms_property kind;
};

static struct {
	SYMBOLS(LIBRARY_MEMBER)
	LIBRARY_MEMBER(drmModeGetConnectorTypeName) /* NULL before libdrm 2.4.112 */
	LIBRARY_MEMBER(gbm_bo_get_handle)
	LIBRARY_MEMBER(gbm_device_get_fd)
} lib;
static bool has_libraries;

/* The kernel uses the ids of removed framebuffers again, so this grows only with those in use. */
static ARRAY_OF(struct framebuffer) framebuffers;
static ARRAY_OF(struct property) properties;

static void
find_libraries(void)
{
	lib.drmModeGetConnectorTypeName = library_symbol(SONAME, "drmModeGetConnectorTypeName");
	lib.gbm_bo_get_handle = library_symbol("libgbm.so.1", "gbm_bo_get_handle");
	lib.gbm_device_get_fd = library_symbol("libgbm.so.1", "gbm_device_get_fd");
	has_libraries = lib.gbm_bo_get_handle && lib.gbm_device_get_fd SYMBOLS(LIBRARY_FIND);
}

bool
kms_find_libraries(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_libraries);
	return has_libraries;
}

void
kms_forget_cards(void)
{
	memset(&framebuffers, 0, sizeof(framebuffers));
	memset(&properties, 0, sizeof(properties));
}

static dev_t
card_of(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 ? status.st_rdev : 0;
}

static struct framebuffer *
find_framebuffer(int fd, uint32_t id)
{
	for (size_t i = 0; i < framebuffers.count; i++)
		if (framebuffers.items[i].fd == fd && framebuffers.items[i].id == id)
			return &framebuffers.items[i];
	return NULL;
}

void
kms_add_framebuffer(int fd, uint32_t id, uint32_t handle)
{
	struct framebuffer added = { fd, id, { card_of(fd), handle } };
	struct framebuffer *known = find_framebuffer(fd, id);

	if (known)
		*known = added;
	else
		(void)ARRAY_APPEND(&framebuffers, added);
}

struct kms_buffer
kms_buffer_of_framebuffer(int fd, uint32_t id)
{
	const struct framebuffer *known = find_framebuffer(fd, id);

	return known ? known->buffer : (struct kms_buffer){ 0 };
}

dev_t
kms_card_of_device(struct gbm_device *device)
{
	return card_of(lib.gbm_device_get_fd(device));
}

uint32_t
kms_handle_of(struct gbm_bo *buffer)
{
	return lib.gbm_bo_get_handle(buffer).u32;
}

static enum kms_property
read_property_kind(int fd, uint32_t id)
{
	static const char *const names[] = { [PROPERTY_FB_ID] = "FB_ID",
					     [PROPERTY_CRTC_ID] = "CRTC_ID",
					     [PROPERTY_OUT_FENCE_PTR] = "OUT_FENCE_PTR",
					     [PROPERTY_VRR_ENABLED] = "VRR_ENABLED" };
	drmModePropertyRes *property = lib.drmModeGetProperty(fd, id);
	enum kms_property kind = property ? ARRAY_SIZE(names) - 1 : PROPERTY_OTHER;

	while (kind != PROPERTY_OTHER && strcmp(property->name, names[kind]) != 0)
		kind--;
	lib.drmModeFreeProperty(property);
	return kind;
}

enum kms_property
kms_property_kind(int fd, dev_t card, uint32_t id)
{
	struct property property = { .card = card, .id = id };

	for (size_t i = 0; i < properties.count; i++)
		if (properties.items[i].id == id && properties.items[i].card == card)
			return properties.items[i].kind;
	property.kind = read_property_kind(fd, id);
	(void)ARRAY_APPEND(&properties, property);
	return property.kind;
}

uint32_t
kms_crtc_of_plane(int fd, uint32_t plane_id)
{
	drmModePlane *plane = lib.drmModeGetPlane(fd, plane_id);
	uint32_t crtc_id = plane ? plane->crtc_id : 0;

	lib.drmModeFreePlane(plane);
	return crtc_id;
}

static void
name_if_on_crtc(int fd, uint32_t connector_id, uint32_t crtc_id, struct kms_output *output)
{
	drmModeConnector *connector = lib.drmModeGetConnectorCurrent(fd, connector_id);
	drmModeEncoder *encoder = connector && connector->encoder_id
					  ? lib.drmModeGetEncoder(fd, connector->encoder_id)
					  : NULL;

	if (encoder && encoder->crtc_id == crtc_id && lib.drmModeGetConnectorTypeName)
		snprintf(output->name, sizeof(output->name), "%s-%u",
			 lib.drmModeGetConnectorTypeName(connector->connector_type) ?: "Unknown",
			 connector->connector_type_id);
	lib.drmModeFreeEncoder(encoder);
	lib.drmModeFreeConnector(connector);
}

static bool
has_variable_refresh(int fd, dev_t card, uint32_t crtc_id)
{
	drmModeObjectProperties *all =
		lib.drmModeObjectGetProperties(fd, crtc_id, DRM_MODE_OBJECT_CRTC);
	bool is_on = false;

	for (uint32_t i = 0; all && i < all->count_props; i++)
		is_on |= all->prop_values[i] &&
			 kms_property_kind(fd, card, all->props[i]) == PROPERTY_VRR_ENABLED;
	lib.drmModeFreeObjectProperties(all);
	return is_on;
}

struct kms_output
kms_read_output(int fd, dev_t card, uint32_t crtc_id)
{
	struct kms_output output = { .has_variable_refresh =
					     has_variable_refresh(fd, card, crtc_id) };
	drmModeCrtc *crtc = lib.drmModeGetCrtc(fd, crtc_id);
	drmModeRes *resources = lib.drmModeGetResources(fd);

	if (crtc && crtc->mode_valid)
		output.refresh_ns = mode_period_ns(&crtc->mode);
	for (int i = 0; resources && !output.name[0] && i < resources->count_connectors; i++)
		name_if_on_crtc(fd, resources->connectors[i], crtc_id, &output);
	lib.drmModeFreeResources(resources);
	lib.drmModeFreeCrtc(crtc);
	return output;
}

uint64_t
kms_last_vblank_ns(int fd, uint32_t crtc_id)
{
	uint64_t at_ns;

	return lib.drmCrtcGetSequence(fd, crtc_id, NULL, &at_ns) == 0 ? monotonic_from_host(at_ns)
								      : 0;
}
