/* A survey of this machine, and a journal of how it came about. */
#pragma once

#include "cli/gpu_observer.h"

#define GPU_LIVE_ROUNDS 2

struct journal_entry {
	enum {
		ENTRY_BEGIN, /* of an observer's round */
		ENTRY_READ,
		ENTRY_FOUND_FILE,
		ENTRY_FOUND_DIRECTORY,
		ENTRY_FACT,
	} kind;
	const char *observer;
	unsigned round;
	uint64_t at_ns; /* what the observer's clock says, from this entry to the next */
	int error;      /* of a read: 0 or a negative errno */
	const char *path;
	const void *bytes; /* what was read, or a survey_fact, which may be unaligned */
	size_t size;
};

/* Start from zero. */
struct gpu_journal {
	ARRAY_OF(struct journal_entry) entries;
	char *storage[GPU_MAX_OBSERVERS];
	bool is_incomplete; /* an observer failed, which was logged */
};

/* Logs its error. */
int gpu_survey_live(struct gpu_survey *survey, struct gpu_journal *journal);

void gpu_journal_clear(struct gpu_journal *journal);
