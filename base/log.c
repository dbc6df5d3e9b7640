#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"

#define LIMIT_WINDOW_S 10
#define LIMIT_WINDOW_DOUBLINGS 6
#define LIMIT_MESSAGES 50
#define ONCE_KEYS 1024

static enum log_level least_severe = LOG_LEVEL_INFO;
static int status_width; /* at most; 0 if none is shown */
static log_sink *current_sink;
/* Not thread-local, which would make libjudder depend on the dynamic loader. */
static _Atomic pid_t copying_thread;
static char *error_copy;
static size_t error_copy_size;

void
log_set_level(enum log_level level)
{
	least_severe = level;
}

void
log_set_sink(log_sink *sink)
{
	current_sink = sink;
}

void
log_copy_next_error(char *out, size_t size)
{
	error_copy = out;
	error_copy_size = size;
	copying_thread = out ? gettid() : 0;
}

/* A job in the background would write over what the user is typing. */
bool
log_can_show_status(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return isatty(STDERR_FILENO) && (foreground <= 0 || foreground == getpgrp());
}

/* Spaces erase on any terminal, which escape sequences do not. */
void
log_status(const char *format, ...)
{
	char text[80];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	text_make_printable(text);
	status_width = MAX(status_width, (int)strlen(text));
	fprintf(stderr, "\r%-*s", status_width, text);
}

void
log_status_erase(void)
{
	if (status_width == 0)
		return;
	fprintf(stderr, "\r%*s\r", status_width, "");
	status_width = 0;
}

static void PRINTF_LIKE(3, 0) write_message(enum log_level level, const struct log_field *fields,
					    const char *format, va_list args)
{
	static const char *const prefixes[] = { "error: ", "warning: ", "" };
	int saved_errno = errno;
	char message[2048];

	if (level > least_severe)
		return;
	vsnprintf(message, sizeof(message), format, args);
	text_make_printable(message);
	if (level == LOG_LEVEL_ERROR && copying_thread == gettid() && error_copy)
		text_copy(STEAL(error_copy), error_copy_size, message);
	log_status_erase();
	if (!current_sink || !current_sink(level, message, fields))
		fprintf(stderr, "%s: %s%s\n", program_invocation_short_name, prefixes[level],
			message);
	errno = saved_errno;
}

void
log_message(enum log_level level, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_message(level, NULL, format, args);
	va_end(args);
}

void
log_with_fields(enum log_level level, const struct log_field *fields, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_message(level, fields, format, args);
	va_end(args);
}

static bool
is_first_use(const char *key)
{
	static _Atomic uint32_t used[ONCE_KEYS];
	uint32_t hash = text_hash(key, strlen(key)) ?: 1;

	for (uint32_t i = 0; i < ONCE_KEYS; i++) {
		uint32_t found = 0;

		if (atomic_compare_exchange_strong(&used[(hash + i) % ONCE_KEYS], &found, hash))
			return true;
		if (found == hash)
			break;
	}
	return false;
}

void
log_warning_once(const char *key, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (is_first_use(key))
		write_message(LOG_LEVEL_WARNING, NULL, format, args);
	va_end(args);
}

bool
log_limit_allows(struct log_limit *limit)
{
	uint64_t now = monotonic_ns(), age_ns = now - limit->window_start_ns;
	uint64_t window_ns = (LIMIT_WINDOW_S * NS_PER_S) << limit->doublings;

	/* A flood that lasts gets ever longer windows, since each line may be a write to flash. */
	if (age_ns > window_ns) {
		bool goes_on = limit->count > LIMIT_MESSAGES && age_ns < 2 * window_ns;

		*limit = (struct log_limit){
			.window_start_ns = now,
			.doublings =
				goes_on ? MIN(limit->doublings + 1, LIMIT_WINDOW_DOUBLINGS) : 0,
		};
	}
	if (limit->count == LIMIT_MESSAGES)
		log_warning("more messages like these are left out for up to %d s",
			    LIMIT_WINDOW_S << limit->doublings);
	if (limit->count <= LIMIT_MESSAGES)
		limit->count++;
	return limit->count <= LIMIT_MESSAGES;
}
