#include "daemon/session.h"

#include <limits.h>
#include <string.h>
#include <utlist.h>

#include "daemon/clock_watch.h"
#include "daemon/idle.h"
#include "daemon/producers.h"
#include "daemon/recovery/recovery.h"
#include "daemon/service/manager.h"
#include "daemon/source_hub.h"
#include "daemon/triggers/triggers.h"

DEFINE_CLEANUP(struct session *, session_free)

struct session *
session_find(const struct daemon *daemon, const char *name)
{
	for (size_t slot = 0; slot < SESSIONS_MAX; slot++)
		if (daemon->sessions[slot] &&
		    strcasecmp(daemon->sessions[slot]->config.name, name) == 0)
			return daemon->sessions[slot];
	return NULL;
}

struct feed *
session_add_feed(struct session *session, const struct producer_identity *identity)
{
	struct feed *feed = feed_new(session->ring, ++session->n_feeds_made, identity);

	if (feed)
		DL_APPEND(session->feeds, feed);
	return feed;
}

static struct feed *
add_own_feed(struct session *session, struct producer_identity identity)
{
	identity.uid = geteuid();
	return session_add_feed(session, &identity);
}

static void
ring_path(const struct session *session, const char *suffix, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/" RINGS_DIRECTORY "/%s%s", session->daemon->runtime_dir,
		 session->config.name, suffix);
}

static int
make_ring(struct session *session, struct problem *problem)
{
	const struct session_config *config = &session->config;
	const char *directory = session->daemon->runtime_dir;
	char path[PATH_MAX];
	int r;

	ring_path(session, UNUSED_RING_SUFFIX, path);
	/* A stream's ring holds only what its reader has not yet taken. */
	do
		r = ring_new(session->is_stream ? NULL : path, config->name, config->buffer_bytes,
			     &session->ring);
	while ((r == -ENOSPC || r == -EDQUOT) &&
	       recovery_make_room(session->daemon, config->buffer_bytes));
	if (r < 0)
		return problem_set(
			problem, r,
			"cannot make the %s ring of session '%s' in %s: %s; try a smaller buffer",
			format_size(config->buffer_bytes).text, config->name,
			session->is_stream ? "memory" : directory, strerror(-r));
	session->notes = add_own_feed(session, (struct producer_identity){ .name = "judderd" });
	session->earlier =
		add_own_feed(session, (struct producer_identity){ .name = "(earlier producers)" });
	if (!session->notes || !session->earlier)
		return problem_set(problem, -ENOMEM, "judderd is out of memory");
	feed_depart(session->earlier);
	return 0;
}

int
session_new(struct daemon *daemon, const struct session_config *config, bool is_stream,
	    struct session **out, struct problem *problem)
{
	CLEANUP(session_freep) struct session *session = calloc(1, sizeof(*session));
	int r;

	if (!session)
		return problem_set(problem, -ENOMEM, "judderd is out of memory");
	*session = (struct session){ .daemon = daemon, .config = *config, .is_stream = is_stream };
	r = make_ring(session, problem);
	if (r == 0)
		*out = STEAL(session);
	return r;
}

static uint32_t
first_free_slot(const struct daemon *daemon)
{
	uint32_t slot = 0;

	while (slot < SESSIONS_MAX && daemon->sessions[slot])
		slot++;
	return slot;
}

static void
warn_unrecoverable(const struct session *session, int error)
{
	char path[PATH_MAX];

	ring_path(session, RING_SUFFIX, path);
	log_warning("session '%s' cannot be recovered after a crash: %s: %s", session->config.name,
		    path, strerror(-error));
}

void
session_begin(struct session *session)
{
	struct daemon *daemon = session->daemon;
	char path[PATH_MAX];
	int r;

	/* What was written until now is not this session's. */
	producers_collect(daemon);
	session->started = clocks_now();
	ring_set_start(session->ring, session->started);
	ring_path(session, RING_SUFFIX, path);
	r = session->is_stream ? 0 : ring_rename(session->ring, path);
	if (r < 0)
		warn_unrecoverable(session, r);

	session->slot = first_free_slot(daemon);
	daemon->sessions[session->slot] = session;
	daemon->recording |= UINT32_C(1) << session->slot;
	producers_add_session(daemon, session);
	source_hub_add_session(daemon, session);
	idle_reconsider(daemon);
	manager_update_status(daemon);
}

int
session_start(struct daemon *daemon, const struct session_config *config, bool is_stream,
	      struct session **out, struct problem *problem)
{
	int r;

	if (session_find(daemon, config->name))
		return problem_set(
			problem, -EEXIST,
			"session '%s' is already running; stop it, or choose another name",
			config->name);
	if (first_free_slot(daemon) == SESSIONS_MAX)
		return problem_set(problem, -ENOSPC,
				   "%d sessions are running, which is the limit; stop one",
				   SESSIONS_MAX);
	r = session_new(daemon, config, is_stream, out, problem);
	if (r == 0)
		session_begin(*out);
	return r;
}

static void
resize_ring(struct session *session, struct session *spare)
{
	int r;

	/* The smaller ring could not hold what the incidents under way need. */
	if (spare->config.buffer_bytes < session->config.buffer_bytes)
		triggers_session_ends(session);
	ring_set_start(spare->ring, session->started);
	r = ring_resize(session->ring, spare->ring);
	if (r < 0)
		warn_unrecoverable(session, r);
	session_free(spare);
}

void
session_change(struct session *session, const struct session_config *config, struct session *spare)
{
	struct session_config old = session->config;

	producers_collect(session->daemon);
	if (spare)
		resize_ring(session, spare);
	session->config = *config;
	if (strcmp(old.categories, config->categories) != 0)
		producers_change_categories(session->daemon, session);
	if (old.sources != config->sources || old.sample_period_ns != config->sample_period_ns)
		source_hub_change_session(session->daemon, session, old.sources);
	idle_reconsider(session->daemon);
}

void
session_stop_recording(struct session *session)
{
	struct daemon *daemon = session->daemon;
	uint32_t bit = UINT32_C(1) << session->slot;

	if (daemon->sessions[session->slot] != session || !(daemon->recording & bit))
		return;
	producers_collect(daemon);
	session->stopped = clocks_now();
	daemon->recording &= ~bit;
	producers_remove_session(daemon, session);
	source_hub_remove_session(daemon, session);
	idle_reconsider(daemon);
	manager_update_status(daemon);
}

void
session_free(struct session *session)
{
	struct feed *feed, *next;

	if (!session)
		return;
	session->on_written = NULL;
	session_stop_recording(session);
	triggers_session_ends(session);
	if (session->daemon->sessions[session->slot] == session)
		session->daemon->sessions[session->slot] = NULL;
	ring_free(session->ring);
	DL_FOREACH_SAFE (session->feeds, feed, next)
		feed_free(feed);
	free(session);
}

static bool
can_forget(const struct session *session, const struct feed *feed)
{
	/* A stream's account covers the whole run. */
	return feed->owner.has_departed && !feed->owner.chunks && !feed->owner.n_set_aside &&
	       feed != session->earlier && !(session->is_stream && feed->counts.stored);
}

void
session_feed_departs(struct session *session, struct feed *departing)
{
	struct feed *earlier = session->earlier, *feed, *next;

	feed_depart(departing);
	DL_FOREACH_SAFE (session->feeds, feed, next) {
		if (!can_forget(session, feed))
			continue;
		earlier->counts.stored += feed->counts.stored;
		earlier->counts.dropped += feed->counts.dropped;
		earlier->counts.unmatched += feed->counts.unmatched;
		earlier->counts.frames += feed->counts.frames;
		earlier->owner.n_overwritten += feed->owner.n_overwritten;
		DL_DELETE(session->feeds, feed);
		feed_free(feed);
	}
}

void
sessions_written(struct daemon *daemon, uint32_t mask)
{
	FOR_EACH_SLOT (slot, mask)
		if (daemon->sessions[slot]->on_written)
			daemon->sessions[slot]->on_written(daemon->sessions[slot]->on_written_data);
}
