/* The calls that are answered later: a start that waits for the producers, and a snapshot. */
#include <fcntl.h>
#include <utlist.h>

#include "daemon/bus/delivery.h"
#include "daemon/bus/parts.h"
#include "daemon/bus/values.h"
#include "daemon/control.h"
#include "daemon/operations.h"
#include "daemon/replies.h"

struct call {
	struct bus *bus;
	sd_bus_message *message;
	struct switch_wait *switch_wait;

	struct exporter *snapshot; /* kept to the end, so that a slow delivery counts too */
	struct delivery *delivery;
	bool is_exporting, is_cancelled;
	int error;
	sd_bus_slot *departure, *presence;

	struct call *prev, *next;
};

static struct call *
call_new(struct bus *bus, sd_bus_message *message)
{
	struct call *call = malloc(sizeof(*call));

	if (!call)
		return NULL;
	*call = (struct call){ .bus = bus, .message = sd_bus_message_ref(message) };
	DL_APPEND(bus->calls, call);
	return call;
}

static void
call_free(struct call *call)
{
	DL_DELETE(call->bus->calls, call);
	switch_wait_free(call->switch_wait);
	call->bus->daemon->n_abandoned_snapshots -= call->is_cancelled;
	operation_snapshot_free(call->bus->daemon, call->snapshot);
	sd_bus_slot_unref(call->departure);
	sd_bus_slot_unref(call->presence);
	/* A thread that is stuck at our exit keeps the message, whose descriptor it writes to. */
	if (call->delivery && !delivery_free(call->delivery))
		return;
	sd_bus_message_unref(call->message);
	free(call);
}

DEFINE_CLEANUP(struct call *, call_free)

static void
on_switched(void *data)
{
	struct call *call = data;

	sd_bus_reply_method_return(call->message, "");
	bus_flush_soon(call->bus);
	call_free(call);
}

int
call_await_switch(struct bus *bus, sd_bus_message *message)
{
	struct call *call = call_new(bus, message);

	if (!call)
		return -ENOMEM;
	call->switch_wait = switch_wait_new(bus->daemon, on_switched, call);
	if (call->switch_wait)
		return 1;
	call_free(call);
	return -ENOMEM;
}

static int
send_summary(void *data, const Control__Reply *from)
{
	automessage sd_bus_message *reply = NULL;
	int r = sd_bus_message_new_method_return(data, &reply);

	if (r >= 0)
		r = append_field(reply, &from->base, "summary");
	return r < 0 ? r : sd_bus_send(NULL, reply, NULL);
}

static void
answer_snapshot(struct call *call)
{
	struct daemon *daemon = call->bus->daemon;
	struct problem problem;

	if (call->error) {
		operation_explain_export(call->snapshot, call->error, &problem);
		reply_with_error(call->message, BUS_ERROR("WriteFailed"), problem.text);
	} else if (reply_with_summary(daemon, exporter_result(call->snapshot), send_summary,
				      call->message) < 0) {
		reply_with_error(call->message, BUS_ERROR("Failed"),
				 "the trace is written, but judderd cannot send its summary");
	}
}

static void
end_if_done(struct call *call)
{
	struct bus *bus = call->bus;

	if (call->is_exporting || call->delivery)
		return;
	if (!call->is_cancelled)
		answer_snapshot(call);
	call_free(call);
	bus_flush_soon(bus);
	control_exit_if_wound_down(bus->daemon);
}

static void
on_exported(void *data, int error)
{
	struct call *call = data;

	call->is_exporting = false;
	/* A closed pipe is only the echo of the delivery's error. */
	if (error && !call->error && (error != -EPIPE || !call->delivery))
		call->error = error;
	if (call->error && call->delivery)
		delivery_cancel(call->delivery);
	end_if_done(call);
}

static void
on_delivered(void *data, int error)
{
	struct call *call = data;

	delivery_free(STEAL(call->delivery));
	call->error = call->error ?: error;
	end_if_done(call);
}

static void
cancel(struct call *call)
{
	struct daemon *daemon = call->bus->daemon;

	if (!call->snapshot || call->is_cancelled)
		return;
	call->is_cancelled = true;
	if (call->is_exporting)
		exporter_cancel(call->snapshot);
	if (call->delivery)
		delivery_cancel(call->delivery);
	/* Its write may be stuck, and the daemon's exit need not wait for that. */
	daemon->n_abandoned_snapshots++;
	control_exit_if_wound_down(daemon);
}

static int
on_departure(sd_bus_message *signal, void *data, sd_bus_error *error)
{
	const char *name, *old_owner, *new_owner;

	if (sd_bus_message_read(signal, "sss", &name, &old_owner, &new_owner) > 0 && !*new_owner)
		cancel(data);
	return 0;
}

static int
on_presence(sd_bus_message *reply, void *data, sd_bus_error *error)
{
	if (sd_bus_message_is_method_error(reply, SD_BUS_ERROR_NAME_HAS_NO_OWNER))
		cancel(data);
	return 1;
}

/* sd_bus_track would do this, but it blocks. The question covers the time before the match. */
static int
watch_caller(struct call *call)
{
	const char *caller = sd_bus_message_get_sender(call->message);
	char match[512];
	int r;

	snprintf(match, sizeof(match),
		 "type='signal',sender='" DRIVER "',member='NameOwnerChanged',arg0='%s'", caller);
	r = sd_bus_add_match_async(call->bus->connection, &call->departure, match, on_departure,
				   NULL, call);
	if (r < 0)
		return r;
	return sd_bus_call_method_async(call->bus->connection, &call->presence, DRIVER, DRIVER_PATH,
					DRIVER, "GetNameOwner", on_presence, call, "s", caller);
}

static bool
is_writable(int fd)
{
	int flags = fcntl(fd, F_GETFL);

	return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY;
}

int
call_snapshot(struct bus *bus, sd_bus_message *message, struct snapshot_order request, int fd,
	      sd_bus_error *error)
{
	CLEANUP(call_freep) struct call *call = call_new(bus, message);
	int r = call ? watch_caller(call) : -ENOMEM;
	autoclose int pipe_fd = -1;
	struct problem problem;

	if (r < 0)
		return r;
	if (request.is_piped && !is_writable(fd))
		return set_error(error, SD_BUS_ERROR_INVALID_ARGS,
				 "the descriptor is not open for writing");
	request.on_done = on_exported;
	request.data = call;
	r = operation_snapshot(bus->daemon, &request, &call->snapshot, &pipe_fd, &problem);
	if (r < 0)
		return set_problem(error, r, &problem);

	call->is_exporting = true;
	/* If this fails, the snapshot finds its pipe closed, and ends the call. */
	if (request.is_piped)
		call->error = delivery_start(bus->daemon->events, steal_fd(&pipe_fd), fd,
					     on_delivered, call, &call->delivery);
	call = NULL;
	return 1;
}

void
calls_cancel_all(struct bus *bus)
{
	struct call *call;

	DL_FOREACH (bus->calls, call)
		cancel(call);
}

void
calls_free_all(struct bus *bus)
{
	struct call *call, *next;

	calls_cancel_all(bus);
	DL_FOREACH_SAFE (bus->calls, call, next)
		call_free(call);
}
