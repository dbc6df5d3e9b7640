#include "daemon/sources/vblank_layout.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/drm_mode.h"
#include "base/text.h"

DEFINE_CLEANUP(drmModeRes *, drmModeFreeResources)
DEFINE_CLEANUP(drmModeConnector *, drmModeFreeConnector)
DEFINE_CLEANUP(drmModeEncoder *, drmModeFreeEncoder)
DEFINE_CLEANUP(drmModeCrtc *, drmModeFreeCrtc)
DEFINE_CLEANUP(drmModeObjectProperties *, drmModeFreeObjectProperties)
DEFINE_CLEANUP(drmModePropertyRes *, drmModeFreeProperty)

struct reader {
	int fd;
	struct property_names *names;
};

static bool
property_is(const struct reader *reader, uint32_t id, const char *wanted)
{
	CLEANUP(drmModeFreePropertyp) drmModePropertyRes *property = NULL;
	struct property_name name = { .id = id };

	ARRAY_FOR_EACH (known, &reader->names->known) {
		if (known->id == id)
			return strcmp(known->text, wanted) == 0;
	}
	property = drmModeGetProperty(reader->fd, id);
	if (!property)
		return false;
	text_copy(name.text, sizeof(name.text), property->name);
	(void)ARRAY_APPEND(&reader->names->known, name);
	return strcmp(name.text, wanted) == 0;
}

static bool
has_nonzero(const struct reader *reader, const char *name, const uint32_t *ids,
	    const uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (values[i] && property_is(reader, ids[i], name))
			return true;
	}
	return false;
}

static bool
connector_has(const struct reader *reader, const drmModeConnector *connector, const char *name)
{
	return has_nonzero(reader, name, connector->props, connector->prop_values,
			   (size_t)connector->count_props);
}

/* This takes all of the card's modeset locks, so it is asked only where the answer matters. */
static bool
has_vrr_enabled(const struct reader *reader, uint32_t crtc_id)
{
	CLEANUP(drmModeFreeObjectPropertiesp) drmModeObjectProperties *all = NULL;

	all = drmModeObjectGetProperties(reader->fd, crtc_id, DRM_MODE_OBJECT_CRTC);
	return all &&
	       has_nonzero(reader, "VRR_ENABLED", all->props, all->prop_values, all->count_props);
}

struct lit_crtc *
layout_find(struct layout *layout, uint32_t crtc_id)
{
	for (size_t i = 0; i < layout->n_crtcs; i++) {
		if (layout->crtcs[i].id == crtc_id)
			return &layout->crtcs[i];
	}
	return NULL;
}

static struct lit_crtc *
add_crtc(const struct reader *reader, struct layout *layout, uint32_t id)
{
	CLEANUP(drmModeFreeCrtcp) drmModeCrtc *crtc = drmModeGetCrtc(reader->fd, id);

	if (!crtc || !crtc->mode_valid || layout->n_crtcs == LAYOUT_MAX_CRTCS)
		return NULL;
	layout->crtcs[layout->n_crtcs] = (struct lit_crtc){
		.id = id,
		.refresh_ns = mode_period_ns(&crtc->mode),
		.has_picture = crtc->buffer_id != 0,
	};
	return &layout->crtcs[layout->n_crtcs++];
}

static void
add_connector(const struct reader *reader, struct layout *layout, uint32_t id)
{
	CLEANUP(drmModeFreeConnectorp) drmModeConnector *connector = NULL;
	CLEANUP(drmModeFreeEncoderp) drmModeEncoder *encoder = NULL;
	struct lit_crtc *crtc;

	/* drmModeGetConnector() would force a probe, which is slow and can flicker. */
	connector = drmModeGetConnectorCurrent(reader->fd, id);
	/* Of the values of DPMS, 0 is on. */
	if (!connector || !connector->encoder_id ||
	    connector->connection == DRM_MODE_DISCONNECTED ||
	    connector_has(reader, connector, "DPMS"))
		return;
	encoder = drmModeGetEncoder(reader->fd, connector->encoder_id);
	if (!encoder || !encoder->crtc_id)
		return;
	crtc = layout_find(layout, encoder->crtc_id) ?: add_crtc(reader, layout, encoder->crtc_id);
	if (!crtc || crtc->n_outputs == LAYOUT_MAX_CLONES)
		return;
	snprintf(crtc->outputs[crtc->n_outputs++], sizeof(crtc->outputs[0]), "%s-%u",
		 drmModeGetConnectorTypeName(connector->connector_type) ?: "Unknown",
		 connector->connector_type_id);
	if (connector_has(reader, connector, "vrr_capable"))
		crtc->is_variable = has_vrr_enabled(reader, crtc->id);
}

int
layout_read(int fd, struct property_names *names, struct layout *layout)
{
	CLEANUP(drmModeFreeResourcesp) drmModeRes *resources = drmModeGetResources(fd);
	const struct reader reader = { fd, names };

	layout->n_crtcs = 0;
	if (!resources)
		return -errno;
	for (int i = 0; i < resources->count_connectors; i++)
		add_connector(&reader, layout, resources->connectors[i]);
	return 0;
}

bool
lit_crtc_is_same(const struct lit_crtc *a, const struct lit_crtc *b)
{
	return a->refresh_ns == b->refresh_ns && a->is_variable == b->is_variable &&
	       memcmp(a->outputs, b->outputs, sizeof(a->outputs)) == 0;
}

void
lit_crtc_describe(const struct lit_crtc *crtc, FILE *text)
{
	for (size_t i = 0; i < crtc->n_outputs; i++)
		fprintf(text, "%s%s", i ? " and " : "", crtc->outputs[i]);
	if (crtc->refresh_ns)
		fprintf(text, " at %s%.2f Hz", crtc->is_variable ? "up to " : "",
			(double)NS_PER_S / (double)crtc->refresh_ns);
}
