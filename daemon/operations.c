#include "daemon/operations.h"

#include <event2/event.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "daemon/control.h"
#include "daemon/producers.h"
#include "daemon/snapshot.h"
#include "daemon/sources/source.h"
#include "daemon/stream.h"

/* A producer that is stopped switches its categories when it runs again. */
#define SETTLE_MAX_NS (500 * NS_PER_MS)
#define SETTLE_POLL_NS NS_PER_MS
/* Each may hold a copy of its ring. */
#define SNAPSHOTS_MAX 8

struct switch_wait {
	struct daemon *daemon;
	struct event *timer;
	uint64_t deadline_ns;
	void (*on_done)(void *data);
	void *data;
};

static int
find_session(const struct daemon *daemon, const char *name, struct session **out,
	     struct problem *problem)
{
	struct session *only = NULL;
	char names[256] = "";
	size_t count = 0;

	for (size_t slot = 0; slot < SESSIONS_MAX; slot++) {
		struct session *session = daemon->sessions[slot];
		size_t used = strlen(names);

		if (!session || session->is_stream)
			continue;
		snprintf(names + used, sizeof(names) - used, "%s%s", count++ ? ", " : "",
			 session->config.name);
		only = session;
	}
	*out = !name && count == 1 ? only
				   : session_find(daemon, name ? name : SESSION_DEFAULT_NAME);
	if (*out)
		return 0;
	if (count == 0)
		return problem_set(problem, -ENOENT,
				   "no session is running; start one with 'judder start NAME'");
	if (!name)
		return problem_set(problem, -ENOENT,
				   "several sessions are running; name one of: %s", names);
	return problem_set(problem, -ENOENT,
			   "there is no session '%.63s'; the running ones are: %s", name, names);
}

static int
check_settings(const struct daemon *daemon, const struct session_request *request,
	       struct session_config *config, struct problem *problem)
{
	const char *rule = NULL;

	if (request->name || !request->is_stream)
		rule = session_name_problem(request->name ? request->name : "");
	if (!rule)
		rule = session_buffer_problem(request->buffer_bytes);
	if (!rule)
		rule = category_list_problem(request->categories);
	if (!rule)
		rule = sample_period_problem(request->sample_period_ns);
	if (rule)
		return problem_set(problem, -EINVAL, "%s", rule);

	config->buffer_bytes = request->buffer_bytes;
	config->sample_period_ns = request->sample_period_ns;
	text_copy(config->categories, sizeof(config->categories), request->categories);
	if (request->name)
		text_copy(config->name, sizeof(config->name), request->name);
	else
		snprintf(config->name, sizeof(config->name), "record-%d", request->pid);
	/* Clients in another pid namespace can have equal pids. */
	for (int n = 2; !request->name && session_find(daemon, config->name); n++)
		snprintf(config->name, sizeof(config->name), "record-%d.%d", request->pid, n);
	return source_set_parse(request->sources, &config->sources, problem->text,
				sizeof(problem->text));
}

int
operation_start(struct daemon *daemon, const struct session_request *request, struct session **out,
		struct problem *problem)
{
	struct session_config config = { 0 };
	int r = check_settings(daemon, request, &config, problem);

	return r < 0 ? r : session_start(daemon, &config, request->is_stream, out, problem);
}

static void
on_switch_timer(evutil_socket_t fd, short what, void *data)
{
	struct switch_wait *wait = data;
	struct timeval interval = timeval_from_ns(SETTLE_POLL_NS);

	if (producers_have_switched(wait->daemon) || monotonic_ns() >= wait->deadline_ns)
		wait->on_done(wait->data);
	else
		event_add(wait->timer, &interval);
}

struct switch_wait *
switch_wait_new(struct daemon *daemon, void (*on_done)(void *data), void *data)
{
	autofree struct switch_wait *wait = malloc(sizeof(*wait));

	if (!wait)
		return NULL;
	*wait = (struct switch_wait){ daemon, evtimer_new(daemon->events, on_switch_timer, wait),
				      monotonic_ns() + SETTLE_MAX_NS, on_done, data };
	if (!wait->timer)
		return NULL;
	event_active(wait->timer, EV_TIMEOUT, 0);
	return STEAL(wait);
}

void
switch_wait_free(struct switch_wait *wait)
{
	if (!wait)
		return;
	event_free(wait->timer);
	free(wait);
}

int
operation_stop(struct daemon *daemon, const char *name, struct problem *problem)
{
	struct session *session;
	int r = find_session(daemon, name, &session, problem);

	if (r < 0)
		return r;
	if (session->is_stream)
		stream_finish(stream_of(session));
	else
		session_free(session);
	return 0;
}

static int
begin_snapshot(struct session *session, const struct snapshot_order *request, struct exporter **out,
	       int *pipe_fd)
{
	struct exporter_options options = { .on_done = request->on_done, .data = request->data };
	int fds[2] = { -1, -1 }, r = request->is_piped ? export_pipe(fds) : 0;
	uint64_t now_ns = boottime_ns();

	if (r < 0)
		return r;
	*pipe_fd = fds[0];
	options.pipe_fd = fds[1];
	options.since_ns = request->last_ns < now_ns ? now_ns - request->last_ns : 0;
	text_copy_utf8(options.incident.note, sizeof(options.incident.note), request->note ?: "");
	return snapshot_start(session, &options, out);
}

int
operation_snapshot(struct daemon *daemon, const struct snapshot_order *request,
		   struct exporter **out, int *pipe_fd, struct problem *problem)
{
	struct session *session;
	int r = find_session(daemon, request->session, &session, problem);

	if (r < 0)
		return r;
	if (session->is_stream)
		return problem_set(
			problem, -EINVAL,
			"session '%s' belongs to 'judder record', and its events go to that file",
			session->config.name);
	if (request->note && strlen(request->note) > SNAPSHOT_NOTE_MAX)
		return problem_set(problem, -EINVAL, "a note has at most %d bytes",
				   SNAPSHOT_NOTE_MAX);
	if (!request->is_piped && !daemon->state_dir)
		return problem_set(problem, -EOPNOTSUPP,
				   "this judderd has no state directory; use -o FILE");
	if (daemon->n_asked_snapshots >= SNAPSHOTS_MAX && !control_end_stalled_snapshot(daemon))
		return problem_set(problem, -EBUSY,
				   "%d snapshots are being written; try again when one is done",
				   SNAPSHOTS_MAX);

	r = begin_snapshot(session, request, out, pipe_fd);
	if (r < 0)
		return problem_set(problem, r, "judderd cannot start the snapshot: %s",
				   strerror(-r));
	daemon->n_asked_snapshots++;
	return 0;
}

void
operation_snapshot_free(struct daemon *daemon, struct exporter *snapshot)
{
	if (!snapshot)
		return;
	exporter_free(snapshot);
	daemon->n_asked_snapshots--;
}

void
operation_explain_export(const struct exporter *snapshot, int error, struct problem *problem)
{
	exporter_explain(snapshot, error, problem);
	/* A reader that has gone away needs no log line. */
	if (error != -EPIPE)
		log_warning("%s", problem->text);
}
