/* Walks through a JSON document of any size, telling of each value together with its key. */
#pragma once

#include <stdbool.h>

#include "trace/input.h"

#define JSON_WALK_MAX_DEPTH 128

enum json_type {
	JSON_NULL,
	JSON_BOOL,
	JSON_NUMBER,
	JSON_STRING,
	JSON_OBJECT,
	JSON_ARRAY,
};

/* The texts last only for the call. */
struct json_value {
	enum json_type type;
	const char *key;  /* "" in an array */
	const char *text; /* of a string or number; "true" or "false"; or else "" */
};

/*
 * Each object and array is a `place` of the visitor's choosing, and the document is in place 0.
 * A negative errno from either function ends the walk.
 */
struct json_visitor {
	/* For an object or array, it returns the place that its members are in. */
	int (*visit)(void *context, int place, const struct json_value *value);
	int (*leave)(void *context, int place);
	void *context;
};

/* -EILSEQ where the document breaks off or stops being JSON, and -ELOOP where it is too deep. */
int json_walk(struct trace_input input, struct json_visitor visitor);

/* A way from one place into an object or array. */
struct json_path {
	int from;
	enum json_type type;
	const char *key; /* NULL for any */
	int to;
};

/* The place that the value leads to, or 0 if no path does. */
int json_follow(const struct json_path *paths, size_t count, int place,
		const struct json_value *value);

bool json_has_key(const struct json_value *value, const char *key);

/* NAN unless it is a number, and one that can be summed and squared. */
double json_number_of(const struct json_value *value);
