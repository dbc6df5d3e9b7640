#include "daemon/uplink/metrics_server.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/uplink/connection_guard.h"
#include "daemon/uplink/listen_address.h"
#include "daemon/uplink/reading.h"
#include "daemon/uplink/status.h"
#include "ipc/telemetry_text.h"

#define HEADERS_MAX_BYTES 8192
#define LISTEN_BACKLOG 32
/* Anyone who reaches the port can ask, and judderd must not feel it. */
#define READING_GAP_NS (50 * NS_PER_MS)
#define SCRAPER_HEADER "X-Prometheus-Scrape-Timeout-Seconds"

struct metrics_server {
	struct uplink *uplink;
	struct evhttp *http;
	struct connection_guard *guard;
	struct event *timer;
	struct evhttp_request *waiting[CONNECTIONS_MAX]; /* for one reading */
	size_t n_waiting;
	uint64_t asked_ns;   /* on MONOTONIC */
	uint64_t scraped_ns; /* when the latest reading that a Prometheus got was taken */
};

static const char *
header_of(struct evhttp_request *request, const char *name)
{
	return evhttp_find_header(evhttp_request_get_input_headers(request), name);
}

/* The highest weight that an Accept header gives to `type` by name. */
static double
weight_of(const char *accept, const char *type)
{
	const char *item;
	double best = 0;
	size_t length;

	while ((item = text_list_next(&accept, &length))) {
		double weight = 1;

		if (strcspn(item, ",; \t") != strlen(type) ||
		    strncasecmp(item, type, strlen(type)) != 0)
			continue;
		for (const char *at = item; (at = memchr(at, ';', length - (size_t)(at - item)));) {
			at = MIN(at + 1 + strspn(at + 1, " \t"), item + length);
			if (strncasecmp(at, "q=", 2) == 0)
				weight = strtod(at + 2, NULL);
		}
		best = MAX(best, weight);
	}
	return best;
}

static enum telemetry_format
format_for(struct evhttp_request *request)
{
	const char *accept = header_of(request, "Accept") ?: "";
	double weight = weight_of(accept, "application/openmetrics-text");

	return weight > 0 && weight >= weight_of(accept, "text/plain") ? TELEMETRY_OPENMETRICS
								       : TELEMETRY_PROMETHEUS_TEXT;
}

static void
send_reply(struct evhttp_request *request, int status, const char *type, const char *text)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

	evhttp_add_header(headers, "Content-Type", type);
	evhttp_add_header(headers, "Connection", "close");
	if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD &&
	    evbuffer_add(evhttp_request_get_output_buffer(request), text, strlen(text)) < 0)
		status = HTTP_INTERNAL;
	evhttp_send_reply(request, status, NULL, NULL);
}

static void
send_reading(struct evhttp_request *request, const Control__Telemetry *telemetry)
{
	enum telemetry_format format = format_for(request);
	autofree char *text = NULL;
	size_t size;
	FILE *out = telemetry ? open_memstream(&text, &size) : NULL;
	int r = out ? telemetry_write_text(out, telemetry, format) : -ENOMEM;

	if ((out && fclose(out) != 0) || r < 0 || !text)
		send_reply(request, HTTP_INTERNAL, "text/plain",
			   "The metrics cannot be written.\n");
	else
		send_reply(request, HTTP_OK, telemetry_content_type(format), text);
}

/* A Prometheus gets a new series as 0 once, so that increase() counts all of it. People do not. */
static void
answer_waiting(struct metrics_server *server, Control__Telemetry *telemetry, bool is_up)
{
	size_t n_scrapers = 0;

	for (size_t i = 0; i < server->n_waiting; i++) {
		if (header_of(server->waiting[i], SCRAPER_HEADER))
			server->waiting[n_scrapers++] = server->waiting[i];
		else
			send_reading(server->waiting[i], telemetry);
	}
	if (n_scrapers > 0 && telemetry && is_up) {
		telemetry_zero_new_series(telemetry, server->scraped_ns);
		server->scraped_ns = telemetry->taken_ns;
	}
	for (size_t i = 0; i < n_scrapers; i++)
		send_reading(server->waiting[i], telemetry);
	server->n_waiting = 0;
}

static void
on_answer(void *data, const Control__Reply *reply, const char *problem)
{
	struct metrics_server *server = data;
	CLEANUP(telemetry_message_freep)
	Control__Telemetry *telemetry = reading_new(server->uplink, reply, problem);

	/* Uploads are filed under this name, which a scraper has no other way to learn. */
	if (telemetry && telemetry_add_label(telemetry, "instance", server->uplink->instance) < 0)
		telemetry_message_free(STEAL(telemetry));
	answer_waiting(server, telemetry, reply && reply->telemetry);
}

static void
on_timer(evutil_socket_t fd, short what, void *data)
{
	struct metrics_server *server = data;

	server->asked_ns = monotonic_ns();
	if (reading_ask(server->uplink, on_answer, server) < 0)
		answer_waiting(server, NULL, false);
}

static void
on_request(struct evhttp_request *request, void *data)
{
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
	struct metrics_server *server = data;
	uint64_t since_ns = monotonic_ns() - server->asked_ns;
	struct timeval gap = timeval_from_ns(READING_GAP_NS - MIN(since_ns, READING_GAP_NS));

	connection_guard_note_request(server->guard, request, DAEMON_TIMEOUT_S * NS_PER_S);
	if (!path || strcmp(path, "/metrics") != 0) {
		send_reply(request, HTTP_NOTFOUND, "text/plain", "The metrics are at /metrics.\n");
	} else if (server->n_waiting == CONNECTIONS_MAX) {
		server->uplink->n_scrapes_refused++;
		send_reply(request, HTTP_SERVUNAVAIL, "text/plain", "Too many requests wait.\n");
	} else {
		server->waiting[server->n_waiting++] = request;
		if (server->n_waiting == 1)
			evtimer_add(server->timer, &gap);
	}
}

static void
resume_accepting(evutil_socket_t fd, short what, void *listener)
{
	evconnlistener_enable(listener);
}

/* Out of descriptors, the listener would spin. */
static void
on_accept_error(struct evconnlistener *listener, void *data)
{
	evconnlistener_disable(listener);
	event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume_accepting,
			listener, &(struct timeval){ .tv_sec = 1 });
}

static int
start_listening(struct metrics_server *server)
{
	const int yes = 1;
	struct uplink *uplink = server->uplink;
	struct evconnlistener *listener;
	struct listen_address address;
	autoclose int fd = -1;

	if (listen_address_parse(uplink->config->metrics.listen, &address) < 0)
		return -EINVAL;
	fd = socket(address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) < 0 ||
	    bind(fd, (struct sockaddr *)&address.storage, address.length) < 0 ||
	    listen(fd, LISTEN_BACKLOG) < 0)
		return -errno;
	listener = evconnlistener_new(uplink->events, NULL, NULL,
				      LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);
	if (!listener)
		return -ENOMEM;
	listen_address_format(steal_fd(&fd), uplink->listen, sizeof(uplink->listen));
	evconnlistener_set_error_cb(listener, on_accept_error);
	if (evhttp_bind_listener(server->http, listener))
		return 0;
	evconnlistener_free(listener);
	return -ENOMEM;
}

int
metrics_server_start(struct uplink *uplink)
{
	const struct metrics_config *config = &uplink->config->metrics;
	struct metrics_server *server;
	int r;

	if (config->listen[0] == '\0')
		return 0;
	server = uplink->metrics_server = malloc(sizeof(*server));
	if (!server)
		return -ENOMEM;
	*server = (struct metrics_server){ .uplink = uplink,
					   .http = evhttp_new(uplink->events),
					   .timer = evtimer_new(uplink->events, on_timer, server),
					   .scraped_ns = boottime_ns() };
	if (!server->http || !server->timer ||
	    !(server->guard = connection_guard_new(server->http, config->timeout_ns,
						   &uplink->n_scrapes_refused)))
		return -ENOMEM;
	evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
	evhttp_set_max_headers_size(server->http, HEADERS_MAX_BYTES);
	evhttp_set_max_body_size(server->http, 0);
	evhttp_set_gencb(server->http, on_request, server);
	r = start_listening(server);
	if (r < 0) {
		log_error("cannot listen on %s: %s; change listen in [metrics]", config->listen,
			  strerror(-r));
		return r;
	}
	log_info("serving http://%s/metrics", uplink->listen);
	status_changed(uplink);
	return 0;
}

void
metrics_server_stop(struct uplink *uplink)
{
	struct metrics_server *server = uplink->metrics_server;

	if (!server)
		return;
	daemon_forget(uplink, server);
	/* A request whose client has left is freed only by its reply. */
	answer_waiting(server, NULL, false);
	if (server->http)
		evhttp_free(server->http);
	connection_guard_free(server->guard);
	if (server->timer)
		event_free(server->timer);
	free(STEAL(uplink->metrics_server));
}
