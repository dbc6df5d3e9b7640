/*
 * Requests to one endpoint, one at a time, on the event loop. TLS is always verified, and no
 * redirect is followed. The program ignores SIGPIPE.
 */
#pragma once

#include <event2/event.h>

#include "base/cleanup.h"
#include "daemon/uplink/endpoint.h"

#define HTTP_ERROR_BYTES 512

enum http_method {
	HTTP_POST,
	HTTP_PUT,
};

struct http_request {
	enum http_method method;
	const char *path;           /* NULL, or percent-encoded and added below the URL's own */
	const char *const *headers; /* NULL, or "Name: value" up to a NULL */

	/* The body: `size` bytes of `body` or, if that is NULL, of `fd`. It must last until done.
	 */
	const void *body;
	int fd;
	uint64_t size;
};

struct http_result {
	bool is_success; /* a 2xx */
	unsigned status; /* 0 without a reply: the network, TLS, a stall, an unreadable secret */
	bool has_connected;
	uint64_t retry_after_ns;      /* 0 unless the server asked */
	int64_t date_s;               /* the server's Unix time, if above 0 */
	uint64_t sent_bytes;          /* of the body, also if it failed */
	char error[HTTP_ERROR_BYTES]; /* the URL and the cause; printable, and has no secret */
	char reply[256];              /* its start, to judge by; never shown, as it may have one */
};

/* May send the next request, or free the client. */
typedef void http_done(const struct http_result *result, void *data);

struct http_client;

/* The endpoint has no endpoint_problem(), and outlives the client. Nothing is sent yet. */
int http_client_new(struct event_base *events, const struct endpoint *endpoint,
		    struct http_client **out);

/* Abandons a request, without its callback. Takes NULL. */
void http_client_free(struct http_client *client);
DEFINE_CLEANUP(struct http_client *, http_client_free)

/* Not while it is busy. `done` comes once, later, from the event loop, whatever goes wrong. */
void http_client_send(struct http_client *client, const struct http_request *request,
		      http_done *done, void *data);
bool http_client_is_busy(const struct http_client *client);

/* Closes a kept connection. Not while it is busy. */
void http_client_hang_up(struct http_client *client);

/* Of the body of the request under way. */
uint64_t http_client_sent_bytes(const struct http_client *client);
