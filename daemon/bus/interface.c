/* The methods and the properties. Their names and types are promised for good. */
#include <string.h>

#include "daemon/bus/parts.h"
#include "daemon/bus/values.h"
#include "daemon/control.h"
#include "daemon/operations.h"
#include "daemon/replies.h"
#include "daemon/triggers/triggers.h"

/* Every method but ListSessions has a name, then perhaps a descriptor, then options. */
static int
read_call(struct bus *bus, sd_bus_message *message, const char **name, int *fd,
	  struct method_option *options, sd_bus_error *error)
{
	if (control_is_winding_down(bus->daemon))
		return set_error(error, BUS_ERROR("ShuttingDown"), "judderd is shutting down");
	if (sd_bus_message_read_basic(message, 's', name) < 0)
		return set_error(error, SD_BUS_ERROR_INVALID_ARGS,
				 "the name holds a Unicode noncharacter");
	if (fd && sd_bus_message_read_basic(message, 'h', fd) < 0)
		return set_error(error, SD_BUS_ERROR_INVALID_ARGS,
				 "no descriptor came with the call");
	return read_options(message, options, error);
}

struct status_field {
	sd_bus_message *reply;
	const char *name;
};

static int
append_status_field(void *data, const Control__Reply *from)
{
	const struct status_field *field = data;

	/* Of the part about triggers, only the list is shown. */
	if (strcmp(field->name, "triggers") != 0)
		return append_field(field->reply, &from->status->base, field->name);
	return from->status->triggers
		       ? append_field(field->reply, &from->status->triggers->base, field->name)
		       : -ENOMEM;
}

static int
list_sessions(sd_bus_message *message, void *data, sd_bus_error *error)
{
	automessage sd_bus_message *reply = NULL;
	struct bus *bus = data;
	int r = sd_bus_message_new_method_return(message, &reply);

	if (r >= 0)
		r = reply_with_status(bus->daemon, append_status_field,
				      &(struct status_field){ reply, "sessions" });
	if (r >= 0)
		r = sd_bus_send(NULL, reply, NULL);
	return r < 0 ? r : 1;
}

static int
start_session(sd_bus_message *message, void *data, sd_bus_error *error)
{
	struct session_request request = { .categories = "*",
					   .sources = "all",
					   .buffer_bytes = SESSION_BUFFER_DEFAULT,
					   .sample_period_ns = SAMPLE_PERIOD_DEFAULT_NS };
	struct method_option options[] = {
		{ "categories", "s", .value = &request.categories },
		{ "sources", "s", .value = &request.sources },
		{ "buffer_bytes", "t", .value = &request.buffer_bytes },
		{ "sample_period_ns", "t", .value = &request.sample_period_ns },
		{ 0 },
	};
	struct bus *bus = data;
	struct problem problem;
	int r = read_call(bus, message, &request.name, NULL, options, error);

	if (r < 0)
		return r;
	r = operation_start(bus->daemon, &request, &(struct session *){ NULL }, &problem);
	/* Here it is the runtime directory that is missing, and not a session. */
	if (r == -ENOENT)
		r = -EIO;
	return r < 0 ? set_problem(error, r, &problem) : call_await_switch(bus, message);
}

static int
stop_session(sd_bus_message *message, void *data, sd_bus_error *error)
{
	struct bus *bus = data;
	struct problem problem;
	const char *name = "";
	int r = read_call(bus, message, &name, NULL, &(struct method_option){ 0 }, error);

	if (r < 0)
		return r;
	r = operation_stop(bus->daemon, name, &problem);
	return r < 0 ? set_problem(error, r, &problem) : sd_bus_reply_method_return(message, "");
}

static int
take_snapshot(sd_bus_message *message, void *data, sd_bus_error *error)
{
	struct snapshot_order request = {
		.session = "",
		.last_ns = UINT64_MAX,
		.is_piped = sd_bus_message_is_method_call(message, NULL, "Snapshot"),
	};
	struct method_option options[] = { { "last_ns", "t", .value = &request.last_ns },
					   { "note", "s", .value = &request.note },
					   { 0 } };
	int fd = -1;
	int r = read_call(data, message, &request.session, request.is_piped ? &fd : NULL, options,
			  error);

	if (r < 0)
		return r;
	if (request.session[0] == '\0')
		request.session = NULL;
	return call_snapshot(data, message, request, fd, error);
}

static int
fire_trigger(sd_bus_message *message, void *data, sd_bus_error *error)
{
	static const char *const results[] = { [FIRING_STARTED] = "started",
					       [FIRING_JOINED] = "joined",
					       [FIRING_SUPPRESSED] = "suppressed" };
	automessage sd_bus_message *reply = NULL;
	struct problem why = { "" };
	enum firing_result result;
	struct bus *bus = data;
	const char *name = "";
	int r = read_call(bus, message, &name, NULL, &(struct method_option){ 0 }, error);

	if (r < 0)
		return r;
	r = triggers_fire(bus->daemon, name, "D-Bus", bus->caller_pid, &result, &why);
	if (r < 0)
		return set_problem(error, r, &why);
	r = sd_bus_message_new_method_return(message, &reply);
	if (r >= 0)
		r = append_text(reply, results[result]);
	if (r >= 0)
		r = append_text(reply, why.text);
	if (r >= 0)
		r = sd_bus_send(NULL, reply, NULL);
	return r < 0 ? r : 1;
}

static int
get_status_field(sd_bus *connection, const char *path, const char *interface, const char *property,
		 sd_bus_message *reply, void *data, sd_bus_error *error)
{
	static const char *const fields[][2] = {
		{ "Version", "daemon_version" },
		{ "Producers", "producers" },
		{ "ProducersRejected", "producers_rejected" },
		{ "UptimeNs", "uptime_ns" },
		{ "CpuNs", "cpu_ns" },
		{ "ResidentBytes", "resident_bytes" },
		{ "Sources", "sources" },
		{ "Triggers", "triggers" },
		{ "Storage", "storage" },
	};
	struct bus *bus = data;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (strcmp(fields[i][0], property) == 0)
			return reply_with_overview(bus->daemon, append_status_field,
						   &(struct status_field){ reply, fields[i][1] });
	return -ENOENT;
}

static int
get_sessions(sd_bus *connection, const char *path, const char *interface, const char *property,
	     sd_bus_message *reply, void *data, sd_bus_error *error)
{
	const struct bus *bus = data;
	int r = sd_bus_message_open_container(reply, 'a', "s");

	for (size_t slot = 0; r >= 0 && slot < SESSIONS_MAX; slot++)
		if (bus->daemon->sessions[slot])
			r = append_text(reply, bus->daemon->sessions[slot]->config.name);
	return r < 0 ? r : sd_bus_message_close_container(reply);
}

/* UNPRIVILEGED turns off sd-bus's check; admission.c has made ours. */
static const sd_bus_vtable vtable[] = {
	SD_BUS_VTABLE_START(0),
	SD_BUS_METHOD_WITH_ARGS("ListSessions", SD_BUS_NO_ARGS, SD_BUS_RESULT("aa{sv}", sessions),
				list_sessions, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("StartSession", SD_BUS_ARGS("s", name, "a{sv}", options),
				SD_BUS_NO_RESULT, start_session, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("StopSession", SD_BUS_ARGS("s", name, "a{sv}", options),
				SD_BUS_NO_RESULT, stop_session, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("Snapshot", SD_BUS_ARGS("s", session, "h", fd, "a{sv}", options),
				SD_BUS_RESULT("a{sv}", summary), take_snapshot,
				SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("SaveSnapshot", SD_BUS_ARGS("s", session, "a{sv}", options),
				SD_BUS_RESULT("a{sv}", summary), take_snapshot,
				SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("Trigger", SD_BUS_ARGS("s", name, "a{sv}", options),
				SD_BUS_RESULT("s", result, "s", detail), fire_trigger,
				SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_PROPERTY("Version", "s", get_status_field, 0, SD_BUS_VTABLE_PROPERTY_CONST),
	SD_BUS_PROPERTY("Sessions", "as", get_sessions, 0, 0),
	SD_BUS_PROPERTY("Producers", "u", get_status_field, 0, 0),
	SD_BUS_PROPERTY("ProducersRejected", "t", get_status_field, 0, 0),
	SD_BUS_PROPERTY("UptimeNs", "t", get_status_field, 0, 0),
	SD_BUS_PROPERTY("CpuNs", "t", get_status_field, 0, 0),
	SD_BUS_PROPERTY("ResidentBytes", "t", get_status_field, 0, 0),
	SD_BUS_PROPERTY("Sources", "aa{sv}", get_status_field, 0, 0),
	SD_BUS_PROPERTY("Triggers", "aa{sv}", get_status_field, 0, 0),
	SD_BUS_PROPERTY("Storage", "a{sv}", get_status_field, 0, 0),
	SD_BUS_SIGNAL_WITH_ARGS("SnapshotSaved",
				SD_BUS_ARGS("s", session, "s", path, "a{sv}", incident), 0),
	SD_BUS_VTABLE_END,
};

int
interface_attach(struct bus *bus)
{
	return sd_bus_add_object_vtable(bus->connection, NULL, BUS_PATH, BUS_NAME, vtable, bus);
}
