/*
 * Turns readings of fdinfo into samples, each client counted once. No I/O, and no clock.
 *
 * Work goes in rounds: any number of offers, then an end. A search offers every descriptor there
 * is; the rounds between searches offer only the one that each client is credited to.
 */
#pragma once

#include "daemon/sources/fdinfo_parser.h"
#include "daemon/sources/gpu_sample.h"

/* Bounds the work that opening a GPU over and over can cause. */
#define FDINFO_MAX_CLIENTS 512

/* A process's descriptor for a client. */
struct fdinfo_holder {
	int32_t pid;
	int fd;
	char process[64];
};

struct fdinfo_tracker {
	struct gpu_output output;
	struct fdinfo_client *clients; /* NULL at first */
};

void fdinfo_tracker_clear(struct fdinfo_tracker *tracker);
size_t fdinfo_tracker_count(const struct fdinfo_tracker *tracker);

/* Calls `visit`, which may make offers, with the descriptor that each client is credited to. */
void fdinfo_tracker_visit(struct fdinfo_tracker *tracker,
			  void (*visit)(void *context, const struct fdinfo_holder *holder),
			  void *context);

/* What a descriptor's fdinfo said at `at_ns`. Only a search finds new clients and holders. */
void fdinfo_tracker_offer(struct fdinfo_tracker *tracker, const struct fdinfo_holder *holder,
			  const struct fdinfo *info, uint64_t at_ns, bool searching);

/* The descriptor is still open, but was left unread. */
void fdinfo_tracker_offer_unread(struct fdinfo_tracker *tracker,
				 const struct fdinfo_holder *holder);

/* Puts out the round's samples. A client that a search did not find is gone. */
void fdinfo_tracker_end_round(struct fdinfo_tracker *tracker, uint64_t now_ns, bool searching);
