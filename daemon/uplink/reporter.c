#include "daemon/uplink/reporter.h"

#include <event2/event.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "daemon/uplink/daemon_link.h"
#include "daemon/uplink/status.h"

#define HEARTBEAT_NS (30 * NS_PER_S)
#define CHANGE_DELAY_NS (50 * NS_PER_MS)

struct reporter {
	struct event *timer;
	/* One report at a time, so that an old one cannot overtake a new one. */
	bool is_reporting, has_change;
};

static uint64_t
heartbeat_ns(const struct uplink *uplink)
{
	return MIN(HEARTBEAT_NS, uplink->config->remote_write.interval_ns);
}

static Control__UplinkQueue *
describe_queue(struct queue_status *status, Control__UplinkQueue *out)
{
	uint64_t now_ns = boottime_ns(), wall_ns = clock_ns(CLOCK_REALTIME);

	control__uplink_queue__init(out);
	out->backlog = status->backlog;
	out->backlog_bytes = status->backlog_bytes;
	out->has_oldest_ns = status->backlog > 0 && status->oldest_wall_ns > 0;
	out->oldest_ns = wall_ns - MIN(status->oldest_wall_ns, wall_ns);
	out->sent = status->sent;
	out->sent_bytes = status->sent_bytes;
	out->refused = status->refused;
	out->dropped = status->dropped;
	out->has_repeats = true;
	out->repeats = status->repeats;
	out->errors = status->errors;
	out->failing = status->is_failing;
	out->note = status->note[0] ? status->note : NULL;
	out->last_failure = status->error_ns ? status->error : NULL;
	out->has_since_failure_ns = status->error_ns > 0;
	out->since_failure_ns = now_ns - status->error_ns;
	out->has_since_success_ns = status->success_ns > 0;
	out->since_success_ns = now_ns - status->success_ns;
	return status->is_on ? out : NULL;
}

static void
schedule(struct uplink *uplink)
{
	struct timeval delay = timeval_from_ns(uplink->reporter->has_change ? CHANGE_DELAY_NS
									    : heartbeat_ns(uplink));

	evtimer_add(uplink->reporter->timer, &delay);
}

static void
on_answer(void *data, const Control__Reply *reply, const char *problem)
{
	struct uplink *uplink = data;

	uplink->reporter->is_reporting = false;
	schedule(uplink);
}

static void
report(struct uplink *uplink, bool is_stopping)
{
	Control__UplinkReport message = CONTROL__UPLINK_REPORT__INIT;
	Control__Request request = CONTROL__REQUEST__INIT;
	Control__UplinkQueue remote_write, upload;

	message.every_ns = heartbeat_ns(uplink);
	message.stopping = is_stopping;
	message.instance = uplink->instance;
	message.listen = uplink->listen[0] ? uplink->listen : NULL;
	message.remote_write = describe_queue(status_of(uplink, QUEUE_REMOTE_WRITE), &remote_write);
	message.upload = describe_queue(status_of(uplink, QUEUE_UPLOAD), &upload);
	request.command_case = CONTROL__REQUEST__COMMAND_UPLINK;
	request.uplink = &message;
	uplink->reporter->has_change = false;
	uplink->reporter->is_reporting = daemon_ask(uplink, &request, on_answer, uplink) == 0;
	if (!uplink->reporter->is_reporting)
		schedule(uplink);
}

static void
on_timer(evutil_socket_t fd, short what, void *uplink)
{
	report(uplink, false);
}

void
reporter_note_change(struct uplink *uplink)
{
	if (!uplink->reporter || uplink->reporter->has_change)
		return;
	uplink->reporter->has_change = true;
	if (!uplink->reporter->is_reporting)
		schedule(uplink);
}

int
reporter_start(struct uplink *uplink)
{
	autofree struct reporter *reporter = calloc(1, sizeof(*reporter));

	if (!reporter || !(reporter->timer = evtimer_new(uplink->events, on_timer, uplink)))
		return -ENOMEM;
	uplink->reporter = STEAL(reporter);
	reporter_note_change(uplink);
	return 0;
}

void
reporter_stop(struct uplink *uplink)
{
	if (!uplink->reporter)
		return;
	/* The request is written at once, so it arrives although the loop has ended. */
	report(uplink, true);
	event_free(uplink->reporter->timer);
	free(STEAL(uplink->reporter));
}
