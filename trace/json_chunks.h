/* Cuts an input into chunks that are fit to hand to yajl. */
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "trace/input.h"

#define JSON_CHUNK_SIZE ((size_t)64 * 1024)

struct json_chunks {
	struct trace_input input;
	ARRAY_OF(unsigned char) chunk;
	bool has_begun, has_ended;
};

/* Reads the next `size` bytes into `chunk`, or fewer at the end. A leading BOM becomes spaces. */
int json_chunks_next(struct json_chunks *chunks, size_t size);

void json_chunks_deinit(struct json_chunks *chunks);
