/*
 * A source measures something for the daemon. One instance serves every session that asks for it,
 * and runs only while one does. All calls, both ways, are made on the event loop's thread and must
 * not block it. Times are CLOCK_MONOTONIC ns. Strings are copied, and may hold any bytes.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct event_base;

struct source_vsync {
	const char *output; /* the connector's name, such as "DSI-1" */
	uint64_t at_ns;     /* may lie slightly in the future */
	uint64_t sequence;
	uint64_t refresh_ns; /* the mode's period; 0 if unknown */
};

enum source_sample_kind {
	SOURCE_LEVEL,    /* `value` holds from at_ns on */
	SOURCE_INTERVAL, /* `value` describes since_ns to at_ns; time left uncovered is a gap */
	SOURCE_GAP,      /* a level is unknown from at_ns on */
};

/* A counter is identified by its pid and name. */
struct source_sample {
	enum source_sample_kind kind;
	int32_t pid;         /* 0 for a counter of the whole machine */
	const char *process; /* the pid's name, or "" */
	const char *name;
	const char *unit; /* "%", "bytes", ... */
	double value;
	uint64_t since_ns;
	uint64_t at_ns;
};

struct source_host {
	struct event_base *events;
	void (*vsync)(struct source_host *host, const struct source_vsync *vsync);
	void (*sample)(struct source_host *host, const struct source_sample *sample);
};

struct source_status {
	bool available;   /* false: this machine gives it nothing to measure */
	char detail[256]; /* what it measures, or why it cannot and the fix */
};

struct source_type {
	const char *name;
	/*
	 * A machine without the hardware is no error: the source starts, and its status says so.
	 * The daemon logs that, once.
	 */
	int (*start)(struct source_host *host, void **state);
	void (*status)(void *state, struct source_status *status);
	void (*stop)(void *state);
};

/* The sources in this build, ended by NULL. A set of them is a mask of bits by position here. */
extern const struct source_type *const source_types[];

/*
 * Parses a comma-separated list of source names, "all" (or "*") or "none", in any letter case.
 * Returns 0, or -EINVAL with a message that names the choices.
 */
int source_set_parse(const char *list, uint32_t *set, char *error, size_t error_size);
