/* Reading and writing the contents of D-Bus messages. Each returns a negative errno on failure. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <systemd/sd-bus.h>

#include "base/cleanup.h"
#include "daemon/daemon.h"

#define automessage CLEANUP(sd_bus_message_unrefp)

/* Of any bytes: what a D-Bus string may not hold becomes '?'. */
int append_text(sd_bus_message *message, const char *text);

/* An entry of an open a{sv}. `type` is a basic one, and `value` as for sd_bus_message_append_basic.
 */
int append_entry(sd_bus_message *message, const char *key, char type, const void *value);

/* A protobuf message as an a{sv}, whose keys are the names of the fields that are present. */
int append_dictionary(sd_bus_message *message, const ProtobufCMessage *from);

/* One field's value. */
int append_field(sd_bus_message *message, const ProtobufCMessage *from, const char *name);

/* Calls `read_value` before each variant of an a{sv}, to read or skip it. */
int dictionary_read(sd_bus_message *message,
		    int (*read_value)(sd_bus_message *message, const char *key, void *data),
		    void *data);

struct method_option {
	const char *key;
	const char *type; /* a basic one */
	void *value;      /* untouched if the key is absent */
	bool is_given;
};

/* `options` ends with a NULL key. */
int read_options(sd_bus_message *message, struct method_option *options, sd_bus_error *error);

/* For a handler to return. */
int set_error(sd_bus_error *error, const char *name, const char *text);

/* The same, with the name that suits the errno of an operation. */
int set_problem(sd_bus_error *error, int code, const struct problem *problem);

void reply_with_error(sd_bus_message *call, const char *name, const char *text);
