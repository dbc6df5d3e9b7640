/* Reads GPU clients in rounds, each when its GPU allows it. Any call may block. */
#pragma once

#include "daemon/sources/fdinfo_descriptors.h"
#include "daemon/sources/fdinfo_processes.h"
#include "daemon/sources/gpu_rest.h"

struct fdinfo_reader {
	/* In a tree, a process needs no fd/ directory: all of its fdinfo/ is then read. */
	const struct gpu_files *files;
	/* Between rounds. With 0, as in a probe, searches are whole and nothing rests or is paced.
	 */
	uint64_t period_ns;
	int32_t daemon_pid; /* if it is another process; otherwise 0 */

	struct gpu_devices devices;
	uint64_t devices_due_ns;
	struct fdinfo_processes processes;
	struct fdinfo_descriptors descriptors;
	struct fdinfo_tracker tracker;

	uint64_t round;
	struct fdinfo_turn {
		uint64_t round; /* in which it was taken */
		bool is_refused;
	} turns[GPU_MAX_DEVICES];

	/* What the last round met. */
	size_t n_clients, n_slow_clients, n_unread_clients;
	bool has_readable_client;
	uint64_t next_look_ns; /* at a resting GPU that has descriptors to read, or UINT64_MAX */
};

/* The reader must then stay where it is. */
void fdinfo_reader_init(struct fdinfo_reader *reader, const struct gpu_files *files,
			struct gpu_output output);
void fdinfo_reader_clear(struct fdinfo_reader *reader);

/* A round that first looks for new descriptors. Fails only if /proc cannot be listed. */
int fdinfo_reader_search(struct fdinfo_reader *reader);

/* A round over one descriptor for each client that is known. */
void fdinfo_reader_reread(struct fdinfo_reader *reader);

/* The GPU that a descriptor is open on, or NULL. */
struct gpu_device *fdinfo_reader_device(const struct fdinfo_reader *reader,
					const struct fdinfo_descriptor *descriptor);
