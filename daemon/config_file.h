/* The syntax of one config file. What its sections and keys mean is up to the caller. */
#pragma once

#include <stdio.h>

#include "base/macros.h"

#define CONFIG_LINE_MAX 4096
#define CONFIG_COMMENT_MARKS "#;"

struct config_file {
	/* "[session map]" is kind "session" and name "map"; "[daemon]" has the name "". */
	void (*on_section)(struct config_file *file, const char *kind, const char *name);
	void (*on_key)(struct config_file *file, const char *key, const char *value);

	const char *path;
	unsigned line;
	unsigned n_errors; /* adds up over every file read with this struct */
	FILE *stream;
};

/* Reads on after an error, so that one run reports them all. */
void config_file_read(struct config_file *file, const char *path);

/* Logs and counts an error at the current line. */
void config_file_error(struct config_file *file, const char *format, ...) PRINTF_LIKE(2, 3);
