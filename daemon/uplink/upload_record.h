/*
 * What has become of each snapshot, so that none goes twice. After the line "judder uploads 1
 * KINDS", the file has a line "ID FATE HAS_SUMMARY" for each that is not waiting, and then "end".
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

#define UPLOAD_RECORD_NAME "uploads"
#define UPLOAD_RECORD_MAX 20000

enum fate {
	FATE_WAITING = 'w',
	FATE_EARLIER = 'e', /* than the opt-in */
	FATE_SENT = 's',
	FATE_TOO_LARGE = 'l', /* for the budget */
	FATE_REFUSED = 'r',
};

struct upload_entry {
	uint64_t id;
	enum fate fate;
	bool has_summary; /* the server has been told that fate, or has refused to hear it */

	/* Not saved. */
	bool is_listed, is_due;
	unsigned strikes;
	uint64_t rest_until_ns;
};

struct upload_record {
	const char *directory;
	unsigned kinds;                        /* that were opted in to */
	ARRAY_OF(struct upload_entry) entries; /* by id */
	bool has_changed;
};

/* A file that is missing or damaged gives an empty record. Only the first returns 0. */
int upload_record_load(struct upload_record *record, const char *directory);

/* If it has changed. */
int upload_record_save(struct upload_record *record);

/* Ends the opt-in of every other kind, on the disk too, even if that is full. */
int upload_record_keep_kinds(struct upload_record *record, unsigned kinds);

void upload_record_deinit(struct upload_record *record);

/* Adds a waiting one if there is none, which moves the others. NULL without memory or room. */
struct upload_entry *upload_record_entry(struct upload_record *record, uint64_t id);

/* Takes out those that are not listed: all of them, or only those with nothing to remember. */
void upload_record_prune(struct upload_record *record, bool all);
