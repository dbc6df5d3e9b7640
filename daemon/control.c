#include "daemon/control.h"

#include <event2/event.h>
#include <utlist.h>

#include "base/clock.h"
#include "daemon/client.h"
#include "daemon/listener.h"
#include "daemon/operations.h"
#include "daemon/rights.h"
#include "daemon/store/keeper.h"
#include "daemon/top/watcher.h"
#include "daemon/uplink_news.h"
#include "ipc/sockets.h"

#define REQUEST_MAX_BYTES 8192
/* On each socket, so that the uplink cannot shut out a person. */
#define CLIENTS_MAX 128
/* How long a reader that has stalled can hold up the daemon's exit. */
#define WIND_DOWN_S 5
/* And how long it can keep a place from another snapshot. */
#define STALL_MAX_NS (3 * NS_PER_S)

struct control {
	struct listener *listener, *uplink_listener;
	struct client *clients;
	size_t n_clients[2]; /* by is_uplink */
	bool is_winding_down;
};

void
client_reply(struct client *client, const char *error, int fd)
{
	Control__Reply reply = CONTROL__REPLY__INIT;

	reply.version = PROTOCOL_VERSION;
	reply.error = (char *)error;
	/* If the pipe cannot be sent, its writer will find it closed, and report that. */
	if (fd >= 0)
		channel_send(&client->connection.channel, &reply.base, fd);
	else
		connection_send(&client->connection, &reply.base);
}

bool
control_is_winding_down(const struct daemon *daemon)
{
	return daemon->control->is_winding_down;
}

static bool
owes_a_trace(const struct daemon *daemon)
{
	const struct client *client;

	DL_FOREACH (daemon->control->clients, client)
		if (client->stream)
			return true;
	return daemon->n_asked_snapshots > daemon->n_abandoned_snapshots;
}

void
control_exit_if_wound_down(struct daemon *daemon)
{
	if (daemon->control->is_winding_down && !owes_a_trace(daemon))
		event_base_loopbreak(daemon->events);
}

bool
control_end_stalled_snapshot(struct daemon *daemon)
{
	uint64_t longest_ns = STALL_MAX_NS;
	struct exporter *stalled = NULL;
	const struct client *client;

	DL_FOREACH (daemon->control->clients, client) {
		uint64_t stalled_ns = client->snapshot ? exporter_stalled_ns(client->snapshot) : 0;

		if (stalled_ns > longest_ns) {
			longest_ns = stalled_ns;
			stalled = client->snapshot;
		}
	}
	if (stalled)
		exporter_give_up_on_reader(stalled);
	return stalled != NULL;
}

static void
client_free(struct client *client)
{
	struct daemon *daemon = client->daemon;

	DL_DELETE(daemon->control->clients, client);
	daemon->control->n_clients[client->is_uplink]--;
	operation_snapshot_free(daemon, client->snapshot);
	stream_free(client->stream);
	top_watcher_free(client->top);
	listing_cancel(client->listing);
	switch_wait_free(client->settle);
	closep(&client->stream_pipe_fd);
	connection_deinit(&client->connection);
	free(client);
	control_exit_if_wound_down(daemon);
}

void
client_became_idle(struct client *client)
{
	if (client->has_left)
		client_free(client);
	else
		control_exit_if_wound_down(client->daemon);
}

/* A snapshot may be waiting for the disk, and the loop must not wait with it. */
static void
let_go(struct client *client)
{
	if (!client->snapshot) {
		client_free(client);
		return;
	}
	exporter_cancel(client->snapshot);
	connection_deinit(&client->connection);
	client->has_left = true;
}

static void
refuse(struct client *client, const char *reason)
{
	if (log_limit_allows(&client->daemon->client_log_limit))
		log_warning("disconnected control client (pid %d): %s", client->pid, reason);
	client_reply(client, reason, -1);
	let_go(client);
}

/* NULL if the client may make this request. */
static const char *
refusal_of(const struct client *client, const Control__Request *request)
{
	if (!client->is_uplink)
		return NULL;
	switch (request->command_case) {
	case CONTROL__REQUEST__COMMAND_TELEMETRY:
	case CONTROL__REQUEST__COMMAND_UPLINK:
		return NULL;
	case CONTROL__REQUEST__COMMAND_INCIDENTS:
		return client->may_list ? NULL
					: "snapshots are only for the group " CONTROL_GROUP "; add "
					  "SupplementaryGroups=" CONTROL_GROUP
					  " to judder-uplink.service";
	default:
		return "judderd takes no such request on " UPLINK_SOCKET;
	}
}

static int
handle_request(struct client *client, const Control__Request *request, struct problem *problem)
{
	const char *refusal = refusal_of(client, request);

	if (request->version != PROTOCOL_VERSION)
		return problem_set(problem, -EPROTO,
				   "judderd %s speaks protocol version %d, and not %u; use the "
				   "judder that came with it",
				   PACKAGE_VERSION, PROTOCOL_VERSION, request->version);
	if (client->snapshot || client->settle || client->listing ||
	    channel_has_backlog(&client->connection.channel))
		return problem_set(problem, -EPROTO,
				   "a request came before the last reply was read");
	if (client->daemon->control->is_winding_down && !client->stream)
		client_reply(client, "judderd is shutting down", -1);
	else if (refusal)
		client_reply(client, refusal, -1);
	else if (command_run(client, request, problem) < 0)
		client_reply(client, problem->text, -1);
	return 0;
}

static void
on_readable(evutil_socket_t fd, short what, void *data)
{
	struct client *client = data;
	ProtobufCMessage *message;
	struct problem problem;
	int r = connection_receive(&client->connection, &control__request__descriptor, &message);

	if (r == -EAGAIN)
		return;
	if (r == -ECONNRESET) {
		let_go(client);
		return;
	}
	if (r < 0) {
		refuse(client, "the request is malformed");
		return;
	}
	r = handle_request(client, (Control__Request *)message, &problem);
	protobuf_c_message_free_unpacked(message, NULL);
	if (r < 0)
		refuse(client, problem.text);
	else
		connection_read_later(&client->connection);
}

static void
admit(struct daemon *daemon, int fd, const struct ucred *peer, bool is_uplink)
{
	struct client *client = malloc(sizeof(*client));

	if (!client) {
		close(fd);
		return;
	}
	*client = (struct client){ .daemon = daemon,
				   .pid = peer->pid,
				   .is_uplink = is_uplink,
				   .may_list = may_read_snapshots(fd, peer),
				   .stream_pipe_fd = -1 };
	DL_APPEND(daemon->control->clients, client);
	daemon->control->n_clients[is_uplink]++;
	if (connection_init(&client->connection, daemon, fd, REQUEST_MAX_BYTES, on_readable,
			    client) < 0)
		client_free(client);
	else if (!may_control(fd, peer) && !(is_uplink && is_uplink_user(peer->uid)))
		refuse(client, is_uplink ? UPLINK_REFUSAL : CONTROL_REFUSAL);
	else if (daemon->control->n_clients[is_uplink] > CLIENTS_MAX)
		refuse(client, "judderd is at its limit of " STRING_OF(
				       CLIENTS_MAX) " control clients; try again later");
}

static void
on_control_connection(struct daemon *daemon, int fd, const struct ucred *peer)
{
	admit(daemon, fd, peer, false);
}

static void
on_uplink_connection(struct daemon *daemon, int fd, const struct ucred *peer)
{
	admit(daemon, fd, peer, true);
}

int
control_start(struct daemon *daemon, struct problem *problem)
{
	gid_t group;
	mode_t mode = control_group(&group) ? 0660 : 0600;
	int r;

	daemon->control = calloc(1, sizeof(*daemon->control));
	if (!daemon->control)
		return problem_set(problem, -ENOMEM, "out of memory");
	r = listener_new(daemon, CONTROL_SOCKET, mode, group, on_control_connection,
			 &daemon->control->listener, problem);
	if (r < 0 || !daemon->state_dir)
		return r;
	is_uplink_user(0); /* now, since the look-up may block */
	/* judderd cannot give a file to the uplink's user, so only the peer's credentials decide.
	 */
	return listener_new(daemon, UPLINK_SOCKET, 0666, (gid_t)-1, on_uplink_connection,
			    &daemon->control->uplink_listener, problem);
}

static void
on_wind_down_over(evutil_socket_t fd, short what, void *data)
{
	struct daemon *daemon = data;

	if (owes_a_trace(daemon))
		log_warning("a trace is cut short: it was not written within %d s of the stop",
			    WIND_DOWN_S);
	event_base_loopbreak(daemon->events);
}

void
control_wind_down(struct daemon *daemon)
{
	struct client *client;

	if (daemon->control->is_winding_down)
		return;
	daemon->control->is_winding_down = true;
	listener_free(STEAL(daemon->control->listener));
	listener_free(STEAL(daemon->control->uplink_listener));
	DL_FOREACH (daemon->control->clients, client)
		if (client->stream)
			stream_finish(client->stream);
	event_base_once(daemon->events, -1, EV_TIMEOUT, on_wind_down_over, daemon,
			&(struct timeval){ .tv_sec = WIND_DOWN_S });
	control_exit_if_wound_down(daemon);
}

void
control_stop(struct daemon *daemon)
{
	struct client *client, *next;

	if (!daemon->control)
		return;
	listener_free(daemon->control->listener);
	listener_free(daemon->control->uplink_listener);
	DL_FOREACH_SAFE (daemon->control->clients, client, next)
		client_free(client);
	uplink_news_forget(daemon);
	free(STEAL(daemon->control));
}
