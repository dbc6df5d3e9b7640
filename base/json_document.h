/*
 * One indented JSON document, strict and safe on a terminal whatever its strings hold. A NULL key
 * is for an element of an array, or for the document itself. Write errors stay in the FILE.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

struct json_document;

/* NULL if memory is short. */
struct json_document *json_document_new(FILE *out);
/* The same on one line, which the caller ends. */
struct json_document *json_line_new(FILE *out);
void json_document_free(struct json_document *json);
DEFINE_CLEANUP(struct json_document *, json_document_free)

/* 0, or -ENOMEM if a string was left out for that reason. */
int json_document_status(const struct json_document *json);

void json_begin_object(struct json_document *json, const char *key);
void json_end_object(struct json_document *json);
void json_begin_array(struct json_document *json, const char *key);
void json_end_array(struct json_document *json);

void json_add_string(struct json_document *json, const char *key, const char *value);
void json_add_bool(struct json_document *json, const char *key, bool value);
void json_add_integer(struct json_document *json, const char *key, int64_t value);
void json_add_count(struct json_document *json, const char *key, uint64_t value);
void json_add_seconds(struct json_document *json, const char *key, uint64_t ns);

void json_add_strings(struct json_document *json, const char *key, const char *const *values,
		      size_t count);

void json_add_null(struct json_document *json, const char *key);

/* An empty string becomes null. */
void json_add_string_or_null(struct json_document *json, const char *key, const char *value);

/* What is not finite becomes null. */
void json_add_number(struct json_document *json, const char *key, double value);

/* An array of finite numbers, on one line. */
void json_add_numbers(struct json_document *json, const char *key, const double *values,
		      size_t count);
