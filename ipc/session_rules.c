#include "ipc/session_rules.h"

#include <string.h>

const char *
session_name_problem(const char *name)
{
	static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				      "0123456789_-.";
	size_t length = strlen(name);

	/* The name becomes part of file names. */
	if (length == 0 || length > SESSION_NAME_MAX || strspn(name, allowed) != length ||
	    name[0] == '.' || name[0] == '-')
		return "a session's name is 1 to 63 letters, digits, '_', '-' or '.', and does not "
		       "start with '-' or '.'";
	return NULL;
}

const char *
session_buffer_problem(uint64_t bytes)
{
	if (bytes < SESSION_BUFFER_MIN || bytes > SESSION_BUFFER_MAX)
		return "a session's buffer is 64K to 2G";
	return NULL;
}

const char *
sample_period_problem(uint64_t ns)
{
	if (ns < NS_PER_MS || ns > NS_PER_HOUR)
		return "a sampling period is 1ms to 1h";
	return NULL;
}
