/* What a controller can have done, whether it asks on the control socket or on the bus. */
#pragma once

#include "daemon/exporter.h"

/* Not yet checked. */
struct session_request {
	const char *name; /* may be NULL for a stream, which is then named after `pid` */
	const char *categories, *sources;
	uint64_t buffer_bytes, sample_period_ns;
	bool is_stream;
	int32_t pid;
};

int operation_start(struct daemon *daemon, const struct session_request *request,
		    struct session **out, struct problem *problem);

/* Calls `on_done` from the loop, once running producers have switched their categories on. */
struct switch_wait *switch_wait_new(struct daemon *daemon, void (*on_done)(void *data), void *data);
void switch_wait_free(struct switch_wait *wait);

int operation_stop(struct daemon *daemon, const char *name, struct problem *problem);

struct snapshot_order {
	const char *session; /* NULL: the only one, or else the default one */
	const char *note;    /* may be NULL */
	uint64_t last_ns;    /* UINT64_MAX: all of it */
	bool is_piped;       /* and not saved */
	void (*on_done)(void *data, int error);
	void *data;
};

/*
 * It counts towards the limit until it is freed below. `*pipe_fd` is set for one that is piped, and
 * is the caller's to close even on failure.
 */
int operation_snapshot(struct daemon *daemon, const struct snapshot_order *request,
		       struct exporter **out, int *pipe_fd, struct problem *problem);
void operation_snapshot_free(struct daemon *daemon, struct exporter *snapshot);

/* Words, and logs, the error with which a trace ended. */
void operation_explain_export(const struct exporter *snapshot, int error, struct problem *problem);
