/* An event's args. The model's are flat, so nested ones get keys such as "size.x" and "ids[0]". */
#include "trace/perfetto_reader_private.h"

#define MAX_DEPTH 16

/* Each member repeats its parent's key, which therefore has to be short. */
#define MAX_NESTED_KEY 256

/* Where in an arg a value is. */
struct place {
	const char *key;
	unsigned depth; /* 0 for the arg itself */
};

/* Gives the place of the next arg. */
static ALWAYS_INLINE int
make_room(struct draft *draft, struct trace_arg **out)
{
	struct room *args = &draft->reader->args;
	int r = reader_make_room(draft->reader, args, (draft->event.n_args + 1) * sizeof(**out));

	if (r < 0)
		return r;
	draft->event.args = args->data;
	*out = (struct trace_arg *)args->data + draft->event.n_args;
	return 0;
}

int
arg_append(struct draft *draft, struct trace_arg arg)
{
	struct trace_arg *place;
	int r = make_room(draft, &place);

	if (r < 0)
		return r;
	*place = arg;
	draft->event.n_args++;
	return 0;
}

void
args_forget_keys(struct reader *reader)
{
	while (reader->nested_keys.count > 0) {
		char *key = reader->nested_keys.items[--reader->nested_keys.count];

		reader->memory_used -= strlen(key) + sizeof(struct trace_arg);
		free(key);
	}
}

/* The place of a member or, without a name, an item. Its key is NULL if that is out of bounds. */
static int
step_into(struct draft *draft, struct place outer, const char *name, size_t index,
	  struct place *out)
{
	struct reader *reader = draft->reader;
	char key[MAX_NESTED_KEY], *copy;
	int r;

	*out = (struct place){ NULL, outer.depth + 1 };
	if (outer.depth >= MAX_DEPTH || strnlen(outer.key, sizeof(key)) == sizeof(key) ||
	    (name && strnlen(name, sizeof(key)) == sizeof(key)) ||
	    (size_t)(name ? snprintf(key, sizeof(key), "%s.%s", outer.key, name)
			  : snprintf(key, sizeof(key), "%s[%zu]", outer.key, index)) >=
		    sizeof(key)) {
		draft->n_details++;
		return 0;
	}
	r = reader_charge(reader, strlen(key) + sizeof(struct trace_arg));
	if (r < 0)
		return r;
	copy = strdup(key);
	if (!copy || ARRAY_APPEND(&reader->nested_keys, copy) < 0) {
		free(copy);
		return -ENOMEM;
	}
	out->key = copy;
	return 0;
}

static const char *
next_old_key(struct draft *draft, struct wire_message *keys)
{
	struct wire_field field;

	while (wire_next(keys, &field))
		if (field.tag == BYTES_FIELD(NESTED_KEY))
			return reader_text(draft->reader, &field);
	return "";
}

/* The older form of nesting, where a dictionary is a list of keys and one of values. */
static int /* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it */
read_old_value(struct draft *draft, struct place place, struct wire_message message)
{
	struct wire_message keys = message;
	struct wire_field field;
	struct place inner;
	size_t index = 0;
	int r = 0;

	while (r == 0 && wire_next(&message, &field)) {
		const char *name = NULL;

		switch (field.tag) {
		case VARINT_FIELD(NESTED_INT):
			r = arg_append(draft, TRACE_INT(place.key, (int64_t)field.value));
			break;
		case FIXED64_FIELD(NESTED_DOUBLE):
			r = arg_append(draft,
				       (struct trace_arg){ place.key, TRACE_ARG_DOUBLE,
							   .double_value = wire_double(&field) });
			break;
		case VARINT_FIELD(NESTED_BOOL):
			r = arg_append(draft, TRACE_BOOL(place.key, field.value != 0));
			break;
		case BYTES_FIELD(NESTED_STRING):
			r = arg_append(draft,
				       TRACE_STRING(place.key, reader_text(draft->reader, &field)));
			break;
		case BYTES_FIELD(NESTED_MEMBER):
			name = next_old_key(draft, &keys);
			/* fall through */
		case BYTES_FIELD(NESTED_ITEM):
			r = step_into(draft, place, name, index++, &inner);
			if (r == 0 && inner.key)
				r = read_old_value(draft, inner, wire_enter(&message, &field));
			break;
		default:
			break;
		}
	}
	return r;
}

/* False for a field that holds no plain value. */
static ALWAYS_INLINE bool
read_plain_value(struct draft *draft, const struct wire_field *field, struct trace_arg *arg)
{
	const char *key = arg->key;

	switch (field->tag) {
	case VARINT_FIELD(ARG_BOOL):
		*arg = TRACE_BOOL(key, field->value != 0);
		return true;
	case VARINT_FIELD(ARG_INT):
		*arg = TRACE_INT(key, (int64_t)field->value);
		return true;
	case VARINT_FIELD(ARG_UINT):
	case VARINT_FIELD(ARG_POINTER):
		*arg = TRACE_UINT(key, field->value);
		return true;
	case FIXED64_FIELD(ARG_DOUBLE):
		arg->type = TRACE_ARG_DOUBLE;
		arg->double_value = wire_double(field);
		return true;
	case BYTES_FIELD(ARG_STRING):
	case BYTES_FIELD(ARG_JSON):
		*arg = TRACE_STRING(key, reader_text(draft->reader, field));
		return true;
	case VARINT_FIELD(ARG_STRING_ID):
		*arg = TRACE_STRING(key, sequence_string(draft->reader, draft->sequence,
							 STRINGS_ARG_VALUES, field->value));
		return true;
	default:
		return false;
	}
}

/* Gives the key, and says whether there is a plain value. */
static ALWAYS_INLINE bool
read_plain(struct draft *draft, struct wire_message message, struct trace_arg *arg)
{
	struct wire_field field;
	bool has_value = false;

	*arg = (struct trace_arg){ .key = "" };
	while (wire_next(&message, &field)) {
		if (field.tag == VARINT_FIELD(ARG_KEY_ID))
			arg->key = sequence_string(draft->reader, draft->sequence, STRINGS_ARG_KEYS,
						   field.value);
		else if (field.tag == BYTES_FIELD(ARG_KEY))
			arg->key = reader_text(draft->reader, &field);
		else
			has_value |= read_plain_value(draft, &field, arg);
	}
	return has_value;
}

static int /* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it */
read_nested(struct draft *draft, struct place place, struct wire_message message)
{
	struct wire_field field;
	size_t index = 0;
	int r = 0;

	while (r == 0 && wire_next(&message, &field)) {
		bool is_member = field.tag == BYTES_FIELD(ARG_MEMBER), is_plain;
		struct trace_arg arg;
		struct place inner;

		if (field.tag == BYTES_FIELD(ARG_NESTED))
			r = read_old_value(draft, place, wire_enter(&message, &field));
		draft->n_details += field.tag == BYTES_FIELD(ARG_PROTO);
		if (!is_member && field.tag != BYTES_FIELD(ARG_ITEM))
			continue;
		is_plain = read_plain(draft, wire_enter(&message, &field), &arg);
		r = step_into(draft, place, is_member ? arg.key : NULL, index++, &inner);
		if (r < 0 || !inner.key)
			continue;
		arg.key = inner.key;
		r = is_plain ? arg_append(draft, arg)
			     : read_nested(draft, inner, wire_enter(&message, &field));
	}
	return r;
}

int
arg_read(struct draft *draft, const uint8_t *data, size_t size)
{
	struct wire_message message = { data, data + size, &draft->reader->broken };
	struct trace_arg *arg;
	int r = make_room(draft, &arg);

	if (r < 0)
		return r;
	if (UNLIKELY(!read_plain(draft, message, arg)))
		return read_nested(draft, (struct place){ arg->key, 0 }, message);
	draft->event.n_args++;
	return 0;
}
