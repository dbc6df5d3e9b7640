#include "daemon/uplink/daemon_link.h"

#include <event2/event.h>
#include <string.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/macros.h"
#include "ipc/control_client.h"
#include "ipc/sockets.h"

struct call {
	struct daemon_link *link;
	struct channel channel;
	struct event *event;
	uint64_t deadline_ns;
	int error; /* in connecting or sending */
	daemon_answer *answer;
	void *data;
	struct call *prev, *next;
};

struct daemon_link {
	struct call *calls;
};

static void
call_free(struct call *call)
{
	DL_DELETE(call->link->calls, call);
	if (call->event)
		event_free(call->event);
	channel_deinit(&call->channel);
	free(call);
}

static const char *
describe(int error)
{
	switch (-error) {
	case ENOENT:
	case ECONNREFUSED:
	case ECONNRESET:
		return "judderd is not running";
	case EAGAIN:
	case ETIMEDOUT:
		return "judderd does not answer within " STRING_OF(DAEMON_TIMEOUT_S) " s";
	case EACCES:
		return "this user may not reach judderd's " UPLINK_SOCKET;
	default:
		return strerror(-error);
	}
}

static int
wait_for_reply(struct call *call)
{
	uint64_t now = monotonic_ns();
	struct timeval left;

	if (now >= call->deadline_ns)
		return -ETIMEDOUT;
	left = timeval_from_ns(call->deadline_ns - now);
	return event_add(call->event, &left) < 0 ? -ENOMEM : 0;
}

static void
on_event(evutil_socket_t fd, short what, void *data)
{
	CLEANUP(control_reply_freep) Control__Reply *reply = NULL;
	struct call *call = data;
	daemon_answer *answer = call->answer;
	void *answer_data = call->data;
	ProtobufCMessage *message = NULL;
	int r = call->error;

	if (r == 0) {
		r = channel_receive(&call->channel, &control__reply__descriptor, &message);
		if (r == -EAGAIN && (r = wait_for_reply(call)) == 0)
			return;
	}
	call_free(call);
	reply = (Control__Reply *)message;
	if (!answer)
		return;
	if (r != 0 || reply->error)
		answer(answer_data, NULL, r != 0 ? describe(r) : reply->error);
	else
		answer(answer_data, reply, NULL);
}

int
daemon_ask(struct uplink *uplink, Control__Request *request, daemon_answer *answer, void *data)
{
	struct call *call = malloc(sizeof(*call));

	if (!call)
		return -ENOMEM;
	*call = (struct call){ .link = uplink->link,
			       .deadline_ns = monotonic_ns() + DAEMON_TIMEOUT_S * NS_PER_S,
			       .answer = answer,
			       .data = data };
	DL_APPEND(uplink->link->calls, call);
	call->error = control_connect_to(&call->channel, runtime_dir(), UPLINK_SOCKET)
			      ?: control_send(&call->channel, request);
	call->event = event_new(uplink->events, call->channel.fd, EV_READ, on_event, call);
	if (!call->event) {
		call_free(call);
		return -ENOMEM;
	}
	event_active(call->event, EV_READ, 0);
	return 0;
}

void
daemon_forget(struct uplink *uplink, const void *data)
{
	struct call *call;

	DL_FOREACH (uplink->link->calls, call)
		if (call->data == data)
			call->answer = NULL;
}

int
daemon_link_start(struct uplink *uplink)
{
	uplink->link = calloc(1, sizeof(*uplink->link));
	return uplink->link ? 0 : -ENOMEM;
}

void
daemon_link_stop(struct uplink *uplink)
{
	struct call *call, *next;

	if (!uplink->link)
		return;
	DL_FOREACH_SAFE (uplink->link->calls, call, next)
		call_free(call);
	free(STEAL(uplink->link));
}
