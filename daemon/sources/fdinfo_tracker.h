/* Turns readings of fdinfo into samples, each client counted once. No I/O, and no clock. */
#pragma once

#include "base/hash_table.h"
#include "daemon/sources/fdinfo_meter.h"
#include "daemon/sources/gpu_sample.h"
#include "daemon/sources/pace.h"

/* Bounds the work that opening a GPU over and over can cause. */
#define FDINFO_MAX_CLIENTS 512
#define FDINFO_PROCESS_SIZE 64

struct fdinfo_client {
	struct fdinfo_key key;
	UT_hash_handle hh;
	const struct fdinfo_driver *driver;

	/* The reader's. */
	struct fdinfo reading; /* the latest */
	uint64_t reading_ns;
	enum {
		FDINFO_UNREAD,
		FDINFO_PUT_OFF, /* for being slow; its levels hold */
		FDINFO_READ,
	} in_round;
	struct pace pace;
	struct gpu_device *device; /* or NULL; good for one round */
	uint64_t credit_due_ns, credit_wait_ns;

	int32_t pid; /* 0 while no process is known to hold it */
	char process[FDINFO_PROCESS_SIZE];
	unsigned ordinal; /* among the process's clients of this GPU, from 1; 0 until reported */
	struct fdinfo_meter meters[FDINFO_MAX_ENGINES];
	struct fdinfo_region levels[FDINFO_MAX_REGIONS]; /* those in force */
	size_t n_meters, n_levels;
	uint64_t taken_ns; /* of the last reading that was reported */
	bool went_unread;
};

struct fdinfo_tracker {
	struct gpu_output output;
	struct fdinfo_client *clients; /* NULL at first */
};

#define FDINFO_FOR_EACH_CLIENT(client, tracker)                              \
	for (struct fdinfo_client * (client) = (tracker)->clients; (client); \
	     (client) = (client)->hh.next)

void fdinfo_tracker_clear(struct fdinfo_tracker *tracker);

/* The client of that key, which may be new. NULL if there is no room for it. */
struct fdinfo_client *fdinfo_tracker_get(struct fdinfo_tracker *tracker,
					 const struct fdinfo_key *key);

/* Gives the client to a process, or with pid 0 to none. Its counters in another process end. */
void fdinfo_tracker_credit(struct fdinfo_tracker *tracker, struct fdinfo_client *client,
			   int32_t pid, const char *process, uint64_t now_ns);

/* Puts out what the round has learnt of a client. True if it has worked since its last reading. */
bool fdinfo_tracker_report(struct fdinfo_tracker *tracker, struct fdinfo_client *client,
			   uint64_t now_ns);

/* Frees the clients that no process holds. */
void fdinfo_tracker_drop_unheld(struct fdinfo_tracker *tracker);
