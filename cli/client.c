/*
 * Saving a large ring can take minutes, so no fixed timeout suits a reply. While one is awaited, a
 * second connection asks the daemon for its status: only a daemon that ignores that is given up on.
 */
#include "cli/client.h"

#include <poll.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "ipc/sockets.h"

#define PROBE_TIMEOUT_MS 4000

int
daemon_ask_status(struct channel *channel, const char *directory, Control__Reply **out)
{
	Control__GetStatus get_status = CONTROL__GET_STATUS__INIT;
	Control__Request request = CONTROL__REQUEST__INIT;
	int r = control_connect(channel, directory);

	request.command_case = CONTROL__REQUEST__COMMAND_STATUS;
	request.status = &get_status;
	if (r == 0)
		r = control_send(channel, &request);
	if (r == 0)
		r = control_receive(channel, PROBE_TIMEOUT_MS, out);
	/* Its queue of connections is full. */
	return r == -EAGAIN ? -ETIMEDOUT : r;
}

int
daemon_probe(const char *directory)
{
	CLEANUP(channel_deinit) struct channel channel = { .fd = -1 };
	CLEANUP(control_reply_freep) Control__Reply *reply = NULL;
	int r = daemon_ask_status(&channel, directory, &reply);

	return r == 0 && reply->error ? -EACCES : r;
}

struct client_problem
client_describe(const struct client *client, int error)
{
	const char *directory = client->directory;
	struct client_problem problem;

	switch (-error) {
	case ENOENT:
	case ENOTDIR:
	case ECONNREFUSED:
		snprintf(problem.text, sizeof(problem.text),
			 "judderd is not running in %s: start it, or set " RUNTIME_DIR_VARIABLE
			 " to where it runs ('judder record' needs no daemon)",
			 directory);
		break;
	case EACCES:
	case EPERM:
		snprintf(problem.text, sizeof(problem.text),
			 "not permitted to control judderd in %s: join the group " CONTROL_GROUP
			 " and log in again, or run this as root",
			 directory);
		break;
	case ENAMETOOLONG:
		snprintf(problem.text, sizeof(problem.text),
			 "%s is too long for a socket's path: shorten " RUNTIME_DIR_VARIABLE,
			 directory);
		break;
	case EAGAIN:
	case ETIMEDOUT:
		snprintf(problem.text, sizeof(problem.text),
			 "judderd in %s is not responding: if it is stopped, send it SIGCONT; "
			 "otherwise restart it",
			 directory);
		break;
	case ECONNRESET:
		snprintf(problem.text, sizeof(problem.text),
			 "judderd in %s went away before it had finished: it was killed or it "
			 "crashed; see its log",
			 directory);
		break;
	case EBADMSG:
	case EMSGSIZE:
		snprintf(problem.text, sizeof(problem.text),
			 "the answer of judderd in %s makes no sense: use a judder and a judderd "
			 "of the same version",
			 directory);
		break;
	default:
		snprintf(problem.text, sizeof(problem.text), "cannot talk to judderd in %s: %s",
			 directory, strerror(-error));
	}
	return problem;
}

static int
explain(const struct client *client, int error)
{
	log_error("%s", client_describe(client, error).text);
	return error;
}

int
client_bad_reply(const struct client *client)
{
	return explain(client, -EBADMSG);
}

int
client_connect(struct client *client, const char *directory)
{
	int r = control_connect(&client->channel, directory);

	client->directory = directory;
	return r < 0 ? explain(client, r) : 0;
}

void
client_close(struct client *client)
{
	channel_deinit(&client->channel);
}

int
client_check_daemon(const struct client *client, int fd)
{
	uint64_t deadline_ns = monotonic_ns() + PROBE_TIMEOUT_MS * NS_PER_MS;
	struct pollfd readable = { .fd = fd, .events = POLLIN };
	int r = daemon_probe(client->directory);

	/* A refusal is a sign of life too. One that is shutting down takes no connections. */
	if (r == 0 || r == -EACCES || poll(&readable, 1, ms_until(deadline_ns)) != 0)
		return 0;
	return explain(client, -ETIMEDOUT);
}

int
client_send(struct client *client, Control__Request *request)
{
	int r = control_send(&client->channel, request);

	return r < 0 ? explain(client, r) : 0;
}

int
client_receive(struct client *client, Control__Reply **out)
{
	CLEANUP(control_reply_freep) Control__Reply *reply = NULL;
	int r;

	while ((r = control_receive(&client->channel, CLIENT_QUIET_MS, &reply)) == -ETIMEDOUT)
		if (client_check_daemon(client, client->channel.fd) < 0)
			return r;
	if (r < 0)
		return explain(client, r);
	if (reply->error) {
		log_error("%s", reply->error);
		return -EREMOTEIO;
	}
	if (out)
		*out = STEAL(reply);
	return 0;
}

int
client_call(struct client *client, Control__Request *request, Control__Reply **out)
{
	int r = client_send(client, request);

	return r < 0 ? r : client_receive(client, out);
}

int
client_call_for_pipe(struct client *client, Control__Request *request)
{
	int r = client_call(client, request, NULL);

	if (r < 0)
		return r;
	r = channel_take_fd(&client->channel);
	return r < 0 ? client_bad_reply(client) : r;
}

int
client_receive_summary(struct client *client, Control__Reply **out)
{
	CLEANUP(control_reply_freep) Control__Reply *reply = NULL;
	int r = client_receive(client, &reply);

	if (r < 0)
		return r;
	if (!reply->summary)
		return client_bad_reply(client);
	*out = STEAL(reply);
	return 0;
}
