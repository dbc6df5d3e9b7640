#include "daemon/helper/relay.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <sys/socket.h>
#include <utlist.h>

#include "base/cleanup.h"
#include "base/units.h"
#include "daemon/helper/protocol.h"
#include "daemon/sources/beat.h"
#include "ipc/session_rules.h"

/* judderd needs one for each source. The rest is for those that it has left, and we not yet. */
#define MAX_RELAYS 8
#define MAX_BACKLOG (4 * MIB)
/* A source's status changes most in its first moments. */
#define FIRST_STATUS_DELAY_NS (125 * NS_PER_MS)

struct relay {
	struct relay *prev, *next;
	struct relays *relays;
	int fd;
	struct event *readable, *writable, *status_due;
	struct helper_request request;
	size_t request_bytes;
	struct evbuffer *backlog;
	bool has_overflowed;

	struct source_host host;
	const struct source_type *type; /* NULL until it runs */
	void *state;
	uint64_t status_delay_ns, busy_news_seen;
	bool was_absent;
};

static void
relay_free(struct relay *relay)
{
	struct event *events[] = { relay->readable, relay->writable, relay->status_due };

	if (relay->type)
		relay->type->stop(relay->state);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (events[i])
			event_free(events[i]);
	if (relay->backlog)
		evbuffer_free(relay->backlog);
	close(relay->fd);
	DL_DELETE(relay->relays->list, relay);
	relay->relays->count--;
	free(relay);
}

static void
hang_up(struct relay *relay, const char *reason)
{
	if (log_limit_allows(&relay->relays->log_limit))
		log_warning("closing a connection: %s", reason);
	relay_free(relay);
}

static void
queue(struct relay *relay, const struct helper_record *record)
{
	char bytes[HELPER_RECORD_MAX];

	relay->has_overflowed =
		relay->has_overflowed || evbuffer_get_length(relay->backlog) > MAX_BACKLOG ||
		evbuffer_add(relay->backlog, bytes, helper_record_encode(*record, bytes)) < 0;
}

static void
queue_busy_news(struct relay *relay)
{
	struct gpu_busy_note notes[GPU_MAX_DEVICES];
	size_t count = gpu_busy_news(&relay->busy_news_seen, notes);

	for (size_t i = 0; i < count; i++)
		queue(relay, &(struct helper_record){ HELPER_BUSY, .busy = notes[i] });
}

/* What a source delivers in one go leaves in one write, headed by the news of the GPUs' work. */
static void
send_soon(struct relay *relay, const struct helper_record *record)
{
	bool was_empty = evbuffer_get_length(relay->backlog) == 0;

	if (was_empty && relay->type && relay->type == helper_source_type(HELPER_SOURCE_FDINFO))
		queue_busy_news(relay);
	queue(relay, record);
	if (was_empty || relay->has_overflowed)
		event_active(relay->writable, EV_WRITE, 0);
}

static void
on_writable(evutil_socket_t fd, short what, void *data)
{
	struct relay *relay = data;

	if (relay->has_overflowed)
		hang_up(relay, "judderd does not read what is measured for it");
	else if (evbuffer_write(relay->backlog, fd) < 0 && errno != EAGAIN)
		relay_free(relay);
	else if (evbuffer_get_length(relay->backlog) > 0)
		event_add(relay->writable, NULL);
}

static void
send_status(struct relay *relay)
{
	struct source_status status = { 0 };
	uint64_t now_ns = monotonic_ns(), beat_ns = relay->host.beat_ns;

	relay->type->status(relay->state, &status);
	relay->was_absent = status.is_absent;
	send_soon(relay, &(struct helper_record){
				 HELPER_STATUS,
				 .status = { status.available, status.is_absent, status.detail } });
	relay->status_delay_ns = MIN(MAX(2 * relay->status_delay_ns, FIRST_STATUS_DELAY_NS),
				     helper_status_period_ns(status.is_absent, 0));
	if (beat_ns)
		beat_timer_add(relay->status_due,
			       helper_status_period_ns(status.is_absent, beat_ns), 0);
	else
		beat_timer_add(relay->status_due, 0,
			       source_next_tick(now_ns, relay->status_delay_ns) - now_ns);
}

static void
on_status_due(evutil_socket_t fd, short what, void *relay)
{
	send_status(relay);
}

static void
send_measured(struct source_host *host, const struct helper_record *record)
{
	struct relay *relay = CONTAINER_OF(host, struct relay, host);

	if (relay->was_absent)
		send_status(relay);
	send_soon(relay, record);
}

static void
on_sample(struct source_host *host, const struct source_sample *sample)
{
	send_measured(host, &(struct helper_record){ HELPER_SAMPLE, .sample = *sample });
}

static void
on_span(struct source_host *host, const struct source_span *span)
{
	send_measured(host, &(struct helper_record){ HELPER_SPAN, .span = *span });
}

/* 0 if it is in another namespace. */
static int32_t
peer_pid(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? peer.pid : 0;
}

/* Like the next two, it returns NULL or what is wrong. */
static const char *
run_source(struct relay *relay, uint32_t id, uint64_t period_ns)
{
	const struct source_type *type = helper_source_type(id);

	if (!type)
		return "it asks for a source that this build lacks";
	if (relay->type && relay->type != type)
		return "it asks for a second source";
	if (sample_period_problem(period_ns))
		return "its sample period is out of range";
	relay->host.period_ns = period_ns;
	if (relay->type) {
		type->wake(relay->state);
		return NULL;
	}
	/* The kernel's events come in batches already. */
	relay->host.is_far = id == HELPER_SOURCE_FDINFO;
	relay->host.daemon_pid = peer_pid(relay->fd);
	if (type->start(&relay->host, &relay->state) < 0)
		return "its source cannot start, for lack of memory, threads or descriptors";
	relay->type = type;
	send_status(relay);
	return NULL;
}

static const char *
set_beat(struct relay *relay, uint64_t beat_ns)
{
	if (!beat_is_valid(beat_ns))
		return "its idle period is out of range";
	relay->host.beat_ns = beat_ns;
	if (relay->type)
		send_status(relay);
	return NULL;
}

/* All that judderd can make the helper do. */
static const char *
obey(struct relay *relay, const struct helper_request *request)
{
	if (request->version != HELPER_PROTOCOL_VERSION)
		return "it speaks another version; restart both judderd and the helper";
	if (request->verb == HELPER_RUN)
		return run_source(relay, request->subject, request->ns);
	if (request->verb == HELPER_SET_BEAT)
		return set_beat(relay, request->ns);
	if (request->verb != HELPER_NOTE_BUSY)
		return "its request is unknown";
	if (request->ns > monotonic_ns() + NS_PER_S)
		return "it tells of work in the future";
	gpu_adopt_busy_note((struct gpu_busy_note){ request->subject, request->ns });
	return NULL;
}

static void
on_readable(evutil_socket_t fd, short what, void *data)
{
	struct relay *relay = data;
	/* Unlike recvmsg(), this lets no descriptor in. */
	ssize_t got = read(fd, (char *)&relay->request + relay->request_bytes,
			   sizeof(relay->request) - relay->request_bytes);
	const char *fault;

	if (got <= 0) {
		if (got == 0 || errno != EAGAIN)
			relay_free(relay);
		return;
	}
	relay->request_bytes = (relay->request_bytes + (size_t)got) % sizeof(relay->request);
	if (relay->request_bytes == 0 && (fault = obey(relay, &relay->request)))
		hang_up(relay, fault);
}

void
relays_add(struct relays *relays, int fd)
{
	struct relay *relay = malloc(sizeof(*relay));

	if (!relay) {
		close(fd);
		return;
	}
	*relay = (struct relay){
		.relays = relays,
		.fd = fd,
		.readable = event_new(relays->events, fd, EV_READ | EV_PERSIST, on_readable, relay),
		.writable = event_new(relays->events, fd, EV_WRITE, on_writable, relay),
		.status_due = evtimer_new(relays->events, on_status_due, relay),
		.backlog = evbuffer_new(),
		.host = { .events = relays->events, .sample = on_sample, .span = on_span },
	};
	DL_APPEND(relays->list, relay);
	if (++relays->count > MAX_RELAYS)
		hang_up(relay, "there are " STRING_OF(MAX_RELAYS) " already");
	else if (!relay->readable || !relay->writable || !relay->status_due || !relay->backlog ||
		 event_add(relay->readable, NULL) < 0)
		hang_up(relay, "out of memory");
	else
		send_soon(relay, &(struct helper_record){ HELPER_GREETING,
							  .version = HELPER_PROTOCOL_VERSION });
}

void
relays_clear(struct relays *relays)
{
	struct relay *relay, *next;

	DL_FOREACH_SAFE (relays->list, relay, next)
		relay_free(relay);
}
