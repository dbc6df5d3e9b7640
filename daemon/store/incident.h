/* Why a snapshot was taken. The trace and the list of incidents both carry it. */
#pragma once

#include "trace/event.h"

#define INCIDENT_NAME_BYTES 64
#define INCIDENT_TEXT_BYTES 256
#define INCIDENT_EXPLANATION_BYTES 512

enum incident_kind {
	INCIDENT_MANUAL,
	INCIDENT_TRIGGERED,
	INCIDENT_PERIODIC,
	INCIDENT_RECOVERED, /* from the ring of a daemon that was killed */
};

/* Text is UTF-8, and anybody's; "" is absent. */
struct incident {
	uint64_t at_ns; /* CLOCK_BOOTTIME of the first firing; 0 for the snapshot's end */
	uint64_t earlier_boot_wall_ns; /* the wall clock then, if that was in an earlier boot */
	uint64_t n_firings;            /* in its burst */
	enum incident_kind kind;
	char trigger[INCIDENT_NAME_BYTES];
	char note[INCIDENT_TEXT_BYTES];

	/* Of the worst firing. */
	int32_t pid;
	double severity; /* 1 or more for a trigger, and otherwise 0 */
	char app[INCIDENT_NAME_BYTES], surface[INCIDENT_NAME_BYTES];
	char detail[INCIDENT_TEXT_BYTES];
	/* The costliest among the misses behind that firing, and the worst frame that it has. */
	char cause[INCIDENT_NAME_BYTES], explanation[INCIDENT_EXPLANATION_BYTES];
};

#define INCIDENT_ARGS_MAX 11

/* As in traces and in JSON. */
const char *incident_kind_name(enum incident_kind kind);

/* The args of the trace's note, which point into the incident. Returns their number. */
size_t incident_args(const struct incident *incident, struct trace_arg args[INCIDENT_ARGS_MAX]);
