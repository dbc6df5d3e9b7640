#include "daemon/triggers/snapshot_queue.h"

#include <event2/event.h>
#include <utlist.h>

#include "daemon/producers.h"
#include "daemon/snapshot.h"
#include "daemon/source_hub.h"

/* After this long, the daemon's exit cancels what a slow disk has not yet taken. */
#define EXIT_WAIT_NS (30 * NS_PER_S)

struct snapshot_queue {
	struct daemon *daemon;
	struct queued_snapshot *waiting, *writing;
	struct event *timer;
	struct log_limit log_limit;
};

static struct queued_snapshot *
find_first_due(const struct snapshot_queue *queue, const struct session *session)
{
	struct queued_snapshot *snapshot, *first = NULL;

	DL_FOREACH (queue->waiting, snapshot)
		if ((!session || snapshot->session == session) &&
		    (!first || snapshot->due_ns < first->due_ns))
			first = snapshot;
	return first;
}

static void
wake_at(struct snapshot_queue *queue, uint64_t at_ns)
{
	struct timeval wait = timeval_from_ns(at_ns - MIN(at_ns, monotonic_ns()) + NS_PER_US);

	event_add(queue->timer, &wait);
}

/* One at a time, so that a slow disk makes later ones wait instead of piling up threads. */
static void
schedule(struct snapshot_queue *queue)
{
	const struct queued_snapshot *first = find_first_due(queue, NULL);

	if (queue->waiting && !queue->waiting->prev->holds_buffers)
		wake_at(queue, 0);
	else if (first && !queue->writing)
		wake_at(queue, first->due_ns);
}

static void
finish(struct queued_snapshot *snapshot, int error)
{
	struct snapshot_queue *queue = snapshot->queue;
	const char *trigger = snapshot->incident.trigger;
	struct problem failure;

	if (error)
		exporter_explain(snapshot->exporter, error, &failure);
	if (error && log_limit_allows(&queue->log_limit))
		log_warning("the %s%s%s was not saved: %s",
			    *trigger ? "snapshot of trigger '" : "periodic snapshot", trigger,
			    *trigger ? "'" : "", failure.text);
	DL_DELETE(queue->writing, snapshot);
	exporter_free(STEAL(snapshot->exporter));
	snapshot->on_done(snapshot, error ? failure.text : NULL);
	schedule(queue);
}

static void
on_written(void *snapshot, int error)
{
	finish(snapshot, error);
}

static void
take(struct queued_snapshot *snapshot)
{
	struct snapshot_queue *queue = snapshot->queue;
	struct session *session = STEAL(snapshot->session);
	struct exporter_options options = { .since_ns = snapshot->since_ns,
					    .pipe_fd = -1,
					    .on_done = on_written,
					    .data = snapshot };
	int r;

	DL_DELETE(queue->waiting, snapshot);
	DL_APPEND(queue->writing, snapshot);
	if (snapshot->on_take) {
		source_hub_prepare_snapshot(queue->daemon, session);
		snapshot->on_take(snapshot);
	}
	options.incident = snapshot->incident;
	r = snapshot_start(session, &options, &snapshot->exporter);
	ring_release(session->ring, &snapshot->hold);
	if (r < 0)
		finish(snapshot, r);
}

static void
on_timer(evutil_socket_t fd, short what, void *data)
{
	struct snapshot_queue *queue = data;
	struct queued_snapshot *snapshot;

	/* The apps' buffers hold the last of the evidence, and perhaps firings that belong to it.
	 */
	producers_collect(queue->daemon);
	DL_FOREACH (queue->waiting, snapshot) {
		if (!snapshot->holds_buffers)
			ring_hold(snapshot->session->ring, &snapshot->hold);
		snapshot->holds_buffers = true;
	}
	snapshot = find_first_due(queue, NULL);
	if (snapshot && !queue->writing && snapshot->due_ns <= monotonic_ns())
		take(snapshot);
	schedule(queue);
}

struct snapshot_queue *
snapshot_queue_new(struct daemon *daemon)
{
	autofree struct snapshot_queue *queue = calloc(1, sizeof(*queue));

	if (!queue)
		return NULL;
	queue->daemon = daemon;
	queue->timer = evtimer_new(daemon->events, on_timer, queue);
	return queue->timer ? STEAL(queue) : NULL;
}

void
snapshot_queue_add(struct snapshot_queue *queue, struct queued_snapshot *snapshot)
{
	snapshot->queue = queue;
	ring_hold(snapshot->session->ring, &snapshot->hold);
	DL_APPEND(queue->waiting, snapshot);
	schedule(queue);
}

void
snapshot_queue_flush(struct snapshot_queue *queue, const struct session *session)
{
	for (struct queued_snapshot *snapshot; (snapshot = find_first_due(queue, session));)
		take(snapshot);
}

void
snapshot_queue_free(struct snapshot_queue *queue)
{
	uint64_t deadline_ns = monotonic_ns() + EXIT_WAIT_NS;

	if (!queue)
		return;
	snapshot_queue_flush(queue, NULL);
	while (queue->writing && monotonic_ns() < deadline_ns) {
		wake_at(queue, deadline_ns);
		if (event_base_loop(queue->daemon->events, EVLOOP_ONCE) != 0)
			break;
	}
	while (queue->writing)
		finish(queue->writing, -ETIMEDOUT);
	event_free(queue->timer);
	free(queue);
}
