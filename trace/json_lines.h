/* The JSON writer's output: objects, a line each, as the items of one array. */
#pragma once

#include <yajl/yajl_gen.h>

#include "trace/event.h"

/* Where an event is. Of the processes that held one pid, the first is holder 1. */
struct json_place {
	int32_t pid, tid;
	uint32_t holder;
};

struct json_lines {
	yajl_gen generator;
	struct trace_output output;
	int error; /* the first; nothing is written after it */
	bool has_lines;
	uint64_t flushed; /* bytes */
	size_t used;
	char buffer[64 * 1024];
};

/* Of zeroed memory, which must not move. */
int json_lines_init(struct json_lines *lines, struct trace_output output);
void json_lines_deinit(struct json_lines *lines);

/* Each returns `error`. */
int json_lines_flush(struct json_lines *lines);
int json_line_close(struct json_lines *lines);

void json_lines_raw(struct json_lines *lines, const char *text, size_t length);

/* Starts an event's line. */
void json_line_open(struct json_lines *lines, const char *phase, uint64_t ts_ns,
		    struct json_place place);

/* Members of the open object. */
void json_put_string(struct json_lines *lines, const char *key, const char *value);
void json_put_id(struct json_lines *lines, const char *key, uint64_t id);
void json_put_microseconds(struct json_lines *lines, const char *key, uint64_t ns);
void json_put_arg(struct json_lines *lines, const struct trace_arg *arg);
void json_object_open(struct json_lines *lines, const char *key);
void json_object_close(struct json_lines *lines);
