/* Which process a kernel event belongs to. The kernel gives only a thread id. */
#pragma once

#include "daemon/sources/gpu_files.h"

struct kernel_owner {
	int32_t pid; /* 0 for the kernel itself, or if unknown */
	char name[16];
};

/* Set `files`, and start the rest from zero. Both tables forget an entry for a newer one. */
struct kernel_owners {
	const struct gpu_files *files; /* NULL if /proc does not have the kernel's thread ids */
	struct known_thread {
		int32_t tid;
		uint64_t read_ns;
		struct kernel_owner owner;
	} threads[251];
	struct known_client {
		uint64_t id;
		struct kernel_owner owner;
	} clients[251];
};

/* The kernel's events have the ids of the first pid namespace. True if we are in it. */
bool kernel_ids_are_ours(const struct gpu_files *files);

struct kernel_owner kernel_owner_of_thread(struct kernel_owners *owners, int32_t tid,
					   uint64_t at_ns);

/*
 * Notes that `submitter` uses a DRM client, and returns it. If that is no process, it returns the
 * last one that did.
 */
struct kernel_owner kernel_owner_of_client(struct kernel_owners *owners, uint64_t client_id,
					   struct kernel_owner submitter);
