/* What each request of ipc/control.proto does. */
#include <event2/event.h>
#include <string.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/text.h"
#include "daemon/client.h"
#include "daemon/producers.h"
#include "daemon/replies.h"
#include "daemon/snapshot.h"
#include "daemon/snapshot_file.h"
#include "daemon/sources/source.h"

/* A producer that is stopped switches its categories when it runs again. */
#define SETTLE_MAX_NS (500 * NS_PER_MS)
#define SETTLE_POLL_NS NS_PER_MS
/* Each may hold a copy of its ring. */
#define SNAPSHOTS_MAX 8

static void
report_export(struct client *client, int error, const struct export_result *result)
{
	struct problem problem;

	if (client->has_left)
		return;
	if (error == 0)
		error = reply_with_summary(&client->connection, client->daemon, result);
	if (error == 0)
		return;
	if (client->snapshot && client->snapshot_is_file)
		problem_set(&problem, error,
			    "judderd cannot write in %s/" SNAPSHOTS_DIRECTORY
			    ": %s; use -o FILE, or give judderd another --state-dir",
			    client->daemon->state_dir, strerror(-error));
	else
		problem_set(&problem, error, "judderd could not write the trace: %s",
			    strerror(-error));
	/* A reader that has gone away needs no log line. */
	if (error != -EPIPE)
		log_warning("%s", problem.text);
	client_reply(client, problem.text, -1);
}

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
read_settings(const struct client *client, const Control__Start *start,
	      struct session_config *config, struct problem *problem)
{
	const char *rule = NULL;

	config->buffer_bytes =
		start->has_buffer_bytes ? start->buffer_bytes : SESSION_BUFFER_DEFAULT;
	config->sample_period_ns =
		start->has_sample_period_ns ? start->sample_period_ns : SAMPLE_PERIOD_DEFAULT_NS;
	if (start->name || !start->stream)
		rule = session_name_problem(start->name ? start->name : "");
	if (!rule)
		rule = session_buffer_problem(config->buffer_bytes);
	if (!rule)
		rule = category_list_problem(start->categories);
	if (!rule)
		rule = sample_period_problem(config->sample_period_ns);
	if (rule)
		return problem_set(problem, -EINVAL, "%s", rule);

	text_copy(config->categories, sizeof(config->categories), start->categories);
	if (start->name)
		text_copy(config->name, sizeof(config->name), start->name);
	else
		snprintf(config->name, sizeof(config->name), "record-%d", client->pid);
	/* Clients in another pid namespace can have equal pids. */
	for (int n = 2; !start->name && session_find(client->daemon, config->name); n++)
		snprintf(config->name, sizeof(config->name), "record-%d.%d", client->pid, n);
	return source_set_parse(start->sources, &config->sources, problem->text,
				sizeof(problem->text));
}

static void
reply_to_start(struct client *client)
{
	if (!client->settle)
		return;
	event_free(STEAL(client->settle));
	client_reply(client, NULL, client->stream_pipe_fd);
	closep(&client->stream_pipe_fd);
}

static void
on_settle(evutil_socket_t fd, short what, void *data)
{
	struct client *client = data;
	struct timeval interval = timeval_from_ns(SETTLE_POLL_NS);

	if (producers_have_switched(client->daemon) || monotonic_ns() >= client->settle_deadline_ns)
		reply_to_start(client);
	else
		event_add(client->settle, &interval);
}

static void
on_stream_end(void *data, int error, const struct export_result *result)
{
	struct client *client = data;

	reply_to_start(client);
	report_export(client, error, result);
	stream_free(STEAL(client->stream));
	client_became_idle(client);
}

static int
start_stream(struct client *client, struct session *session)
{
	int fds[2], r = export_pipe(fds);

	if (r < 0) {
		session_free(session);
		return r;
	}
	r = stream_new(session, fds[1], on_stream_end, client, &client->stream);
	if (r < 0)
		close(fds[0]);
	else
		client->stream_pipe_fd = fds[0];
	return r;
}

static int
run_start(struct client *client, const Control__Start *start, struct problem *problem)
{
	struct session_config config = { 0 };
	struct session *session = NULL;
	int r = read_settings(client, start, &config, problem);

	if (r == 0)
		r = session_start(client->daemon, &config, start->stream, &session, problem);
	if (r < 0)
		return r;
	if (start->stream && (r = start_stream(client, session)) < 0)
		return problem_set(problem, r, "judderd cannot start the recording: %s",
				   strerror(-r));

	client->settle_deadline_ns = monotonic_ns() + SETTLE_MAX_NS;
	client->settle = evtimer_new(client->daemon->events, on_settle, client);
	if (!client->settle)
		return problem_set(problem, -ENOMEM, "judderd is out of memory");
	event_active(client->settle, EV_TIMEOUT, 0);
	return 0;
}

static int
run_stop(struct client *client, const Control__Stop *stop, struct problem *problem)
{
	struct session *session;
	struct client *recorder;
	int r;

	if (!stop->name) {
		/* A stream that has just ended by itself has sent the reply to this already. */
		if (client->stream)
			stream_finish(client->stream);
		return 0;
	}
	r = find_session(client->daemon, stop->name, &session, problem);
	if (r < 0)
		return r;
	DL_FOREACH (control_clients(client->daemon), recorder)
		if (recorder->stream && stream_session(recorder->stream) == session)
			stream_finish(recorder->stream);
	if (!session->is_stream)
		session_free(session);
	client_reply(client, NULL, -1);
	return 0;
}

static void
on_snapshot_done(void *data, int error)
{
	struct client *client = data;

	report_export(client, error, exporter_result(client->snapshot));
	exporter_free(STEAL(client->snapshot));
	client_became_idle(client);
}

static size_t
count_snapshots(const struct daemon *daemon)
{
	struct client *client;
	size_t count = 0;

	DL_FOREACH (control_clients(daemon), client)
		count += client->snapshot != NULL;
	return count;
}

static int
run_snapshot(struct client *client, const Control__Snapshot *request, struct problem *problem)
{
	struct exporter_options options = { .pipe_fd = -1,
					    .on_done = on_snapshot_done,
					    .data = client };
	uint64_t now_ns = boottime_ns();
	autoclose int client_fd = -1;
	struct session *session;
	int fds[2], r = find_session(client->daemon, request->name, &session, problem);

	if (r < 0)
		return r;
	if (session->is_stream)
		return problem_set(
			problem, -EINVAL,
			"session '%s' belongs to 'judder record', and its events go to that file",
			session->config.name);
	if (count_snapshots(client->daemon) == SNAPSHOTS_MAX)
		return problem_set(problem, -EBUSY,
				   "%d snapshots are being written; try again when one is done",
				   SNAPSHOTS_MAX);
	if (request->has_last_ns && request->last_ns < now_ns)
		options.since_ns = now_ns - request->last_ns;

	if (!request->to_client && !client->daemon->state_dir)
		return problem_set(problem, -ENOENT,
				   "this judderd has no state directory; use -o FILE");
	if (request->to_client && (r = export_pipe(fds)) == 0) {
		client_fd = fds[0];
		options.pipe_fd = fds[1];
	}
	if (r == 0)
		r = snapshot_start(session, &options, &client->snapshot);
	if (r < 0)
		return problem_set(problem, r, "judderd cannot start the snapshot: %s",
				   strerror(-r));
	client->snapshot_is_file = !request->to_client;
	if (request->to_client)
		client_reply(client, NULL, client_fd);
	return 0;
}

int
command_run(struct client *client, const Control__Request *request, struct problem *problem)
{
	if (client->stream && request->command_case != CONTROL__REQUEST__COMMAND_STOP)
		return problem_set(problem, -EBUSY, "this connection is carrying a recording");

	switch (request->command_case) {
	case CONTROL__REQUEST__COMMAND_START:
		return run_start(client, request->start, problem);
	case CONTROL__REQUEST__COMMAND_STOP:
		return run_stop(client, request->stop, problem);
	case CONTROL__REQUEST__COMMAND_SNAPSHOT:
		return run_snapshot(client, request->snapshot, problem);
	case CONTROL__REQUEST__COMMAND_STATUS:
		if (reply_with_status(&client->connection, client->daemon) < 0)
			return problem_set(problem, -ENOMEM, "judderd is out of memory");
		return 0;
	default:
		return problem_set(
			problem, -EOPNOTSUPP,
			"judderd %s does not know this request; restart it if it was upgraded",
			PACKAGE_VERSION);
	}
}
