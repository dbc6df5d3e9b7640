/* Reads a config and its drop-ins against a table of sections and keys. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "daemon/config_file.h"

/* What has been read so far. judderd and judder-uplink each define their own. */
struct loader;

/* `set` and `open` return NULL, or the rule that their argument breaks. */
struct key {
	const char *name;
	const char *(*set)(struct loader *loader, const char *value);
	bool may_hold_secret; /* so an error does not repeat the value */
};

struct section {
	const char *kind;
	const char *(*open)(struct loader *loader, const char *name);
	const struct key *keys; /* ended by one without a name */
};

struct config_reader {
	struct config_file file;
	const struct section *sections; /* ended by one without a kind */
	const char *example_header;     /* for a key that has none above it */
	struct loader *loader;

	bool seen_header;
	const struct section *section; /* NULL under a header that was refused */
};

/*
 * Reads `path`, which must exist, or with NULL `default_path`, which need not, and then the files
 * in PATH.d. Errors are logged, and counted in `file`.
 */
void config_read(struct config_reader *reader, const char *path, const char *default_path);

const char *config_size_problem(const char *value, uint64_t *bytes);
const char *config_duration_problem(const char *value, uint64_t *ns);

/* A line on stdout: exactly, in the largest unit that allows it. */
void config_print_duration(const char *key, uint64_t ns);
void config_print_unless_empty(const char *key, const char *value);
