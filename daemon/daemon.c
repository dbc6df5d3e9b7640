#include "daemon/daemon.h"

#include <stdarg.h>
#include <stdio.h>

int
problem_set(struct problem *problem, int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(problem->text, sizeof(problem->text), format, args);
	va_end(args);
	return error;
}
