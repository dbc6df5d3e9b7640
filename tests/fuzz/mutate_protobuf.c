/* Changes one field of a message at any depth, and mends the lengths around it. */
#include <float.h>
#include <math.h>

#include "base/cleanup.h"
#include "tests/fuzz/mutate.h"
#include "trace/perfetto_wire.h"

#define MAX_DEPTH 8
#define MAX_GROWTH 64 /* of one field, unless it is repeated */

static size_t
count_fields(const uint8_t *data, size_t size)
{
	bool is_broken = false;
	struct wire_message message = { data, data + size, &is_broken };
	struct wire_field field;
	size_t count = 0;

	while (wire_next(&message, &field))
		count++;
	return is_broken ? 0 : count;
}

static uint8_t *put_message(uint8_t *out, const uint8_t *data, size_t size, unsigned depth,
			    unsigned *seed);

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it */
static uint8_t *
put_changed(uint8_t *out, const struct wire_field *field, unsigned depth, unsigned *seed)
{
	static const double odd[] = { NAN, INFINITY, -INFINITY, DBL_MAX, -DBL_MAX, DBL_MIN, 1e19 };
	unsigned number = (unsigned)(field->tag >> 3) & 0xffff;
	uint64_t edge = pick_edge(seed);
	size_t size = field->value;
	uint8_t *body;

	if ((field->tag & 7) == WIRE_FIXED64)
		return pick(seed, 2) ? wire_put_double(out, number, odd[edge % ARRAY_SIZE(odd)])
				     : wire_put_fixed64(out, number, edge);
	if ((field->tag & 7) != WIRE_BYTES)
		return wire_put_varint(out, number, pick(seed, 4) ? edge : field->value + edge);
	body = wire_open(out, number);
	if (depth < MAX_DEPTH && pick(seed, 8) && count_fields(field->data, size) > 0)
		return wire_close(body, put_message(body, field->data, size, depth + 1, seed));
	memcpy(body, field->data, size);
	return wire_close(body, body + LLVMFuzzerMutate(body, size, size + MAX_GROWTH));
}

static uint8_t *
put_message(uint8_t *out, const uint8_t *data, size_t size, unsigned depth, unsigned *seed)
{
	bool is_broken = false;
	struct wire_message message = { data, data + size, &is_broken };
	const uint8_t *start = data;
	struct wire_field field = { 0 };

	for (size_t n = pick(seed, count_fields(data, size)) + 1; n > 0; n--) {
		start = message.at;
		wire_next(&message, &field);
	}
	out = mempcpy(out, data, (size_t)(start - data));
	switch (pick(seed, 16)) {
	case 0: /* dropped */
		break;
	case 1: /* a new one before it */
		out = wire_put_varint(out, 1 + pick(seed, 60), pick_edge(seed));
		message.at = start;
		break;
	case 2: /* the same, under another number */
		field.tag = WIRE_TAG(1 + pick(seed, 60), field.tag & 7);
		/* fall through */
	case 3: /* a changed copy before it */
		message.at = start;
		/* fall through */
	default:
		out = put_changed(out, &field, depth, seed);
	}
	return mempcpy(out, message.at, (size_t)(message.end - message.at));
}
/* NOLINTEND(misc-no-recursion) */

size_t
LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	autofree uint8_t *out = NULL;

	if (pick(&seed, 8) && count_fields(data, size) > 0) {
		size_t length;

		/* A field may be repeated at each depth. */
		out = malloc((MAX_DEPTH + 2) * (size + 2 * MAX_GROWTH));
		REQUIRE(out);
		length = (size_t)(put_message(out, data, size, 0, &seed) - out);
		if (length > 0 && length <= max_size) {
			memcpy(data, out, length);
			return length;
		}
	}
	return LLVMFuzzerMutate(data, size, max_size);
}
