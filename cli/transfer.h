/*
 * Copies a trace from the daemon's pipe to an output. Only whole packets are passed on, so the
 * output is a valid trace wherever the daemon breaks off. A step does not wait for the output's
 * reader, which lets the caller keep its own deadlines.
 */
#pragma once

#include <poll.h>

#include "cli/client.h"
#include "cli/second_look.h"

struct transfer {
	int pipe_fd;
	struct output *output;
	struct second_look *look; /* NULL, or who is told what the output takes */
	size_t max_write;         /* what the output takes without blocking, once it is writable */
	uint8_t *data;
	size_t capacity;
	size_t start; /* of what is not yet written */
	size_t whole; /* the end of the last whole packet */
	size_t end;
	uint64_t bytes_written;
	int output_error;
};

#define TRANSFER_INIT         \
	{                     \
		.pipe_fd = -1 \
	}

/* Takes over `pipe_fd`. */
void transfer_init(struct transfer *transfer, int pipe_fd, struct output *output);
void transfer_deinit(struct transfer *transfer);

/* What the next step waits for. */
struct pollfd transfer_pollfd(const struct transfer *transfer);

/* 1 if there is more to come, 0 at the end of the pipe, or a negative errno, which is logged. */
int transfer_step(struct transfer *transfer);

/*
 * Copies the rest and gives the reply with the summary, which is what proves the trace whole. Once
 * `interrupt_fd` (or -1) is readable, a transfer that stands still is given up. Logs its errors.
 */
int transfer_finish(struct transfer *transfer, struct client *client, int interrupt_fd,
		    Control__Reply **out);

/* Fetches a snapshot into `output`, and commits that. */
int transfer_snapshot(struct client *client, Control__Snapshot *snapshot, struct output *output,
		      Control__Reply **out);
