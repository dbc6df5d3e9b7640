/* The files that a capture has besides the kernel's: lines of fields, with tabs between them. */
#pragma once

#include <stdio.h>

#include "cli/gpu_observer.h"

#define SAVED_ABOUT "about"
#define SAVED_TIME "time"
#define SAVED_READS "reads"
#define SAVED_AGAIN "again" /* again/N/ has what a file said if it changed within the round */
#define SAVED_BEGIN "-"     /* the path of a read that stands for the start of the round */

struct saved_read {
	char observer[GPU_OBSERVER_NAME_SIZE];
	uint64_t after_ns; /* the round's time */
	int error;         /* 0 or a negative errno */
	unsigned copy;     /* 0, or the N in again/N */
	char *path;
	bool is_used; /* for the replay */
};

/* Start from zero. */
struct saved_round {
	uint64_t at_ns; /* 0 if it is not given */
	ARRAY_OF(struct saved_read) reads;
	ARRAY_OF(struct survey_fact) facts;
};

void saved_print_about(FILE *out, const struct gpu_survey *survey);
void saved_print_time(FILE *out, uint64_t at_ns);
void saved_print_read(FILE *out, const struct saved_read *read);
void saved_print_fact(FILE *out, const struct survey_fact *fact);

/* These log their errors. A file that is missing is none. */
int saved_load_about(const char *directory, struct gpu_survey *survey);
int saved_load_round(const char *round_directory, struct saved_round *round);

void saved_round_clear(struct saved_round *round);
