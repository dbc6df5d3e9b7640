/* What `judder doctor` has found. */
#pragma once

#include <stdbool.h>

#include "base/array.h"

enum doctor_section {
	SECTION_INSTALLATION,
	SECTION_KERNEL,
	SECTION_SOURCES,
	SECTION_DAEMON,
	N_SECTIONS,
};

enum doctor_state {
	STATE_OK,
	STATE_ABSENT,
	STATE_FIXABLE,
	STATE_BROKEN, /* only this is a failure */
};

/* Any of its text may be a stranger's. */
struct diagnosis {
	enum doctor_section section;
	enum doctor_state state;
	char topic[16];
	char subject[96], detail[2048], fix[1024]; /* the first and the last may be "" */
};

#define DOCTOR_USER_SIZE 256

struct doctor_report {
	char user[DOCTOR_USER_SIZE];
	char daemon_user[DOCTOR_USER_SIZE]; /* "" if none has answered */
	ARRAY_OF(struct diagnosis) findings;
	enum doctor_section section; /* of the findings to come */
	int error;
};

void doctor_find(struct doctor_report *report, enum doctor_state state, const char *topic,
		 const char *format, ...) PRINTF_LIKE(4, 5);

/* Gives the latest finding its fix. */
void doctor_advise(struct doctor_report *report, const char *format, ...) PRINTF_LIKE(2, 3);

size_t doctor_count(const struct doctor_report *report, enum doctor_state state);

void doctor_print_text(const struct doctor_report *report);
int doctor_print_json(const struct doctor_report *report); /* 0 or -ENOMEM */

void doctor_report_clear(struct doctor_report *report);
