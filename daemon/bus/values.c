#include "daemon/bus/values.h"

#include <string.h>

#include "base/text.h"
#include "daemon/bus/parts.h"

/* U+FDD0 to U+FDEF, and the last two of each plane: valid UTF-8 that sd-bus refuses. */
static bool
is_noncharacter(const unsigned char *bytes, size_t length)
{
	if (length == 3 && bytes[0] == 0xef && bytes[1] == 0xb7)
		return bytes[2] >= 0x90 && bytes[2] <= 0xaf;
	return length >= 3 && (bytes[length - 3] & 0xf) == 0xf && bytes[length - 2] == 0xbf &&
	       bytes[length - 1] >= 0xbe;
}

static char *
copy_for_bus(const char *text)
{
	char *copy = strdup(text);
	size_t size = strlen(text);

	for (size_t at = 0; copy && at < size;) {
		size_t length = utf8_sequence_length(copy + at, size - at);

		if (length == 0 || is_noncharacter((unsigned char *)copy + at, length))
			copy[at++] = '?';
		else
			at += length;
	}
	return copy;
}

int
append_text(sd_bus_message *message, const char *text)
{
	autofree char *copy = copy_for_bus(text);

	return copy ? sd_bus_message_append_basic(message, 's', copy) : -ENOMEM;
}

static int
append_basic(sd_bus_message *message, char type, const void *value)
{
	return type == 's' ? append_text(message, value)
			   : sd_bus_message_append_basic(message, type, value);
}

static int
open_entry(sd_bus_message *message, const char *key, const char *signature)
{
	int r = sd_bus_message_open_container(message, 'e', "sv");

	if (r >= 0)
		r = sd_bus_message_append_basic(message, 's', key);
	return r < 0 ? r : sd_bus_message_open_container(message, 'v', signature);
}

static int
close_entry(sd_bus_message *message)
{
	int r = sd_bus_message_close_container(message);

	return r < 0 ? r : sd_bus_message_close_container(message);
}

int
append_entry(sd_bus_message *message, const char *key, char type, const void *value)
{
	int r = open_entry(message, key, (char[]){ type, '\0' });

	if (r >= 0)
		r = append_basic(message, type, value);
	return r < 0 ? r : close_entry(message);
}

/* A field of any other type is left out. */
static const struct {
	const char *array_signature; /* past its 'a', that of one value */
	size_t size;
} field_types[PROTOBUF_C_TYPE_MESSAGE + 1] = {
	[PROTOBUF_C_TYPE_INT32] = { "ai", sizeof(int32_t) },
	[PROTOBUF_C_TYPE_UINT32] = { "au", sizeof(uint32_t) },
	[PROTOBUF_C_TYPE_INT64] = { "ax", sizeof(int64_t) },
	[PROTOBUF_C_TYPE_UINT64] = { "at", sizeof(uint64_t) },
	[PROTOBUF_C_TYPE_DOUBLE] = { "ad", sizeof(double) },
	[PROTOBUF_C_TYPE_BOOL] = { "ab", sizeof(protobuf_c_boolean) },
	[PROTOBUF_C_TYPE_STRING] = { "as", sizeof(char *) },
	[PROTOBUF_C_TYPE_MESSAGE] = { "aa{sv}", sizeof(ProtobufCMessage *) },
};

static const void *
member(const ProtobufCMessage *from, unsigned offset)
{
	return (const char *)from + offset;
}

static bool
is_pointer(const ProtobufCFieldDescriptor *field)
{
	return field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_MESSAGE;
}

static bool
is_present(const ProtobufCMessage *from, const ProtobufCFieldDescriptor *field)
{
	if (field->label == PROTOBUF_C_LABEL_REPEATED)
		return true;
	if (is_pointer(field))
		return *(const void *const *)member(from, field->offset) != NULL;
	return field->label == PROTOBUF_C_LABEL_REQUIRED ||
	       *(const protobuf_c_boolean *)member(from, field->quantifier_offset);
}

/* NOLINTBEGIN(misc-no-recursion): no message of control.proto contains itself */
static int
append_item(sd_bus_message *message, const ProtobufCFieldDescriptor *field, const void *item)
{
	if (is_pointer(field))
		item = *(const void *const *)item;
	if (field->type == PROTOBUF_C_TYPE_MESSAGE)
		return append_dictionary(message, item);
	return append_basic(message, field_types[field->type].array_signature[1], item);
}

static int
append_value(sd_bus_message *message, const ProtobufCMessage *from,
	     const ProtobufCFieldDescriptor *field)
{
	const char *items;
	size_t count;
	int r;

	if (field->label != PROTOBUF_C_LABEL_REPEATED)
		return append_item(message, field, member(from, field->offset));
	items = *(const char *const *)member(from, field->offset);
	count = *(const size_t *)member(from, field->quantifier_offset);
	r = sd_bus_message_open_container(message, 'a',
					  field_types[field->type].array_signature + 1);
	for (size_t i = 0; r >= 0 && i < count; i++)
		r = append_item(message, field, items + i * field_types[field->type].size);
	return r < 0 ? r : sd_bus_message_close_container(message);
}

int
append_field(sd_bus_message *message, const ProtobufCMessage *from, const char *name)
{
	const ProtobufCFieldDescriptor *field =
		protobuf_c_message_descriptor_get_field_by_name(from->descriptor, name);

	return field && is_present(from, field) ? append_value(message, from, field) : -ENODATA;
}

int
append_dictionary(sd_bus_message *message, const ProtobufCMessage *from)
{
	int r = sd_bus_message_open_container(message, 'a', "{sv}");

	for (unsigned i = 0; r >= 0 && i < from->descriptor->n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &from->descriptor->fields[i];
		const char *signature = field_types[field->type].array_signature;

		if (!signature || !is_present(from, field))
			continue;
		r = open_entry(message, field->name,
			       signature + (field->label != PROTOBUF_C_LABEL_REPEATED));
		if (r >= 0)
			r = append_value(message, from, field);
		if (r >= 0)
			r = close_entry(message);
	}
	return r < 0 ? r : sd_bus_message_close_container(message);
}
/* NOLINTEND(misc-no-recursion) */

int
dictionary_read(sd_bus_message *message,
		int (*read_value)(sd_bus_message *message, const char *key, void *data), void *data)
{
	int r = sd_bus_message_enter_container(message, 'a', "{sv}");

	while (r >= 0 && (r = sd_bus_message_enter_container(message, 'e', "sv")) > 0) {
		const char *key;

		r = sd_bus_message_read_basic(message, 's', &key);
		if (r >= 0)
			r = read_value(message, key, data);
		if (r >= 0)
			r = sd_bus_message_exit_container(message);
	}
	return r < 0 ? r : sd_bus_message_exit_container(message);
}

struct option_reader {
	struct method_option *options;
	struct problem problem;
};

static int
read_option(sd_bus_message *message, const char *key, void *data)
{
	struct option_reader *reader = data;
	struct method_option *option = reader->options;
	const char *type = "";
	char keys[128] = "";

	for (; option->key && strcmp(option->key, key) != 0; option++) {
		size_t used = strlen(keys);

		snprintf(keys + used, sizeof(keys) - used, "%s%s", used ? ", " : "", option->key);
	}
	if (!option->key)
		return problem_set(&reader->problem, -EINVAL, "%s has no option '%.63s'; it has %s",
				   sd_bus_message_get_member(message), key, *keys ? keys : "none");
	if (option->is_given)
		return problem_set(&reader->problem, -EINVAL, "the option '%s' is given twice",
				   key);
	option->is_given = true;
	if (sd_bus_message_peek_type(message, NULL, &type) <= 0 || strcmp(type, option->type) != 0)
		return problem_set(&reader->problem, -EINVAL,
				   "the option '%s' has the type '%s', and not '%.63s'", key,
				   option->type, type);
	return sd_bus_message_read(message, "v", option->type, option->value);
}

int
read_options(sd_bus_message *message, struct method_option *options, sd_bus_error *error)
{
	struct option_reader reader = { options, { "an option holds a Unicode noncharacter" } };

	if (dictionary_read(message, read_option, &reader) < 0)
		return set_problem(error, -EINVAL, &reader.problem);
	return 0;
}

int
set_error(sd_bus_error *error, const char *name, const char *text)
{
	autofree char *copy = copy_for_bus(text);

	return sd_bus_error_set(error, name, copy);
}

int
set_problem(sd_bus_error *error, int code, const struct problem *problem)
{
	switch (-code) {
	case EINVAL:
		return set_error(error, SD_BUS_ERROR_INVALID_ARGS, problem->text);
	case EBUSY:
	case ENOSPC:
		return set_error(error, SD_BUS_ERROR_LIMITS_EXCEEDED, problem->text);
	case ENOENT:
		return set_error(error, BUS_ERROR("NoSuchSession"), problem->text);
	case EEXIST:
		return set_error(error, BUS_ERROR("SessionExists"), problem->text);
	case ESHUTDOWN:
		return set_error(error, BUS_ERROR("ShuttingDown"), problem->text);
	default:
		return set_error(error, BUS_ERROR("Failed"), problem->text);
	}
}

void
reply_with_error(sd_bus_message *call, const char *name, const char *text)
{
	CLEANUP(sd_bus_error_free) sd_bus_error error = SD_BUS_ERROR_NULL;

	set_error(&error, name, text);
	sd_bus_reply_method_error(call, &error);
}
