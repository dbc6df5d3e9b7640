#include "trace/json_lines.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/decimal.h"
#include "base/macros.h"

int
json_lines_flush(struct json_lines *lines)
{
	if (lines->error == 0 && lines->used > 0)
		lines->error =
			lines->output.write(lines->output.context, lines->buffer, lines->used);
	lines->flushed += lines->used;
	lines->used = 0;
	return lines->error;
}

void
json_lines_raw(struct json_lines *lines, const char *text, size_t length)
{
	while (UNLIKELY(length > sizeof(lines->buffer) - lines->used)) {
		size_t part = sizeof(lines->buffer) - lines->used;

		memcpy(lines->buffer + lines->used, text, part);
		lines->used += part;
		json_lines_flush(lines);
		text += part;
		length -= part;
	}
	memcpy(lines->buffer + lines->used, text, length);
	lines->used += length;
}

static void
print(void *lines, const char *text, size_t length)
{
	json_lines_raw(lines, text, length);
}

int
json_lines_init(struct json_lines *lines, struct trace_output output)
{
	lines->output = output;
	lines->generator = yajl_gen_alloc(NULL);
	if (!lines->generator)
		return -ENOMEM;
	yajl_gen_config(lines->generator, yajl_gen_print_callback, print, lines);
	return 0;
}

void
json_lines_deinit(struct json_lines *lines)
{
	if (lines->generator)
		yajl_gen_free(lines->generator);
}

/* yajl only fails on calls out of order, so its results go unchecked. */
static void
put_text(struct json_lines *lines, const char *text)
{
	yajl_gen_string(lines->generator, (const unsigned char *)text, strlen(text));
}

static void
put_integer(struct json_lines *lines, uint64_t bits, bool is_negative)
{
	char text[DECIMAL_SIZE], *end = text + sizeof(text);
	char *start = decimal_digits(end, is_negative ? 0 - bits : bits, 1);

	if (is_negative)
		*--start = '-';
	yajl_gen_number(lines->generator, start, (size_t)(end - start));
}

/* yajl's own prints 0.1 with twenty digits. */
static void
put_double(struct json_lines *lines, double value)
{
	char text[DECIMAL_SIZE];

	if (!isfinite(value)) {
		put_text(lines, isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
		return;
	}
	decimal_from_double(text, value);
	/* It must not be read back as an integer. */
	if (!strpbrk(text, ".e"))
		memcpy(text + strlen(text), ".0", sizeof(".0"));
	yajl_gen_number(lines->generator, text, strlen(text));
}

void
json_put_string(struct json_lines *lines, const char *key, const char *value)
{
	put_text(lines, key);
	put_text(lines, value);
}

void
json_put_id(struct json_lines *lines, const char *key, uint64_t id)
{
	char text[DECIMAL_SIZE];

	snprintf(text, sizeof(text), "0x%" PRIx64, id);
	json_put_string(lines, key, text);
}

void
json_put_microseconds(struct json_lines *lines, const char *key, uint64_t ns)
{
	char text[DECIMAL_SIZE], *end = text + sizeof(text), *start = end;

	if (ns % NS_PER_US) {
		start = decimal_digits(end, ns % NS_PER_US, 3);
		*--start = '.';
	}
	start = decimal_digits(start, ns / NS_PER_US, 1);
	put_text(lines, key);
	yajl_gen_number(lines->generator, start, (size_t)(end - start));
}

void
json_put_arg(struct json_lines *lines, const struct trace_arg *arg)
{
	put_text(lines, arg->key);
	switch (arg->type) {
	case TRACE_ARG_INT:
		put_integer(lines, (uint64_t)arg->int_value, arg->int_value < 0);
		break;
	case TRACE_ARG_UINT:
		put_integer(lines, arg->uint_value, false);
		break;
	case TRACE_ARG_DOUBLE:
		put_double(lines, arg->double_value);
		break;
	case TRACE_ARG_BOOL:
		yajl_gen_bool(lines->generator, arg->bool_value);
		break;
	case TRACE_ARG_STRING:
		put_text(lines, arg->string_value);
		break;
	}
}

void
json_object_open(struct json_lines *lines, const char *key)
{
	put_text(lines, key);
	yajl_gen_map_open(lines->generator);
}

void
json_object_close(struct json_lines *lines)
{
	yajl_gen_map_close(lines->generator);
}

void
json_line_open(struct json_lines *lines, const char *phase, uint64_t ts_ns, struct json_place place)
{
	/* yajl breaks lines either nowhere or everywhere, so to it each line is a document. */
	yajl_gen_reset(lines->generator, lines->has_lines ? ",\n" : "\n");
	lines->has_lines = true;
	yajl_gen_map_open(lines->generator);
	json_put_string(lines, "ph", phase);
	json_put_microseconds(lines, "ts", ts_ns);
	json_put_arg(lines, &TRACE_INT("pid", place.pid));
	json_put_arg(lines, &TRACE_INT("tid", place.tid));
	if (place.holder > 1)
		json_put_arg(lines, &TRACE_UINT("holder", place.holder));
}

int
json_line_close(struct json_lines *lines)
{
	yajl_gen_map_close(lines->generator);
	return lines->error;
}
