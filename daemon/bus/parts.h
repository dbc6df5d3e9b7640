/* What the files of this folder share. */
#pragma once

#include <systemd/sd-bus.h>

#include "daemon/operations.h"
#include "daemon/store/store.h"

#define BUS_NAME "org.judder.Recorder1"
#define BUS_PATH "/org/judder/Recorder1"
#define BUS_ERROR(name) BUS_NAME ".Error." name

/* The bus's own name, which is its interface's too. */
#define DRIVER "org.freedesktop.DBus"
#define DRIVER_PATH "/org/freedesktop/DBus"

enum bus_state {
	BUS_CONNECTING,
	BUS_SERVING,
	BUS_ABSENT,
	BUS_NAME_TAKEN,
	BUS_DENIED,
	BUS_FAILED,
	BUS_OFF,
};

struct bus {
	struct store_listener listener; /* first, to get from it to the whole */
	struct daemon *daemon;

	char *address;
	char *socket_path; /* NULL for an abstract socket */
	struct path_watch *watch;
	sd_bus *connection; /* NULL between attempts */
	struct event *turn; /* the connection's, or else the next attempt */
	uint64_t connected_ns, retry_ns;
	bool has_answered, has_dispatched, has_logged;
	enum bus_state state;
	struct problem detail;

	struct applicant *applicants;
	int32_t caller_pid; /* of the call being dispatched; 0 if the bus does not know */
	struct call *calls;
	sd_bus_message *held[SESSIONS_MAX]; /* signals */
	size_t n_held;
};

/* bus.c: after sending from outside a handler, since what is queued leaves the socket quiet. */
void bus_flush_soon(struct bus *bus);

/* admission.c: 0 lets a method call pass. Otherwise it is refused, or comes again if allowed. */
int admission_check(struct bus *bus, sd_bus_message *message, sd_bus_error *error);
void admission_forget_all(struct bus *bus);

/* interface.c */
int interface_attach(struct bus *bus);

/* announce.c: signals wait while the bus is connecting, and then are sent or dropped. */
void announce_held(struct bus *bus);
void announce_snapshot(struct store_listener *listener, const char *session, const char *path,
		       const struct incident *incident);

/* calls.c: those that are answered later. Each returns what a method's handler should. */
int call_await_switch(struct bus *bus, sd_bus_message *message);

/* `fd` is the message's, for a snapshot that is piped. */
int call_snapshot(struct bus *bus, sd_bus_message *message, struct snapshot_order request, int fd,
		  sd_bus_error *error);
void calls_cancel_all(struct bus *bus);
void calls_free_all(struct bus *bus);
