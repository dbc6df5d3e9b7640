/* Clock snapshots in Chrome JSON: a list of judder's own after the events, by which to merge. */
#pragma once

#include "trace/json_lines.h"

#define JSON_CLOCKS_KEY "judder_clocks"

/* Start from zero. When it is full, each new snapshot replaces the last. */
struct json_clocks {
	struct trace_clocks items[256];
	size_t count;
};

/* Ignores clocks that are all 0, which is how a trace says that it has none. */
void json_clocks_add(struct json_clocks *list, const struct trace_clocks *clocks);

/* As a further member of the outermost object, unless there are none. */
void json_clocks_write(const struct json_clocks *list, struct json_lines *lines);

/* The reading that a key stands for, or NULL. */
uint64_t *json_clock_named(struct trace_clocks *clocks, const char *key, size_t length);
