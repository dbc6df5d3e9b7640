/*
 * Named texts that survive a restart. They share one file, so that they cost one write and always
 * agree with the clock among them. After the line "judder state 1", each is "NAME LENGTH\nTEXT\n".
 */
#pragma once

#include <stdint.h>

#include "base/array.h"

#define STATE_FILE_NAME "state"

struct state_section {
	char *name, *text;
};

struct state_file {
	ARRAY_OF(struct state_section) sections;
};

/* These two wait for the disk. A damaged file gives -EBADMSG, and the sections before the damage.
 */
int state_file_read(struct state_file *file, const char *state_dir);
int state_file_write(const char *state_dir, const char *contents);

void state_file_deinit(struct state_file *file);

/* NULL if there is none. */
const char *state_file_get(const struct state_file *file, const char *name);

/* `name` is one word. 1 if that changed it, 0 if not, or -ENOMEM. */
int state_file_set(struct state_file *file, const char *name, const char *text);

/* The caller frees it. NULL without memory. */
char *state_file_format(const struct state_file *file);

/* Reads numbers that spaces separate. Returns what follows them; NULL if `text` is, or has fewer.
 */
const char *state_parse_numbers(const char *text, uint64_t *values, size_t count);
