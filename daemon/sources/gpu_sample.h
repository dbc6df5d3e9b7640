/* What is measured of GPUs and their clients, and the names that it has in a trace. */
#pragma once

#include "daemon/sources/gpu_files.h"
#include "daemon/sources/source.h"

/* Whatever the driver, one thing has one name and one unit. */
enum gpu_quantity {
	GPU_BUSY,        /* % */
	GPU_CLOCK,       /* MHz */
	GPU_USED,        /* bytes */
	GPU_TOTAL,       /* bytes */
	GPU_RESIDENT,    /* bytes, of a client */
	GPU_TEMPERATURE, /* C */
	GPU_POWER,       /* W */
	GPU_FAN,         /* rpm */
	GPU_THROTTLED,   /* 1 or 0; the part is the reason: "thermal", "power" or "current" */
};

#define GPU_N_QUANTITIES (GPU_THROTTLED + 1)

const char *gpu_quantity_name(enum gpu_quantity quantity);
const char *gpu_quantity_unit(enum gpu_quantity quantity);

/* One open of a GPU, or all of a process's where the driver does not tell them apart. */
struct gpu_client {
	const char *driver;
	const char *pdev; /* "" on platform devices */
	bool has_id;
	uint64_t id;
	int32_t pid;
	const char *process;
	unsigned ordinal; /* among the process's clients of this GPU, from 1 */
};

struct gpu_sample {
	const char *device;              /* a gpu_device's label; NULL for a client's sample */
	const struct gpu_client *client; /* or NULL */
	/* An engine, a region or a sensor, such as "gfx", "vram" or "junction"; "" for the whole.
	 */
	const char *part;
	enum gpu_quantity quantity;
	enum source_sample_kind kind; /* the rest is as in struct source_sample */
	double value;
	uint64_t since_ns, at_ns;
};

struct gpu_output {
	void (*sample)(void *context, const struct gpu_sample *sample);
	/* Once a round for each client, before its samples, also if it has none. May be NULL. */
	void (*client)(void *context, const struct gpu_client *client);
	/* Some process may not be looked into, so clients may be missing. May be NULL. */
	void (*refused)(void *context);
	void *context;
};

/* Gives samples to the host, named as in "GPU gfx busy (amdgpu 0000:03:00.0 #2)". */
struct gpu_output gpu_output_to_host(struct source_host *host);

/* A source's readings without a daemon, a thread or a schedule. Any call may block. */
struct gpu_probe {
	/* `files` outlives the state, and its root may change between rounds. */
	int (*open)(const struct gpu_files *files, struct gpu_output output, void **state);
	/* One round over all that can be read without waking a GPU. Intervals take two. */
	void (*read)(void *state);
	void (*close)(void *state);
};
