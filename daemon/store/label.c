#include "daemon/store/label.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/frame_events.h"
#include "base/real.h"
#include "base/text.h"
#include "trace/perfetto_fields.h"
#include "trace/perfetto_wire.h"

#define KEY_PREFIX "judder."

enum field_type {
	TEXT,
	NUMBER,
	PID,
	SEVERITY,
	KIND
};

#define FIELD(key, type, member)                                      \
	{                                                             \
		KEY_PREFIX key, type, offsetof(struct label, member), \
			sizeof(((struct label *)NULL)->member)        \
	}

/* Readers guess a file's format from its first bytes, so other people's text comes last. */
static const struct field {
	const char *key;
	enum field_type type;
	size_t offset, size;
} fields[] = {
	FIELD("serial", NUMBER, serial),
	FIELD("wall_ns", NUMBER, wall_ns),
	FIELD("age_ns", NUMBER, age_ns),
	FIELD("boottime_ns", NUMBER, incident.at_ns),
	FIELD("boot_id", TEXT, boot_id),
	FIELD(ARG_INCIDENT_KIND, KIND, incident.kind),
	FIELD("ad_hoc", NUMBER, is_ad_hoc),
	FIELD("firings", NUMBER, incident.n_firings),
	FIELD("severity", SEVERITY, incident.severity),
	FIELD("pid", PID, incident.pid),
	FIELD("uid", NUMBER, uid),
	FIELD("file", TEXT, file_name),
	FIELD("session", TEXT, session),
	FIELD(ARG_INCIDENT_TRIGGER, TEXT, incident.trigger),
	FIELD(ARG_INCIDENT_APP, TEXT, incident.app),
	FIELD("surface", TEXT, incident.surface),
	FIELD(ARG_INCIDENT_DETAIL, TEXT, incident.detail),
	FIELD(ARG_INCIDENT_NOTE, TEXT, incident.note),
	FIELD(ARG_INCIDENT_CAUSE, TEXT, incident.cause),
	FIELD(ARG_INCIDENT_EXPLANATION, TEXT, incident.explanation),
};

_Static_assert(sizeof(struct label) + ARRAY_SIZE(fields) * 40 <= LABEL_MAX_BYTES, "labels fit");

static uint8_t *
put_value(uint8_t *out, const struct field *field, const struct label *label)
{
	const void *value = (const char *)label + field->offset;
	char number[32];

	switch (field->type) {
	case NUMBER:
		return wire_put_varint(out, ATTRIBUTE_NUMBER, *(const uint64_t *)value);
	case PID:
		return wire_put_varint(out, ATTRIBUTE_NUMBER, (uint64_t)label->incident.pid);
	case SEVERITY:
		snprintf(number, sizeof(number), "%.9g", label->incident.severity);
		return wire_put_string(out, ATTRIBUTE_STRING, number);
	case KIND:
		return wire_put_string(out, ATTRIBUTE_STRING,
				       incident_kind_name(label->incident.kind));
	default:
		return wire_put_string(out, ATTRIBUTE_STRING, value);
	}
}

size_t
label_encode(const struct label *label, uint8_t out[LABEL_MAX_BYTES])
{
	uint8_t *packet = wire_open(out, FILE_PACKET);
	uint8_t *list = wire_open(packet, PACKET_ATTRIBUTES), *at = list;

	for (const struct field *field = fields; field < fields + ARRAY_SIZE(fields); field++) {
		uint8_t *item;

		if (field->type == TEXT && ((const char *)label)[field->offset] == '\0')
			continue;
		item = wire_open(at, ATTRIBUTES_ITEM);
		at = wire_put_string(item, ATTRIBUTE_KEY, field->key);
		at = wire_close(item, put_value(at, field, label));
	}
	return (size_t)(wire_close(packet, wire_close(list, at)) - out);
}

static void
copy_text(char *out, size_t size, const struct wire_field *text)
{
	size_t length = text->tag == BYTES_FIELD(ATTRIBUTE_STRING) ? MIN(text->value, size - 1) : 0;

	memcpy(out, text->data, length);
	text_make_utf8(out, length);
	out[length] = '\0';
}

static void
take_value(struct label *label, const struct field *field, const struct wire_field *value)
{
	void *target = (char *)label + field->offset;
	char text[32];

	copy_text(text, sizeof(text), value);
	switch (field->type) {
	case NUMBER:
		*(uint64_t *)target = value->value;
		break;
	case PID:
		label->incident.pid = (int32_t)value->value;
		break;
	case SEVERITY:
		label->incident.severity = real_max(strtod(text, NULL), 0);
		break;
	case KIND:
		for (enum incident_kind kind = 0; kind <= INCIDENT_RECOVERED; kind++)
			if (strcmp(text, incident_kind_name(kind)) == 0)
				label->incident.kind = kind;
		break;
	case TEXT:
		copy_text(target, field->size, value);
	}
}

/* Steps into the message's next field, which must be this one. */
static bool
enter(struct wire_message *message, unsigned number, struct wire_message *inner)
{
	struct wire_field field;

	if (!wire_next(message, &field) || field.tag != BYTES_FIELD(number))
		return false;
	*inner = wire_enter(message, &field);
	return true;
}

bool
label_decode(const uint8_t *data, size_t size, struct label *out)
{
	bool is_broken = false;
	struct wire_message file = { data, data + size, &is_broken }, packet, list, item;
	struct wire_field key, value;

	*out = (struct label){ 0 };
	if (!enter(&file, FILE_PACKET, &packet) || !enter(&packet, PACKET_ATTRIBUTES, &list))
		return false;
	while (enter(&list, ATTRIBUTES_ITEM, &item) && wire_next(&item, &key) &&
	       key.tag == BYTES_FIELD(ATTRIBUTE_KEY) && wire_next(&item, &value))
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			if (wire_is_text(&key, fields[i].key))
				take_value(out, &fields[i], &value);
	return !is_broken && out->file_name[0];
}
