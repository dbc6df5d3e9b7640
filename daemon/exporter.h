/*
 * Writes chunks as a Perfetto trace, off the event loop. Each batch runs on a thread of its own,
 * which has the exporter to itself until `on_done` is called on the loop.
 */
#pragma once

#include "daemon/ledger.h"
#include "daemon/store/incident.h"

struct exporter;

/* What a finished trace holds. */
struct export_result {
	char session[SESSION_NAME_MAX + 1];
	char *path; /* of that file */
	uint32_t sources;
	uint64_t bytes, duration_ns;
	struct ledger ledger;
};

struct exporter_options {
	uint64_t since_ns;
	struct incident incident;
	int pipe_fd; /* taken over, even on failure; -1 for a new file in the state directory */
	void (*on_done)(void *data, int error);
	void *data;
};

int exporter_new(const struct session *session, const struct exporter_options *options,
		 struct exporter **out);

/* The running batch ends early, with -ECANCELED. A file that was not finished does not appear. */
void exporter_cancel(struct exporter *exporter);

/* How long it has waited for the reader of its pipe in all; 0 unless it is waiting now. */
uint64_t exporter_stalled_ns(const struct exporter *exporter);

/* Cancels it, and exporter_explain() then blames the reader. */
void exporter_give_up_on_reader(struct exporter *exporter);

/* Both cancel a running batch, and wait for it. True if its file was saved all the same. */
bool exporter_abort(struct exporter *exporter);
void exporter_free(struct exporter *exporter);

bool exporter_is_busy(const struct exporter *exporter);

/* Takes over the chunks. */
int exporter_write(struct exporter *exporter, struct chunk_list chunks);

/* The same for the last batch: the session's account follows, and the output is closed. */
int exporter_finish(struct exporter *exporter, struct chunk_list chunks,
		    const struct session *session);

/* After the last batch is done. */
const struct export_result *exporter_result(const struct exporter *exporter);

/* Puts an error of `on_done` into words for the user, with the fix. Returns `error`. */
int exporter_explain(const struct exporter *exporter, int error, struct problem *problem);

/* A pipe for a trace: [0] is for the client, and [1] does not block. */
int export_pipe(int fds[2]);
