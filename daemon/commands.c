/* What each request of ipc/control.proto does. */
#include <string.h>

#include "daemon/client.h"
#include "daemon/operations.h"
#include "daemon/replies.h"
#include "daemon/store/messages.h"
#include "daemon/telemetry/telemetry.h"
#include "daemon/top/watcher.h"
#include "daemon/triggers/messages.h"
#include "daemon/uplink_news.h"

static int
send_reply(void *data, const Control__Reply *reply)
{
	struct client *client = data;

	connection_send(&client->connection, &reply->base);
	return 0;
}

static void
report_export(struct client *client, int error, const struct export_result *result)
{
	struct problem problem;

	if (client->has_left)
		return;
	if (error == 0)
		error = reply_with_summary(client->daemon, result, send_reply, client);
	if (error == 0)
		return;
	operation_explain_export(client->snapshot, error, &problem);
	client_reply(client, problem.text, -1);
}

static void
reply_to_start(void *data)
{
	struct client *client = data;

	if (!client->settle)
		return;
	switch_wait_free(STEAL(client->settle));
	client_reply(client, NULL, client->stream_pipe_fd);
	closep(&client->stream_pipe_fd);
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
	const struct session_request request = {
		.name = start->name,
		.categories = start->categories,
		.sources = start->sources,
		.buffer_bytes =
			start->has_buffer_bytes ? start->buffer_bytes : SESSION_BUFFER_DEFAULT,
		.sample_period_ns = start->has_sample_period_ns ? start->sample_period_ns
								: SAMPLE_PERIOD_DEFAULT_NS,
		.is_stream = start->stream,
		.pid = client->pid,
	};
	struct session *session = NULL;
	int r = operation_start(client->daemon, &request, &session, problem);

	if (r < 0)
		return r;
	if (start->stream && (r = start_stream(client, session)) < 0)
		return problem_set(problem, r, "judderd cannot start the recording: %s",
				   strerror(-r));

	client->settle = switch_wait_new(client->daemon, reply_to_start, client);
	if (!client->settle)
		return problem_set(problem, -ENOMEM, "judderd is out of memory");
	return 0;
}

static int
run_stop(struct client *client, const Control__Stop *stop, struct problem *problem)
{
	int r;

	if (!stop->name) {
		/* A stream that has just ended by itself has sent the reply to this already. */
		if (client->stream)
			stream_finish(client->stream);
		return 0;
	}
	r = operation_stop(client->daemon, stop->name, problem);
	if (r == 0)
		client_reply(client, NULL, -1);
	return r;
}

static void
on_snapshot_done(void *data, int error)
{
	struct client *client = data;

	report_export(client, error, exporter_result(client->snapshot));
	operation_snapshot_free(client->daemon, STEAL(client->snapshot));
	client_became_idle(client);
}

static int
run_snapshot(struct client *client, const Control__Snapshot *request, struct problem *problem)
{
	const struct snapshot_order wanted = {
		.session = request->name,
		.note = request->note,
		.last_ns = request->has_last_ns ? request->last_ns : UINT64_MAX,
		.is_piped = request->to_client,
		.on_done = on_snapshot_done,
		.data = client,
	};
	autoclose int client_fd = -1;
	int r = operation_snapshot(client->daemon, &wanted, &client->snapshot, &client_fd, problem);

	if (r < 0)
		return r;
	if (request->to_client)
		client_reply(client, NULL, client_fd);
	return 0;
}

static void
on_listed(void *data, int error, struct catalog *catalog)
{
	struct client *client = data;
	struct problem problem;

	client->listing = NULL;
	if (error == 0)
		error = reply_with_incidents(client->daemon, catalog, client->listing_since_ns,
					     send_reply, client);
	if (error == 0)
		return;
	problem_set(&problem, error, "judderd cannot list %s/" SNAPSHOTS_DIRECTORY ": %s",
		    client->daemon->state_dir, strerror(-error));
	client_reply(client, problem.text, -1);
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
		if (reply_with_status(client->daemon, send_reply, client) < 0)
			return problem_set(problem, -ENOMEM, "judderd is out of memory");
		return 0;
	case CONTROL__REQUEST__COMMAND_TOP:
		return reply_with_top(client->daemon, &client->top, send_reply, client, problem);
	case CONTROL__REQUEST__COMMAND_TRIGGER:
		return triggers_run_request(client, request->trigger, problem);
	case CONTROL__REQUEST__COMMAND_INCIDENTS:
		client->listing_since_ns = request->incidents->has_since_ns
						   ? request->incidents->since_ns
						   : UINT64_MAX;
		return store_list(client->daemon, on_listed, client, &client->listing, problem);
	case CONTROL__REQUEST__COMMAND_UPLINK:
		if (uplink_news_take(client->daemon, request->uplink, client->pid) < 0)
			return problem_set(problem, -ENOMEM, "judderd is out of memory");
		client_reply(client, NULL, -1);
		return 0;
	case CONTROL__REQUEST__COMMAND_TELEMETRY:
		return reply_with_telemetry(client->daemon, send_reply, client, problem);
	default:
		return problem_set(
			problem, -EOPNOTSUPP,
			"judderd %s does not know this request; restart it if it was upgraded",
			PACKAGE_VERSION);
	}
}
