/* The value of a number in JSON's syntax, whose text need not be terminated. */
#pragma once

#include "trace/event.h"

/* Rounds the decimal digits themselves, halves away from 0. Saturates at INT64_MAX either way. */
int64_t json_microseconds_to_ns(const char *text, size_t length);

/* False unless the text is an integer that fits, written as printf would write it. */
bool json_plain_int32(const char *text, size_t length, int32_t *out);

/* These two need a byte after the text that cannot continue a number. */
double json_double(const char *text, size_t length);

/* Sets an arg's type and value: an integer, if it is written as one and 64 bits hold it. */
void json_number_to_arg(const char *text, size_t length, struct trace_arg *arg);
