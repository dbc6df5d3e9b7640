/* A conversation with the daemon, in which every wait has an end and every failure is explained. */
#pragma once

#include "ipc/control_client.h"

/* A wait this long is a reason to check on the daemon. */
#define CLIENT_QUIET_MS 1000

struct client {
	struct channel channel;
	const char *directory;
};

#define CLIENT_INIT              \
	{                        \
		.channel.fd = -1 \
	}
#define autoclient CLEANUP(client_close)

/* All of these log their errors, an error in a reply included. `directory` is not copied. */
int client_connect(struct client *client, const char *directory);
int client_send(struct client *client, Control__Request *request);
int client_receive(struct client *client, Control__Reply **out);

/* Sends and receives. `out` may be NULL. */
int client_call(struct client *client, Control__Request *request, Control__Reply **out);

/* The same, for a request that is answered with a pipe. Returns that. */
int client_call_for_pipe(struct client *client, Control__Request *request);

/* Receives a reply that must have a summary. */
int client_receive_summary(struct client *client, Control__Reply **out);

/* For when `fd` has been quiet: 0 if the daemon is just busy with it, or else -ETIMEDOUT. */
int client_check_daemon(const struct client *client, int fd);

/* Logs that the daemon's answer made no sense. Returns -EBADMSG. */
int client_bad_reply(const struct client *client);

struct client_problem {
	char text[2048];
};

/* The words in which the calls above log a negative errno. */
struct client_problem client_describe(const struct client *client, int error);

void client_close(struct client *client);

/* 0 if the daemon there serves us; -EACCES if it refuses; -ETIMEDOUT; or as connect(). Silent. */
int daemon_probe(const char *directory);

/* Connects `channel` and gets the reply, which may be a refusal. Otherwise as the above. */
int daemon_ask_status(struct channel *channel, const char *directory, Control__Reply **out);
