#include "daemon/helper/link.h"

#include <event2/event.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "ipc/sockets.h"

/* The connection may be what starts the helper, on a small machine that is still booting. */
#define START_NS (7 * NS_PER_S)
/* For an answer that is due. */
#define PATIENCE_NS (3 * NS_PER_S)
/* These take all that a socket holds, and bound the event loop's pause. */
#define READ_SIZE (4 * HELPER_RECORD_MAX)
#define READS_PER_COLLECT 4

struct helper_link {
	struct helper_listener *listener;
	int fd;
	struct event *readable; /* its timeout starts anew whenever it fires */
	int error;
	uint64_t beat_ns;
	bool is_absent, has_status;
	bool is_greeted, is_delivering;
	size_t held;
	char bytes[READ_SIZE];
};

DEFINE_CLEANUP(struct helper_link *, helper_link_free)

/* The system's helper serves the system's daemon, and measures the real machine. */
const char *
helper_socket_path(void)
{
	const char *path = secure_getenv(HELPER_SOCKET_VARIABLE);

	if (path)
		return path[0] ? path : NULL;
	if (strcmp(runtime_dir(), RUNTIME_DIR_DEFAULT) != 0 || gpu_files_from_environment().root[0])
		return NULL;
	return HELPER_SOCKET_DEFAULT;
}

static int
expect_within(struct helper_link *link, uint64_t ns)
{
	struct timeval limit = timeval_from_ns(ns + PATIENCE_NS);

	return event_add(link->readable, &limit) < 0 ? -ENOMEM : 0;
}

static int
take_record(struct helper_link *link, const struct helper_record *record)
{
	if ((record->kind == HELPER_GREETING) == link->is_greeted)
		return -EBADMSG;
	if (record->kind == HELPER_GREETING) {
		link->is_greeted = true;
		return record->version == HELPER_PROTOCOL_VERSION ? 0 : -EPROTO;
	}
	if (record->kind == HELPER_STATUS) {
		link->has_status = true;
		link->is_absent = record->status.is_absent;
		expect_within(link, helper_status_period_ns(link->is_absent, link->beat_ns));
	}
	link->listener->record(link->listener, record);
	return 0;
}

static int
take_records(struct helper_link *link)
{
	struct helper_record record;
	size_t used = 0;

	for (;;) {
		ssize_t size = helper_record_decode(link->bytes + used, link->held - used, &record);
		int r = size > 0 ? take_record(link, &record) : (int)size;

		if (r < 0)
			return r;
		if (size == 0)
			break;
		used += (size_t)size;
	}
	link->held -= used;
	memmove(link->bytes, link->bytes + used, link->held);
	return 0;
}

/* False if there was nothing. */
static bool
receive(struct helper_link *link)
{
	ssize_t got;

	/* The listener may collect while it takes a record. */
	if (link->error || link->is_delivering)
		return false;
	got = read(link->fd, link->bytes + link->held, sizeof(link->bytes) - link->held);
	if (got <= 0) {
		link->error = got < 0 && errno == EAGAIN ? 0 : -ECONNRESET;
		return false;
	}
	link->held += (size_t)got;
	link->listener->heard(link->listener);
	link->is_delivering = true;
	link->error = take_records(link) ?: link->error;
	link->is_delivering = false;
	return true;
}

static void
on_readable(evutil_socket_t fd, short what, void *data)
{
	struct helper_link *link = data;
	bool has_spoken = receive(link);

	if (link->error) {
		link->listener->trouble(link->listener, link->error);
	} else if (!has_spoken && what == EV_TIMEOUT) {
		event_remove_timer(link->readable);
		link->listener->trouble(link->listener, -ETIMEDOUT);
	}
}

void
helper_link_collect(struct helper_link *link)
{
	for (int i = 0; i < READS_PER_COLLECT && receive(link); i++)
		continue;
	if (link->error)
		event_active(link->readable, EV_READ, 0);
}

void
helper_link_ask(struct helper_link *link, enum helper_verb verb, uint32_t subject, uint64_t ns)
{
	struct helper_request request = { HELPER_PROTOCOL_VERSION, verb, subject, ns };

	/* So few bytes go whole or not at all. A helper that has left may have said why. */
	if (send(link->fd, &request, sizeof(request), MSG_NOSIGNAL) >= 0 || errno == EPIPE)
		return;
	link->error = link->error ?: -ECONNRESET;
	event_active(link->readable, EV_READ, 0);
}

void
helper_link_run(struct helper_link *link, enum helper_source_id id, const struct source_host *host)
{
	if (link->beat_ns != host->beat_ns) {
		link->beat_ns = host->beat_ns;
		helper_link_ask(link, HELPER_SET_BEAT, 0, link->beat_ns);
		if (link->has_status)
			expect_within(link,
				      helper_status_period_ns(link->is_absent, link->beat_ns));
	}
	helper_link_ask(link, HELPER_RUN, id, host->period_ns);
}

int
helper_link_new(struct event_base *events, struct helper_listener *listener,
		struct helper_link **out)
{
	CLEANUP(helper_link_freep) struct helper_link *link = NULL;
	struct sockaddr_un address;
	autoclose int fd =
		socket_address_of(helper_socket_path(), &address) ?: socket_connect(&address);

	if (fd < 0)
		return fd;
	link = calloc(1, sizeof(*link));
	if (!link)
		return -ENOMEM;
	link->listener = listener;
	link->fd = steal_fd(&fd);
	link->readable = event_new(events, link->fd, EV_READ | EV_PERSIST, on_readable, link);
	if (!link->readable || expect_within(link, START_NS) < 0)
		return -ENOMEM;
	*out = STEAL(link);
	return 0;
}

void
helper_link_free(struct helper_link *link)
{
	if (!link)
		return;
	if (link->readable)
		event_free(link->readable);
	close(link->fd);
	free(link);
}
