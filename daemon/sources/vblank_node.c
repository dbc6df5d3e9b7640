/*
 * While its vblanks are wanted, a CRTC has a series: events queued for consecutive vblanks. The
 * kernel stamps them as they happen, so reading them late, or several at once, loses nothing. Each
 * holds the interrupt on until it is due, even if the node is closed, so none is queued beyond the
 * time that is wanted. The series then runs dry.
 *
 * Turning a CRTC off, as every modeset does, returns its queued events early, with a sequence
 * below the one asked for. That ends the series. So while some event stays queued, the layout that
 * was read after the first one was queued still holds.
 */
#include "daemon/sources/vblank_node.h"

#include <fcntl.h>
#include <xf86drm.h>

#include "base/clock.h"
#include "base/time_namespace.h"
#include "daemon/sources/vblank_activity.h"
#include "daemon/sources/vblank_layout.h"
#include "daemon/sources/vblank_planes.h"

/* The kernel keeps 4 KiB of events for one open file. */
#define KERNEL_EVENT_LIMIT (4096 / sizeof(struct drm_event_crtc_sequence))
#define MAX_EVENTS_AHEAD 32
#define ASSUMED_REFRESH_NS (NS_PER_S / 60)

/* While producers render, their news comes first and is the poll. */
#define COLLECT_PERIOD_NS (SOURCE_RENDERING_LAG_NS + 10 * NS_PER_MS)
/* Events that are this overdue, as from a panel that has stopped, are left to the slow poll. */
#define OVERDUE_NS NS_PER_S
/* Well above the error of reading two clocks in turn, unless the thread is preempted. */
#define SHORTEST_SUSPEND_NS (100 * NS_PER_MS)

struct pipe {
	struct lit_crtc crtc;
	struct activity flips;
	uint64_t wanted_until_ns;
	uint64_t series; /* its events' user_data; 0 if it has none */
	bool is_starting, is_refused;
	uint64_t next_due, next_to_queue; /* the sequences between the two are queued */
	uint64_t last_recorded;
};

struct vblank_node {
	int fd;
	struct property_names names;
	struct planes planes;
	struct lookout lookout;
	struct pipe pipes[LAYOUT_MAX_CRTCS];
	size_t n_pipes;
	uint64_t last_series;
	int64_t slept_ns;
	bool has_rescanned; /* since the last look at the planes */
	bool is_gone, has_picture, had_picture;
};

#define FOR_EACH_PIPE(pipe, node)                                \
	for (__typeof__ (&*(node)->pipes)(pipe) = (node)->pipes; \
	     (pipe) < (node)->pipes + (node)->n_pipes; (pipe)++)

static int64_t
total_slept_ns(void)
{
	uint64_t awake_ns = monotonic_ns();

	return (int64_t)(boottime_ns() - awake_ns);
}

int
vblank_node_open(const char *path, struct vblank_node **out)
{
	CLEANUP(vblank_node_closep) struct vblank_node *node = NULL;
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0)
		return -errno;
	/*
	 * Whoever opens a card that has no master becomes it, and locks the compositor out, so
	 * nothing may come between these two calls. Before Linux 5.8 only root can drop it.
	 */
	if (drmDropMaster(fd) < 0 && errno != ENODEV && drmIsMaster(fd))
		return -EBUSY;
	/* No CRTC has the id 0, so this asks without turning an interrupt on. */
	if (drmCrtcQueueSequence(fd, 0, 0, 0, NULL, 0) < 0 && errno != ENOENT)
		return -errno;

	node = calloc(1, sizeof(*node));
	if (!node)
		return -ENOMEM;
	node->fd = steal_fd(&fd);
	node->slept_ns = total_slept_ns();
	if (planes_init(&node->planes, node->fd) < 0)
		return -ENOMEM;
	*out = STEAL(node);
	return 0;
}

void
vblank_node_close(struct vblank_node *node)
{
	close(node->fd);
	planes_deinit(&node->planes);
	free(node->names.known.items);
	free(node);
}

static void
take_event(struct pipe *pipe, const struct drm_event_crtc_sequence *event, struct source_host *host)
{
	if (event->sequence < pipe->next_due) {
		pipe->series = 0;
		return;
	}
	if (++pipe->next_due == pipe->next_to_queue)
		pipe->series = 0;
	/* After a missed interrupt, one vblank answers several events. A time of 0 is invalid. */
	if (event->sequence <= pipe->last_recorded || event->time_ns <= 0)
		return;
	pipe->last_recorded = event->sequence;
	for (size_t i = 0; i < pipe->crtc.n_outputs; i++)
		host->vsync(host, &(struct source_vsync){
					  .output = pipe->crtc.outputs[i],
					  .at_ns = monotonic_from_host((uint64_t)event->time_ns),
					  .sequence = event->sequence,
					  .refresh_ns = pipe->crtc.refresh_ns,
					  .is_variable = pipe->crtc.is_variable,
				  });
}

/* Stamps are on a clock that stops in a suspend, so they do not tell on which side of it they lie.
 */
static void
end_series_if_suspended(struct vblank_node *node)
{
	int64_t slept_ns = total_slept_ns();

	if (slept_ns - node->slept_ns > (int64_t)SHORTEST_SUSPEND_NS) {
		FOR_EACH_PIPE (pipe, node)
			pipe->series = 0;
	}
	node->slept_ns = slept_ns;
}

void
vblank_node_collect(struct vblank_node *node, struct source_host *host)
{
	/* The only kind that we ask for. drmHandleEvent() would leave some unread. */
	struct drm_event_crtc_sequence events[KERNEL_EVENT_LIMIT];
	ssize_t size = read(node->fd, events, sizeof(events));

	end_series_if_suspended(node);
	for (ssize_t i = 0; i < size / (ssize_t)sizeof(events[0]); i++) {
		if (events[i].base.type != DRM_EVENT_CRTC_SEQUENCE)
			break;
		FOR_EACH_PIPE (pipe, node) {
			if (pipe->series == events[i].user_data)
				take_event(pipe, &events[i], host);
		}
	}
}

/* Some drivers change the refresh rate without turning the CRTC off. That ends the series too. */
static struct pipe
carry_over(const struct vblank_node *node, const struct lit_crtc *crtc)
{
	struct pipe pipe = { 0 };

	FOR_EACH_PIPE (old, node) {
		if (old->crtc.id == crtc->id)
			pipe = *old;
	}
	if (!pipe.is_starting && !lit_crtc_is_same(&pipe.crtc, crtc))
		pipe.series = 0;
	pipe.is_starting = false;
	pipe.crtc = *crtc;
	return pipe;
}

static void
follow_layout(struct vblank_node *node)
{
	struct pipe pipes[LAYOUT_MAX_CRTCS];
	struct layout layout;

	node->is_gone |= layout_read(node->fd, &node->names, &layout) == -ENODEV;
	for (size_t i = 0; i < layout.n_crtcs; i++)
		pipes[i] = carry_over(node, &layout.crtcs[i]);
	node->has_picture = false;
	for (node->n_pipes = 0; node->n_pipes < layout.n_crtcs; node->n_pipes++) {
		node->pipes[node->n_pipes] = pipes[node->n_pipes];
		node->has_picture |= pipes[node->n_pipes].crtc.has_picture;
	}
	node->had_picture |= node->has_picture;
}

void
vblank_node_rescan(struct vblank_node *node)
{
	follow_layout(node);
	node->has_rescanned = true;
	lookout_start_round(&node->lookout, monotonic_ns());
}

static uint64_t
refresh_of(const struct pipe *pipe)
{
	return pipe->crtc.refresh_ns ?: ASSUMED_REFRESH_NS;
}

static void
look_for_flips(struct vblank_node *node, uint64_t now_ns)
{
	bool is_close = lookout_is_close(&node->lookout, now_ns);
	bool has_changed = false, is_animating = false;

	planes_look(&node->planes, node->fd, node->has_rescanned);
	node->has_rescanned = false;
	FOR_EACH_PIPE (pipe, node) {
		bool has_flipped = planes_have_changed(&node->planes, pipe->crtc.id);

		if (has_flipped && is_close)
			activity_note(&pipe->flips, now_ns);
		has_changed |= has_flipped;
		is_animating |= now_ns < activity_end_ns(&pipe->flips);
	}
	lookout_looked(&node->lookout, now_ns, has_changed, is_animating);
}

static bool
queue_event(struct vblank_node *node, const struct pipe *pipe, uint32_t flags, uint64_t *sequence)
{
	if (drmCrtcQueueSequence(node->fd, pipe->crtc.id, flags, *sequence, sequence,
				 pipe->series) == 0)
		return true;
	node->is_gone |= errno == ENODEV;
	return false;
}

/* It is refused while the CRTC is off, as in the middle of a modeset. */
static bool
start_series(struct vblank_node *node, struct pipe *pipe)
{
	pipe->series = ++node->last_series;
	pipe->next_due = 1;
	pipe->is_starting = queue_event(node, pipe, DRM_CRTC_SEQUENCE_RELATIVE, &pipe->next_due);
	pipe->is_refused = !pipe->is_starting;
	if (pipe->is_refused)
		pipe->series = 0;
	pipe->next_to_queue = pipe->next_due + 1;
	pipe->last_recorded = pipe->next_due - 1;
	return pipe->is_starting;
}

/* A quarter of the kernel's room is left for the events of series that have ended. */
static uint64_t
most_events_ahead(const struct vblank_node *node)
{
	return MIN(MAX_EVENTS_AHEAD, KERNEL_EVENT_LIMIT * 3 / 4 / node->n_pipes);
}

/* A failure needs no handling: the series then ends with an early event, or runs dry. */
static void
extend_series(struct vblank_node *node, struct pipe *pipe, uint64_t now_ns)
{
	uint64_t count =
		MIN((pipe->wanted_until_ns - now_ns) / refresh_of(pipe), most_events_ahead(node));

	while (pipe->next_to_queue - pipe->next_due < count &&
	       queue_event(node, pipe, 0, &(uint64_t){ pipe->next_to_queue }))
		pipe->next_to_queue++;
}

/* Before a quarter of the events that may be queued have passed. */
static uint64_t
collection_due_ns(const struct vblank_node *node, const struct pipe *pipe, uint64_t now_ns)
{
	if (now_ns >= pipe->wanted_until_ns + (pipe->series ? OVERDUE_NS : 0))
		return UINT64_MAX;
	return now_ns + MIN(COLLECT_PERIOD_NS, refresh_of(pipe) * (most_events_ahead(node) / 4));
}

uint64_t
vblank_node_queue(struct vblank_node *node, uint64_t wanted_until_ns)
{
	uint64_t now_ns = monotonic_ns(), due_ns = UINT64_MAX;
	bool has_started = false;

	/* There is no need to look while all vblanks are wanted for some time anyway. */
	if (node->n_pipes > 0 && now_ns + COLLECT_PERIOD_NS >= wanted_until_ns) {
		if (node->lookout.due_ns && now_ns >= node->lookout.due_ns)
			look_for_flips(node, now_ns);
		due_ns = node->lookout.due_ns ?: UINT64_MAX;
	}
	FOR_EACH_PIPE (pipe, node) {
		pipe->wanted_until_ns = MAX(wanted_until_ns, activity_end_ns(&pipe->flips));
		if (!pipe->series && now_ns + refresh_of(pipe) / 2 < pipe->wanted_until_ns)
			has_started |= start_series(node, pipe);
	}
	if (has_started)
		follow_layout(node);
	FOR_EACH_PIPE (pipe, node) {
		if (pipe->series && now_ns < pipe->wanted_until_ns)
			extend_series(node, pipe, now_ns);
		due_ns = MIN(due_ns, collection_due_ns(node, pipe, now_ns));
	}
	return due_ns;
}

bool
vblank_node_is_gone(const struct vblank_node *node)
{
	return node->is_gone;
}

bool
vblank_node_is_deserted(const struct vblank_node *node)
{
	return node->n_pipes > 0 && node->had_picture && !node->has_picture;
}

bool
vblank_node_describe(const struct vblank_node *node, bool with_state, FILE *text)
{
	FOR_EACH_PIPE (pipe, node) {
		if (pipe != node->pipes)
			fputs(", ", text);
		lit_crtc_describe(&pipe->crtc, text);
		if (with_state && !pipe->series)
			fputs(pipe->is_refused ? " (its driver refuses)" : " (idle)", text);
	}
	return node->n_pipes > 0;
}
