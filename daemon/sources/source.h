/*
 * A source measures something for the daemon. One instance serves every session that asks for it,
 * and runs only while one does. All calls, both ways, are made on the event loop's thread and must
 * not block it. Times are CLOCK_MONOTONIC ns. Strings are copied, and may hold any bytes.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "trace/event.h"

struct event_base;
struct examination;
struct gpu_probe;

struct source_vsync {
	const char *output; /* the connector's name, such as "DSI-1" */
	uint64_t at_ns;     /* may lie slightly in the future */
	uint64_t sequence;
	uint64_t refresh_ns; /* the mode's period; 0 if unknown */
	bool is_variable;    /* refresh_ns is then the shortest period */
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

#define SOURCE_SPAN_ARGS_MAX 8

/* Something that happened, on a lane of a process or of the machine. Spans may overlap. */
struct source_span {
	int32_t pid;         /* 0 for the machine */
	const char *process; /* the pid's name, or "" */
	const char *category, *lane, *name;
	bool is_instant; /* at start_ns */
	uint64_t start_ns, end_ns;
	struct trace_arg args[SOURCE_SPAN_ARGS_MAX]; /* keys are literals */
	size_t n_args;
};

/* While producers render, a source that follows that is woken this often. */
#define SOURCE_RENDERING_LAG_NS UINT64_C(50000000)

struct source_host {
	struct event_base *events;
	uint64_t period_ns;   /* the shortest that a session asks of this source; it may change */
	uint64_t beat_ns;     /* 0 unless judderd is idle: see beat.h; it may change */
	uint64_t rendered_ns; /* when a producer was last seen to render; 0 if never */
	bool is_woken;        /* in a polled source: there was a wake since the last poll began */
	bool skips_beat;      /* a poll sets this if its next call cannot wait for the beat */
	bool is_far;          /* a delivery wakes two processes, so a polled source makes fewer */
	int32_t daemon_pid;   /* if the source runs in another process; otherwise 0 */
	/* These must not stop the source. */
	void (*vsync)(struct source_host *host, const struct source_vsync *vsync);
	void (*sample)(struct source_host *host, const struct source_sample *sample);
	/* It also gets reads that took unusually long, in CATEGORY_JUDDER_WORK. */
	void (*span)(struct source_host *host, const struct source_span *span);
};

/* Whether judder-helper runs the source for the daemon. */
struct source_help {
	enum {
		SOURCE_HELP_UNSOUGHT,
		SOURCE_HELP_USED,
		SOURCE_HELP_ABSENT,
		SOURCE_HELP_FAILING
	} state;
	const char *problem, *fix; /* literals, in the last two states */
};

struct source_status {
	bool available;   /* false: this machine gives it nothing to measure */
	bool is_absent;   /* for want of hardware, so there is nothing to fix */
	bool is_logged;   /* the source has itself logged why not */
	char detail[512]; /* what it measures, or why it cannot and the fix */
	struct source_help help;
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
	/* The host's period or beat has changed, or something else that the source should act on
	 * soon. */
	void (*wake)(void *state);
	bool follows_rendering; /* while it is available, a later rendered_ns wakes it */
	/* Gives the host whatever has been measured and is still on its way. */
	void (*collect)(void *state);
	/* For one that runs in another process, which gpu_note_busy() does not reach; or NULL. */
	void (*share_busy_news)(void *state);

	/* These two are for `judder gpu` and `judder doctor`, and may block or be NULL. */
	const struct gpu_probe *probe;
	void (*examine)(struct examination *examination);
};

/* Sampling at multiples of the period lets sources share a wake-up, and does not drift. */
static inline uint64_t
source_next_tick(uint64_t now_ns, uint64_t period_ns)
{
	return now_ns - now_ns % period_ns + period_ns;
}

/* The sources in this build, ended by NULL. A set of them is a mask of bits by position here. */
extern const struct source_type *const source_types[];

/*
 * Parses a comma-separated list of source names, "all" (or "*") or "none", in any letter case.
 * Returns 0, or -EINVAL with a message that names the choices.
 */
int source_set_parse(const char *list, uint32_t *set, char *error, size_t error_size);
