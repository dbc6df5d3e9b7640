/* Messages on stderr, a line each, prefixed with the program's name. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

enum log_level {
	LOG_LEVEL_ERROR,
	LOG_LEVEL_WARNING,
	LOG_LEVEL_INFO,
};

/* Messages less severe than `level` are left out. */
void log_set_level(enum log_level level);

/* Control characters are replaced, so a producer's text may be passed as it is. Keeps errno. */
void log_message(enum log_level level, const char *format, ...) PRINTF_LIKE(2, 3);

#define log_error(...) log_message(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_message(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_message(LOG_LEVEL_INFO, __VA_ARGS__)

/* For programs that read the log. A list of them ends with one that has no name. */
struct log_field {
	const char *name, *value;
};

/* As log_message(). Only a sink sees the fields, and they come to it as they are. */
void log_with_fields(enum log_level level, const struct log_field *fields, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* Takes messages in place of stderr, which gets those that it fails to take. */
typedef bool log_sink(enum log_level level, const char *message, const struct log_field *fields);

/* Before any thread starts. */
void log_set_sink(log_sink *sink);

/* Also copies the calling thread's next error to `out`. NULL takes that back. One at a time. */
void log_copy_next_error(char *out, size_t size);

/*
 * Shows a short line on a terminal, until the next such line, a message or log_status_erase().
 * Only for programs with one thread.
 */
void log_status(const char *format, ...) PRINTF_LIKE(1, 2);
void log_status_erase(void);

/* Whether stderr is a terminal that is this job's to write on. log_status() does not ask. */
bool log_can_show_status(void);

/* For messages that a client can provoke. Start from zero; one thread only. */
struct log_limit {
	uint64_t window_start_ns;
	unsigned count, doublings;
};

/* True if one more message fits the limit. Says once per window that others are left out. */
bool log_limit_allows(struct log_limit *limit);

/* A warning, unless this process has given one with the same `key`, or 1,024 in all. */
void log_warning_once(const char *key, const char *format, ...) PRINTF_LIKE(2, 3);
