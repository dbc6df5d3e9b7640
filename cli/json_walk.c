#include "cli/json_walk.h"

#include <math.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "trace/json_chunks.h"

/* Far past any measurement, and far enough below overflow for sums and squares. */
#define MAX_MAGNITUDE 1e100

/* yajl reads an unfinished token again with each chunk, so a huge one would cost its square. */
#define MAX_TOKEN_CHUNKS 256

typedef ARRAY_OF(char) text_buffer;

struct walk {
	struct json_visitor visitor;
	int places[JSON_WALK_MAX_DEPTH + 1];
	size_t depth;
	text_buffer key, text;
	unsigned n_idle_chunks;
	int error;
};

/* yajl's callbacks return whether to go on. */
static int
goes_on(struct walk *walk, int r)
{
	walk->n_idle_chunks = 0;
	walk->error = MIN(r, 0);
	return r >= 0;
}

static int
store(text_buffer *buffer, const void *text, size_t length)
{
	if (ARRAY_RESERVE(buffer, length + 1) < 0)
		return -ENOMEM;
	memcpy(buffer->items, text, length);
	buffer->items[length] = '\0';
	return 0;
}

static int
visit(struct walk *walk, enum json_type type, const void *text, size_t length)
{
	int r = store(&walk->text, text, length);
	struct json_value value = { type, walk->key.items, walk->text.items };

	if (r < 0)
		return r;
	if (type == JSON_STRING)
		text_make_utf8(walk->text.items, length);
	r = walk->visitor.visit(walk->visitor.context, walk->places[walk->depth], &value);
	walk->key.items[0] = '\0';
	return r;
}

static int
on_null(void *walk)
{
	return goes_on(walk, visit(walk, JSON_NULL, "", 0));
}

static int
on_bool(void *walk, int value)
{
	const char *text = value ? "true" : "false";

	return goes_on(walk, visit(walk, JSON_BOOL, text, strlen(text)));
}

static int
on_number(void *walk, const char *text, size_t length)
{
	return goes_on(walk, visit(walk, JSON_NUMBER, text, length));
}

static int
on_string(void *walk, const unsigned char *text, size_t length)
{
	return goes_on(walk, visit(walk, JSON_STRING, text, length));
}

static int
on_key(void *context, const unsigned char *text, size_t length)
{
	struct walk *walk = context;
	int r = store(&walk->key, text, length);

	if (r == 0)
		text_make_utf8(walk->key.items, length);
	return goes_on(walk, r);
}

static int
enter(struct walk *walk, enum json_type type)
{
	int place = walk->depth < JSON_WALK_MAX_DEPTH ? visit(walk, type, "", 0) : -ELOOP;

	if (place >= 0)
		walk->places[++walk->depth] = place;
	return goes_on(walk, place);
}

static int
on_object(void *walk)
{
	return enter(walk, JSON_OBJECT);
}

static int
on_array(void *walk)
{
	return enter(walk, JSON_ARRAY);
}

static int
on_end(void *context)
{
	struct walk *walk = context;

	return goes_on(walk,
		       walk->visitor.leave(walk->visitor.context, walk->places[walk->depth--]));
}

static int
parse(struct walk *walk, yajl_handle parser, struct trace_input input)
{
	CLEANUP(json_chunks_deinit) struct json_chunks chunks = { .input = input };
	int r;

	while ((r = json_chunks_next(&chunks, JSON_CHUNK_SIZE)) == 0 && chunks.chunk.count > 0)
		if (++walk->n_idle_chunks > MAX_TOKEN_CHUNKS ||
		    yajl_parse(parser, chunks.chunk.items, chunks.chunk.count) != yajl_status_ok)
			return walk->error ?: -EILSEQ;
	if (r < 0)
		return r;
	return yajl_complete_parse(parser) == yajl_status_ok ? 0 : walk->error ?: -EILSEQ;
}

int
json_walk(struct trace_input input, struct json_visitor visitor)
{
	static const yajl_callbacks callbacks = {
		.yajl_null = on_null,
		.yajl_boolean = on_bool,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_start_map = on_object,
		.yajl_map_key = on_key,
		.yajl_end_map = on_end,
		.yajl_start_array = on_array,
		.yajl_end_array = on_end,
	};
	struct walk walk = { .visitor = visitor };
	yajl_handle parser = yajl_alloc(&callbacks, NULL, &walk);
	int r = parser ? store(&walk.key, "", 0) : -ENOMEM;

	if (r == 0)
		r = parse(&walk, parser, input);
	if (parser)
		yajl_free(parser);
	free(walk.key.items);
	free(walk.text.items);
	return r;
}

int
json_follow(const struct json_path *paths, size_t count, int place, const struct json_value *value)
{
	for (size_t i = 0; i < count; i++)
		if (paths[i].from == place && paths[i].type == value->type &&
		    (!paths[i].key || json_has_key(value, paths[i].key)))
			return paths[i].to;
	return 0;
}

bool
json_has_key(const struct json_value *value, const char *key)
{
	return strcmp(value->key, key) == 0;
}

double
json_number_of(const struct json_value *value)
{
	double number = value->type == JSON_NUMBER ? strtod(value->text, NULL) : NAN;

	return fabs(number) <= MAX_MAGNITUDE ? number : NAN;
}
