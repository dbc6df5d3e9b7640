/*
 * Each output has a series: events queued for consecutive vblanks, well ahead. The kernel stamps
 * them as they happen, so reading them late, or several at once, loses nothing.
 *
 * Turning a CRTC off, as every modeset does, returns its queued events early, with a sequence
 * below the one asked for. That ends the series. So while some event stays queued, the mode that
 * was read after the first one was queued still holds.
 */
#include "daemon/sources/vblank_node.h"

#include <fcntl.h>
#include <xf86drm.h>
#include <xf86drmMode.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/drm_mode.h"
#include "base/macros.h"

/* The kernel keeps 4 KiB of events for one open file. */
#define KERNEL_EVENT_LIMIT (4096 / sizeof(struct drm_event_crtc_sequence))
#define MAX_EVENTS_AHEAD 32
#define MAX_OUTPUTS 16

/* Vblanks are collected at least this often, and before a quarter of those queued have passed. */
#define COLLECT_PERIOD_NS (50 * NS_PER_MS)

DEFINE_CLEANUP(drmModeRes *, drmModeFreeResources)
DEFINE_CLEANUP(drmModeConnector *, drmModeFreeConnector)
DEFINE_CLEANUP(drmModeEncoder *, drmModeFreeEncoder)
DEFINE_CLEANUP(drmModeCrtc *, drmModeFreeCrtc)

struct output {
	uint64_t series; /* its events' user_data; 0 if this slot is free */
	uint32_t connector_id, crtc_id;
	char name[48];
	uint64_t refresh_ns;
	bool has_picture;
	uint64_t next_due, next_to_queue; /* the sequences between the two are queued */
	uint64_t last_recorded;
};

struct vblank_node {
	int fd;
	uint64_t last_series;
	unsigned events_ahead;
	bool has_picture, had_picture;
	struct output outputs[MAX_OUTPUTS];
};

int
vblank_node_open(const char *path, struct vblank_node **out)
{
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct vblank_node *node;

	if (fd < 0)
		return -errno;
	/*
	 * Whoever opens a card that has no master becomes it, and locks the compositor out, so
	 * nothing may come between these two calls. Before Linux 5.8 only root can drop it.
	 */
	if (drmDropMaster(fd) < 0 && drmIsMaster(fd))
		return -EBUSY;
	/* No CRTC has the id 0, so this asks without turning an interrupt on. */
	if (drmCrtcQueueSequence(fd, 0, 0, 0, NULL, 0) < 0 && errno == EOPNOTSUPP)
		return -EOPNOTSUPP;

	node = calloc(1, sizeof(*node));
	if (!node)
		return -ENOMEM;
	node->fd = steal_fd(&fd);
	*out = node;
	return 0;
}

void
vblank_node_close(struct vblank_node *node)
{
	close(node->fd);
	free(node);
}

static bool
read_crtc(const struct vblank_node *node, struct output *output)
{
	CLEANUP(drmModeFreeCrtcp) drmModeCrtc *crtc = drmModeGetCrtc(node->fd, output->crtc_id);

	if (!crtc || !crtc->mode_valid)
		return false;
	output->refresh_ns = mode_period_ns(&crtc->mode);
	output->has_picture = crtc->buffer_id != 0;
	return true;
}

/* A failure needs no handling: the series then ends with an early event, or runs dry. */
static void
queue_ahead(const struct vblank_node *node, struct output *output)
{
	while (output->next_to_queue - output->next_due < node->events_ahead &&
	       drmCrtcQueueSequence(node->fd, output->crtc_id, 0, output->next_to_queue, NULL,
				    output->series) == 0)
		output->next_to_queue++;
}

/* Frees the output's slot if its CRTC is off. */
static void
start_series(struct vblank_node *node, struct output *output)
{
	output->series = ++node->last_series;
	if (drmCrtcQueueSequence(node->fd, output->crtc_id, DRM_CRTC_SEQUENCE_RELATIVE, 1,
				 &output->next_due, output->series) < 0) {
		output->series = 0;
		return;
	}
	output->next_to_queue = output->next_due + 1;
	output->last_recorded = output->next_due - 1;
	queue_ahead(node, output);
	if (!read_crtc(node, output))
		output->series = 0;
}

/* With 0, a free slot. */
static struct output *
find_series(struct vblank_node *node, uint64_t series)
{
	for (size_t i = 0; i < MAX_OUTPUTS; i++) {
		if (node->outputs[i].series == series)
			return &node->outputs[i];
	}
	return NULL;
}

static bool
is_followed(const struct vblank_node *node, uint32_t connector_id)
{
	for (size_t i = 0; i < MAX_OUTPUTS; i++) {
		if (node->outputs[i].series && node->outputs[i].connector_id == connector_id)
			return true;
	}
	return false;
}

static void
follow_connector(struct vblank_node *node, uint32_t connector_id)
{
	CLEANUP(drmModeFreeConnectorp) drmModeConnector *connector = NULL;
	CLEANUP(drmModeFreeEncoderp) drmModeEncoder *encoder = NULL;
	struct output *output = find_series(node, 0);
	const char *type;

	/* drmModeGetConnector() would force a probe, which is slow and can flicker. */
	connector = drmModeGetConnectorCurrent(node->fd, connector_id);
	if (!output || !connector || !connector->encoder_id)
		return;
	encoder = drmModeGetEncoder(node->fd, connector->encoder_id);
	if (!encoder || !encoder->crtc_id)
		return;

	*output = (struct output){ .connector_id = connector_id, .crtc_id = encoder->crtc_id };
	type = drmModeGetConnectorTypeName(connector->connector_type);
	snprintf(output->name, sizeof(output->name), "%s-%u", type ? type : "Unknown",
		 connector->connector_type_id);
	start_series(node, output);
}

static void
follow_new_connectors(struct vblank_node *node)
{
	CLEANUP(drmModeFreeResourcesp) drmModeRes *resources = drmModeGetResources(node->fd);

	for (int i = 0; resources && i < resources->count_connectors; i++) {
		if (!is_followed(node, resources->connectors[i]))
			follow_connector(node, resources->connectors[i]);
	}
}

/* Some drivers change the refresh rate without turning the CRTC off. */
static void
recheck_mode(struct vblank_node *node, struct output *output)
{
	uint64_t refresh_ns = output->refresh_ns;

	if (!read_crtc(node, output) || output->refresh_ns != refresh_ns)
		start_series(node, output);
}

void
vblank_node_rescan(struct vblank_node *node, unsigned n_lit)
{
	unsigned n_followed = 0;

	/* A quarter is left for the events of series that have ended. */
	node->events_ahead = MIN(MAX_EVENTS_AHEAD, KERNEL_EVENT_LIMIT * 3 / 4 / MAX(n_lit, 1));
	for (size_t i = 0; i < MAX_OUTPUTS; i++) {
		if (node->outputs[i].series)
			recheck_mode(node, &node->outputs[i]);
		n_followed += node->outputs[i].series != 0;
	}
	if (n_followed != n_lit)
		follow_new_connectors(node);

	node->had_picture = node->has_picture;
	node->has_picture = false;
	for (size_t i = 0; i < MAX_OUTPUTS; i++)
		node->has_picture |= node->outputs[i].series && node->outputs[i].has_picture;
}

bool
vblank_node_was_deserted(const struct vblank_node *node)
{
	return node->had_picture && !node->has_picture;
}

static void
take_event(struct vblank_node *node, const struct drm_event_crtc_sequence *event,
	   struct source_host *host)
{
	struct output *output = find_series(node, event->user_data);

	if (!output)
		return;
	if (event->sequence < output->next_due) {
		output->series = 0;
		return;
	}
	output->next_due++;
	/* After a missed interrupt, one vblank answers several events. A time of 0 is invalid. */
	if (event->sequence <= output->last_recorded || event->time_ns <= 0)
		return;
	output->last_recorded = event->sequence;
	host->vsync(host, &(struct source_vsync){
				  .output = output->name,
				  .at_ns = (uint64_t)event->time_ns,
				  .sequence = event->sequence,
				  .refresh_ns = output->refresh_ns,
			  });
}

uint64_t
vblank_node_collect(struct vblank_node *node, struct source_host *host)
{
	/* The only kind that we ask for. drmHandleEvent() would leave some unread. */
	struct drm_event_crtc_sequence events[KERNEL_EVENT_LIMIT];
	ssize_t size = read(node->fd, events, sizeof(events));
	uint64_t delay_ns = UINT64_MAX;

	for (ssize_t i = 0; i < size / (ssize_t)sizeof(events[0]); i++) {
		if (events[i].base.type != DRM_EVENT_CRTC_SEQUENCE)
			break;
		take_event(node, &events[i], host);
	}
	for (size_t i = 0; i < MAX_OUTPUTS; i++) {
		struct output *output = &node->outputs[i];

		if (!output->series)
			continue;
		if (output->next_due == output->next_to_queue)
			start_series(node, output); /* it ran dry, so the mode may have changed */
		else
			queue_ahead(node, output);
		delay_ns = MIN(delay_ns, COLLECT_PERIOD_NS);
		if (output->refresh_ns)
			delay_ns =
				MIN(delay_ns, output->refresh_ns * MAX(node->events_ahead / 4, 1));
	}
	return delay_ns;
}

bool
vblank_node_describe(const struct vblank_node *node, FILE *text)
{
	bool any = false;

	for (size_t i = 0; i < MAX_OUTPUTS; i++) {
		const struct output *output = &node->outputs[i];

		if (!output->series)
			continue;
		fprintf(text, "%s%s", any ? ", " : "", output->name);
		if (output->refresh_ns)
			fprintf(text, " at %.2f Hz", (double)NS_PER_S / (double)output->refresh_ns);
		any = true;
	}
	return any;
}
