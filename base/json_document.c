#include "base/json_document.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <yajl/yajl_gen.h>

#include "base/clock.h"
#include "base/decimal.h"
#include "base/text.h"

/* yajl only fails on calls out of order, so its results go unchecked. */
struct json_document {
	yajl_gen generator;
	FILE *out;
	int error;
};

/* yajl escapes the C0 controls, but not DEL or C1. It never splits a character between calls. */
static void
print(void *context, const char *text, size_t length)
{
	const unsigned char *bytes = (const unsigned char *)text;
	FILE *out = context;

	for (size_t i = 0; i < length; i++) {
		if (bytes[i] == 0xc2 && i + 1 < length && bytes[i + 1] < 0xa0)
			fprintf(out, "\\u%04X", bytes[++i]);
		else if (bytes[i] == 0x7f)
			fputs("\\u007F", out);
		else
			putc_unlocked(bytes[i], out);
	}
}

struct json_document *
json_document_new(FILE *out)
{
	autofree struct json_document *json = calloc(1, sizeof(*json));

	if (!json)
		return NULL;
	json->out = out;
	json->generator = yajl_gen_alloc(NULL);
	if (!json->generator)
		return NULL;
	yajl_gen_config(json->generator, yajl_gen_beautify, 1);
	yajl_gen_config(json->generator, yajl_gen_indent_string, "  ");
	yajl_gen_config(json->generator, yajl_gen_print_callback, print, out);
	return STEAL(json);
}

struct json_document *
json_line_new(FILE *out)
{
	struct json_document *json = json_document_new(out);

	if (json)
		yajl_gen_config(json->generator, yajl_gen_beautify, 0);
	return json;
}

void
json_document_free(struct json_document *json)
{
	if (json)
		yajl_gen_free(json->generator);
	free(json);
}

int
json_document_status(const struct json_document *json)
{
	return json->error;
}

static bool
is_ascii(const char *text)
{
	while (*text && (unsigned char)*text < 0x80)
		text++;
	return !*text;
}

static void
put_text(struct json_document *json, const char *text)
{
	autofree char *repaired = NULL;

	if (!is_ascii(text)) {
		repaired = strdup(text);
		if (repaired)
			text_make_utf8(repaired, strlen(repaired));
		else
			json->error = -ENOMEM;
		text = repaired ? repaired : "";
	}
	yajl_gen_string(json->generator, (const unsigned char *)text, strlen(text));
}

static void
put_key(struct json_document *json, const char *key)
{
	if (key)
		put_text(json, key);
}

static void
put_verbatim(struct json_document *json, const char *key, const char *text)
{
	put_key(json, key);
	yajl_gen_number(json->generator, text, strlen(text));
}

void
json_begin_object(struct json_document *json, const char *key)
{
	put_key(json, key);
	yajl_gen_map_open(json->generator);
}

void
json_end_object(struct json_document *json)
{
	yajl_gen_map_close(json->generator);
}

void
json_begin_array(struct json_document *json, const char *key)
{
	put_key(json, key);
	yajl_gen_array_open(json->generator);
}

void
json_end_array(struct json_document *json)
{
	yajl_gen_array_close(json->generator);
}

void
json_add_string(struct json_document *json, const char *key, const char *value)
{
	put_key(json, key);
	put_text(json, value);
}

void
json_add_null(struct json_document *json, const char *key)
{
	put_verbatim(json, key, "null");
}

void
json_add_string_or_null(struct json_document *json, const char *key, const char *value)
{
	if (value[0])
		json_add_string(json, key, value);
	else
		json_add_null(json, key);
}

void
json_add_strings(struct json_document *json, const char *key, const char *const *values,
		 size_t count)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < count; i++)
		put_text(json, values[i]);
	json_end_array(json);
}

void
json_add_bool(struct json_document *json, const char *key, bool value)
{
	put_key(json, key);
	yajl_gen_bool(json->generator, value);
}

void
json_add_integer(struct json_document *json, const char *key, int64_t value)
{
	char text[DECIMAL_SIZE];

	decimal_from_integer(text, value);
	put_verbatim(json, key, text);
}

void
json_add_count(struct json_document *json, const char *key, uint64_t value)
{
	char text[DECIMAL_SIZE] = "";

	put_verbatim(json, key, decimal_digits(text + sizeof(text) - 1, value, 1));
}

void
json_add_seconds(struct json_document *json, const char *key, uint64_t ns)
{
	char text[DECIMAL_SIZE];

	snprintf(text, sizeof(text), "%" PRIu64 ".%09" PRIu64, ns / NS_PER_S, ns % NS_PER_S);
	put_verbatim(json, key, text);
}

void
json_add_number(struct json_document *json, const char *key, double value)
{
	char text[DECIMAL_SIZE] = "null";

	if (isfinite(value))
		decimal_from_double(text, value);
	put_verbatim(json, key, text);
}

void
json_add_numbers(struct json_document *json, const char *key, const double *values, size_t count)
{
	char text[BUFSIZ];
	size_t used = 0;

	/* To yajl the array is one number, or it would give each of millions a line. */
	put_verbatim(json, key, "[");
	for (size_t i = 0; i < count; i++) {
		if (sizeof(text) - used <= DECIMAL_SIZE) {
			fwrite(text, 1, used, json->out);
			used = 0;
		}
		if (i > 0)
			text[used++] = ',';
		used += decimal_from_double(text + used, values[i]);
	}
	text[used++] = ']';
	fwrite(text, 1, used, json->out);
}
