/* The GPU descriptors that processes hold, and their files under /proc. Any call may block. */
#pragma once

#include "daemon/sources/fdinfo_tracker.h"

#define FDINFO_MAX_DESCRIPTORS 4096
/* Reading an open file again takes a third of the time. */
#define FDINFO_MAX_KEPT_OPEN 32

/* What a descriptor's link leads to. All zero in a tree that has no links. */
struct fdinfo_node {
	char name[24]; /* such as "renderD128" */
	dev_t number;  /* 0 in a tree whose nodes are no devices */
};

/* What fdinfo_credit.c remembers of a descriptor's process. */
struct fdinfo_evidence {
	uint64_t cpu_ticks;
	uint64_t mapped_ns; /* when the node was last seen in its memory; 0 if it was not */
};

struct fdinfo_descriptor {
	int32_t pid;
	int fd;
	char process[FDINFO_PROCESS_SIZE];
	struct fdinfo_node node;
	int kept; /* our own descriptor for its fdinfo, or -1 */
	bool is_closed;
	bool is_unchecked;            /* a scan has met it since it was last read */
	bool is_chosen;               /* its client is read through it */
	struct fdinfo_client *client; /* NULL until it has been read, or if it gives no usage */
	struct fdinfo_evidence evidence;
};

struct fdinfo_descriptors {
	const struct gpu_files *files;
	bool is_kernels_proc;
	ARRAY_OF(struct fdinfo_descriptor) list;
	unsigned n_kept;
};

void fdinfo_descriptors_clear(struct fdinfo_descriptors *descriptors);

/*
 * Adds a process's GPU descriptors, which may move the list, and marks those that it has closed.
 * Returns the number of all its descriptors, or a negative errno.
 */
int fdinfo_descriptors_scan(struct fdinfo_descriptors *descriptors, int32_t pid);

/* Marks all of a process's as closed. */
void fdinfo_descriptors_forget(struct fdinfo_descriptors *descriptors, int32_t pid);

void fdinfo_descriptors_drop_closed(struct fdinfo_descriptors *descriptors);

/* False if its number now stands for another file. */
bool fdinfo_descriptor_has_same_node(const struct fdinfo_descriptors *descriptors,
				     const struct fdinfo_descriptor *descriptor);

/* Returns 0, -ENOENT if it is closed, an error of fdinfo_parse(), or that of the read. */
int fdinfo_descriptor_read(struct fdinfo_descriptors *descriptors,
			   struct fdinfo_descriptor *descriptor, struct fdinfo *info);
