/* Keeps a connection to the bus, and the name on it. */
#include "daemon/bus/bus.h"

#include <ctype.h>
#include <event2/event.h>
#include <poll.h>
#include <string.h>

#include "base/clock.h"
#include "daemon/bus/parts.h"
#include "daemon/bus/path_watch.h"

#define ADDRESS_DEFAULT "unix:path=/run/dbus/system_bus_socket"
/* Not at once: a bus that is dying may still take a connection. */
#define RETRY_MIN_NS (100 * NS_PER_MS)
#define RETRY_MAX_NS (300 * NS_PER_S)
#define STEADY_NS (10 * NS_PER_S)
/* A flood of calls shares the loop with the producers. */
#define TURN_MAX_NS NS_PER_MS
/* What a frozen bus may leave waiting, besides what the socket holds. */
#define UNSENT_MAX 4096
#define REQUEST_NAME_IN_QUEUE 2

static void on_turn(evutil_socket_t fd, short what, void *data);

static void
enter_state(struct bus *bus, enum bus_state state)
{
	bool is_outage = state != BUS_SERVING && state != BUS_CONNECTING && state != BUS_OFF;

	/* Many devices have no bus at all. */
	if (is_outage && !bus->has_logged && (state != BUS_ABSENT || bus->has_answered)) {
		log_warning("recording without D-Bus: %s", bus->detail.text);
		bus->has_logged = true;
	}
	if (state == BUS_SERVING)
		bus->has_logged = false;
	bus->state = state;
	announce_held(bus);
}

#define SET_STATE(bus, state, ...) \
	(problem_set(&(bus)->detail, 0, __VA_ARGS__), enter_state(bus, state))

/* UINT64_MAX is no time limit. */
static void
await_turn(struct bus *bus, int fd, short what, uint64_t within_ns)
{
	struct timeval limit = timeval_from_ns(within_ns);

	event_del(bus->turn);
	event_assign(bus->turn, bus->daemon->events, fd, what, on_turn, bus);
	event_add(bus->turn, within_ns == UINT64_MAX ? NULL : &limit);
}

static void
retry_later(struct bus *bus)
{
	await_turn(bus, -1, 0, bus->retry_ns);
	bus->retry_ns = MIN(2 * bus->retry_ns, RETRY_MAX_NS);
}

void
bus_flush_soon(struct bus *bus)
{
	if (bus->connection)
		event_active(bus->turn, EV_TIMEOUT, 0);
}

static int
on_name_acquired(sd_bus_message *message, void *data, sd_bus_error *error)
{
	struct bus *bus = data;
	const char *name;

	if (sd_bus_message_read(message, "s", &name) > 0 && strcmp(name, BUS_NAME) == 0)
		SET_STATE(bus, BUS_SERVING, BUS_NAME " at %s", bus->address);
	return 0;
}

/* Success is a signal of its own, which also comes at the end of a wait in the name's queue. */
static int
on_name_reply(sd_bus_message *reply, void *data, sd_bus_error *error)
{
	const sd_bus_error *failure = sd_bus_message_get_error(reply);
	struct bus *bus = data;
	uint32_t result;

	if (sd_bus_is_ready(bus->connection) <= 0)
		return 0;
	bus->has_answered = true;
	if (sd_bus_error_has_name(failure, SD_BUS_ERROR_ACCESS_DENIED))
		SET_STATE(bus, BUS_DENIED,
			  "the bus does not let uid %u own " BUS_NAME "; install " BUS_NAME
			  ".conf in /etc/dbus-1/system.d, with that user in it",
			  geteuid());
	else if (failure)
		SET_STATE(bus, BUS_FAILED, "cannot get the name " BUS_NAME ": %s",
			  failure->message ?: failure->name);
	else if (sd_bus_message_read(reply, "u", &result) > 0 && result == REQUEST_NAME_IN_QUEUE)
		SET_STATE(bus, BUS_NAME_TAKEN,
			  "another process has the name " BUS_NAME "; 'busctl status " BUS_NAME
			  "' shows which");
	return 0;
}

static int
request_name(struct bus *bus)
{
	return sd_bus_request_name_async(bus->connection, NULL, BUS_NAME, SD_BUS_NAME_QUEUE,
					 on_name_reply, bus);
}

static int
on_bus_reloaded(sd_bus_message *message, void *data, sd_bus_error *error)
{
	struct bus *bus = data;

	if (bus->state == BUS_DENIED)
		request_name(bus);
	return 0;
}

static int
on_message(sd_bus_message *message, void *data, sd_bus_error *error)
{
	struct bus *bus = data;

	bus->has_dispatched = true;
	if (sd_bus_message_is_method_call(message, NULL, NULL))
		return admission_check(bus, message, error);
	/* Anyone can send us a signal, and sd-bus would match it as if it were the bus's. */
	return strcmp(sd_bus_message_get_sender(message) ?: "", DRIVER) != 0;
}

static int
open_connection(struct bus *bus)
{
	int r = sd_bus_new(&bus->connection);

	if (r >= 0)
		r = sd_bus_set_address(bus->connection, bus->address);
	if (r >= 0)
		r = sd_bus_set_bus_client(bus->connection, true);
	if (r >= 0)
		r = sd_bus_start(bus->connection);
	if (r >= 0)
		r = sd_bus_add_filter(bus->connection, NULL, on_message, bus);
	if (r >= 0)
		r = interface_attach(bus);
	if (r >= 0)
		r = sd_bus_match_signal_async(bus->connection, NULL, DRIVER, DRIVER_PATH, DRIVER,
					      "NameAcquired", on_name_acquired, NULL, bus);
	if (r >= 0)
		r = sd_bus_match_signal_async(bus->connection, NULL, DRIVER, DRIVER_PATH, DRIVER,
					      "ActivatableServicesChanged", on_bus_reloaded, NULL,
					      bus);
	if (r >= 0)
		r = request_name(bus);
	if (r < 0)
		bus->connection = sd_bus_close_unref(bus->connection);
	return r;
}

static bool
watch_socket(struct bus *bus)
{
	return bus->socket_path && path_watch_arm(bus->watch, bus->socket_path) == 0;
}

static void
try_to_connect(void *data)
{
	struct bus *bus = data;
	bool is_watched = false, is_absent;
	int r = open_connection(bus);

	/* It may have appeared just before the watch began. */
	if (r < 0 && (is_watched = watch_socket(bus)))
		r = open_connection(bus);
	event_del(bus->turn);
	bus->has_answered = false;
	if (r >= 0) {
		path_watch_disarm(bus->watch);
		bus->connected_ns = monotonic_ns();
		SET_STATE(bus, BUS_CONNECTING, "waiting for the bus at %s", bus->address);
		bus_flush_soon(bus);
		return;
	}
	is_absent = r == -ENOENT || r == -ECONNREFUSED;
	if (is_absent)
		SET_STATE(bus, BUS_ABSENT, "no bus listens at %s", bus->address);
	else
		SET_STATE(bus, BUS_FAILED, "cannot connect to %s: %s", bus->address, strerror(-r));
	if (!is_absent || !is_watched)
		retry_later(bus);
}

static void
drop_connection(struct bus *bus, int error)
{
	if (bus->state != BUS_FAILED && bus->has_answered)
		SET_STATE(bus, BUS_ABSENT, "lost the bus at %s: %s", bus->address,
			  strerror(-error));
	else if (bus->state != BUS_FAILED)
		SET_STATE(bus, BUS_FAILED, "the bus at %s did not accept judderd: %s", bus->address,
			  strerror(-error));
	sd_bus_close(bus->connection);
	admission_forget_all(bus);
	calls_cancel_all(bus);
	bus->connection = sd_bus_unref(bus->connection);
	if (bus->state == BUS_ABSENT && monotonic_ns() - bus->connected_ns > STEADY_NS)
		bus->retry_ns = RETRY_MIN_NS;
	watch_socket(bus);
	retry_later(bus);
}

/* Positive if more is waiting. */
static int
process(struct bus *bus)
{
	uint64_t deadline_ns = monotonic_ns() + TURN_MAX_NS, n_unsent = 0;
	int r;

	do {
		bus->has_dispatched = false;
		r = sd_bus_process(bus->connection, NULL);
		/* A message whose arguments sd-bus cannot read is no fault of the connection. */
		if (r < 0 && bus->has_dispatched)
			r = 1;
	} while (r > 0 && monotonic_ns() < deadline_ns);
	sd_bus_get_n_queued_write(bus->connection, &n_unsent);
	return n_unsent > UNSENT_MAX ? -ENOBUFS : bus->state == BUS_FAILED ? -EIO : r;
}

static void
on_turn(evutil_socket_t fd, short what, void *data)
{
	struct bus *bus = data;
	uint64_t due_us = 0, now_us;
	int r, wanted;

	if (!bus->connection) {
		try_to_connect(bus);
		return;
	}
	r = process(bus);
	if (r > 0) {
		await_turn(bus, -1, 0, 0);
		return;
	}
	wanted = r < 0 ? r : sd_bus_get_events(bus->connection);
	r = wanted < 0 ? wanted : sd_bus_get_timeout(bus->connection, &due_us);
	if (r < 0) {
		drop_connection(bus, r);
		return;
	}
	now_us = monotonic_ns() / NS_PER_US;
	await_turn(bus, sd_bus_get_fd(bus->connection),
		   (short)((wanted & POLLIN ? EV_READ : 0) | (wanted & POLLOUT ? EV_WRITE : 0)),
		   due_us == UINT64_MAX ? UINT64_MAX : (due_us - MIN(due_us, now_us)) * NS_PER_US);
}

/* The value of "path=", without its %xx escapes. */
static char *
socket_path_of(const char *address)
{
	const char *in = strstr(address, ":path=") ?: strstr(address, ",path=");
	char *path, *out;

	if (!in)
		return NULL;
	in += strlen(":path=");
	path = out = calloc(1, strlen(in) + 1);
	while (out && *in && *in != ',') {
		bool is_escape = in[0] == '%' && isxdigit((unsigned char)in[1]) &&
				 isxdigit((unsigned char)in[2]);

		*out++ = (char)(is_escape ? strtol((char[]){ in[1], in[2], '\0' }, NULL, 16) : *in);
		in += is_escape ? 3 : 1;
	}
	return path;
}

int
bus_start(struct daemon *daemon)
{
	const char *address = secure_getenv("DBUS_SYSTEM_BUS_ADDRESS") ?: ADDRESS_DEFAULT;
	struct bus *bus = daemon->bus = calloc(1, sizeof(*bus));

	if (!bus)
		return -ENOMEM;
	bus->daemon = daemon;
	bus->retry_ns = RETRY_MIN_NS;
	bus->listener.on_saved = announce_snapshot;
	store_listen(daemon, &bus->listener);
	bus->address = strndup(address, strcspn(address, ";"));
	bus->turn = evtimer_new(daemon->events, on_turn, bus);
	bus->watch = path_watch_new(daemon->events, try_to_connect, bus);
	if (!bus->address || !bus->turn || !bus->watch)
		return -ENOMEM;

	if (address[0] == '\0') {
		SET_STATE(bus, BUS_OFF, "DBUS_SYSTEM_BUS_ADDRESS is empty");
		return 0;
	}
	/* The other transports look up a host or run a program, and tell no credentials. */
	if (strncmp(address, "unix:", strlen("unix:")) != 0) {
		SET_STATE(bus, BUS_FAILED,
			  "DBUS_SYSTEM_BUS_ADDRESS is '%s'; make it unix:path=FILE, or unset it",
			  address);
		return 0;
	}
	bus->socket_path = socket_path_of(bus->address);
	try_to_connect(bus);
	return 0;
}

void
bus_stop(struct daemon *daemon)
{
	autofree struct bus *bus = STEAL(daemon->bus);

	if (!bus)
		return;
	store_unlisten(daemon, &bus->listener);
	if (bus->turn)
		event_free(bus->turn);
	sd_bus_close(bus->connection);
	admission_forget_all(bus);
	calls_free_all(bus);
	bus->connection = sd_bus_unref(bus->connection);
	announce_held(bus);
	path_watch_free(bus->watch);
	free(bus->socket_path);
	free(bus->address);
}

Control__Bus
bus_describe(const struct daemon *daemon)
{
	static const char *const names[] = {
		[BUS_CONNECTING] = "connecting",
		[BUS_SERVING] = "serving",
		[BUS_ABSENT] = "absent",
		[BUS_NAME_TAKEN] = "name_taken",
		[BUS_DENIED] = "denied",
		[BUS_FAILED] = "failed",
		[BUS_OFF] = "off",
	};
	Control__Bus status = CONTROL__BUS__INIT;

	status.state = (char *)names[daemon->bus ? daemon->bus->state : BUS_OFF];
	status.detail = daemon->bus ? daemon->bus->detail.text : (char *)"this judderd is private";
	return status;
}
