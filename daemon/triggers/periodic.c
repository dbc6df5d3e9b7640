#include "daemon/triggers/periodic.h"

#include <event2/event.h>
#include <string.h>
#include <utlist.h>

#include "daemon/producers.h"

/* Grows with apps' events and the GPU's work, but not with readings of a GPU at rest. */
static uint64_t
activity_of(const struct session *session)
{
	uint64_t activity = session->n_gpu_work_records;
	const struct feed *feed;

	DL_FOREACH (session->feeds, feed)
		if (feed->identity.pid != 0 || feed == session->earlier)
			activity += feed->counts.stored;
	return activity;
}

static void
on_done(struct queued_snapshot *snapshot, const char *failure)
{
	struct periodic *periodic = CONTAINER_OF(snapshot, struct periodic, snapshot);

	periodic->is_queued = false;
	*(failure ? &periodic->n_failed : &periodic->n_saved) += 1;
	if (!failure)
		periodic->covered = periodic->covering;
	if (!periodic->timer)
		free(periodic);
}

static void
on_timer(evutil_socket_t fd, short what, void *data)
{
	struct periodic *periodic = data;
	struct daemon *daemon = periodic->triggers->daemon;
	struct session *session = session_find(daemon, periodic->session);
	uint64_t now_ns = boottime_ns();

	if (!session || session->is_stream || periodic->is_queued)
		return;
	producers_collect(daemon);
	periodic->covering = (struct periodic_mark){ session->started.boottime_ns, now_ns,
						     activity_of(session) };
	if (periodic->covered.session_started_ns != session->started.boottime_ns)
		periodic->covered = (struct periodic_mark){ 0 };
	if (periodic->covering.activity == periodic->covered.activity) {
		periodic->covered = periodic->covering;
		periodic->n_skipped++;
		return;
	}
	periodic->is_queued = true;
	periodic->snapshot = (struct queued_snapshot){ .session = session,
						       .since_ns = periodic->covered.at_ns,
						       .incident.kind = INCIDENT_PERIODIC,
						       .on_done = on_done };
	snapshot_queue_add(periodic->triggers->queue, &periodic->snapshot);
}

static struct periodic *
find_or_add(struct triggers *triggers, const struct session_config *session)
{
	struct periodic *periodic;

	DL_FOREACH (triggers->periodics, periodic)
		if (strcasecmp(periodic->session, session->name) == 0)
			return periodic;
	periodic = calloc(1, sizeof(*periodic));
	if (periodic)
		periodic->timer =
			event_new(triggers->daemon->events, -1, EV_PERSIST, on_timer, periodic);
	if (!periodic || !periodic->timer) {
		free(periodic);
		return NULL;
	}
	periodic->triggers = triggers;
	memcpy(periodic->session, session->name, sizeof(periodic->session));
	DL_APPEND(triggers->periodics, periodic);
	return periodic;
}

static bool
is_wanted(const struct periodic *periodic, const struct config *config)
{
	for (size_t i = 0; config && i < config->n_sessions; i++)
		if (strcasecmp(config->sessions[i].name, periodic->session) == 0)
			return config->sessions[i].snapshot_every_ns > 0;
	return false;
}

int
periodics_configure(struct triggers *triggers, const struct config *config)
{
	struct periodic *periodic, *next;

	DL_FOREACH_SAFE (triggers->periodics, periodic, next) {
		if (is_wanted(periodic, config))
			continue;
		DL_DELETE(triggers->periodics, periodic);
		event_free(STEAL(periodic->timer));
		if (!periodic->is_queued)
			free(periodic);
	}
	for (size_t i = 0; config && i < config->n_sessions; i++) {
		uint64_t every_ns = config->sessions[i].snapshot_every_ns;
		struct timeval every = timeval_from_ns(every_ns);

		if (every_ns == 0)
			continue;
		periodic = find_or_add(triggers, &config->sessions[i]);
		if (!periodic)
			return -ENOMEM;
		/* A reload that leaves the period alone does not start it again. */
		if (periodic->every_ns != every_ns)
			event_add(periodic->timer, &every);
		periodic->every_ns = every_ns;
	}
	return 0;
}
