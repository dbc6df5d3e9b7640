/* How a reader or a writer tells the user what it left out or could not do. */
#pragma once

#include <stdarg.h>
#include <stdio.h>

#include "base/macros.h"

struct trace_notes {
	void (*add)(void *context, const char *text);
	void *context;
};

static inline PRINTF_LIKE(2, 3) void trace_note(struct trace_notes notes, const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	notes.add(notes.context, text);
}
