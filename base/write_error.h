/* Tells the user of a command that its result did not arrive. */
#pragma once

#define STDOUT_NAME "standard output"

/* Logs a negative errno, with what to do about it, and returns it. */
int log_write_error(const char *name, int error);

/* Flushes stdout. Returns `status`, or failure if something that was printed did not arrive. */
int finish_stdout(int status);
