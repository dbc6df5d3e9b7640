/* The machine's GPUs and accelerators, as far as sysfs tells without waking one. */
#pragma once

#include <limits.h>

#include "daemon/sources/gpu_files.h"

#define GPU_MAX_DEVICES 64
#define GPU_MAX_NODES 4
#define GPU_LABEL_SIZE 96
#define GPU_NVIDIA_DRIVER "nvidia"

struct gpu_node {
	char name[24]; /* "card0", "renderD128" or "accel0" */
	dev_t number;  /* 0 if unknown */
};

struct gpu_device {
	/* Of its first node, such as /sys/class/drm/card0. With no node, in /sys/bus/pci/devices.
	 */
	char directory[64];
	char driver[40]; /* as sysfs names it, which fdinfo need not */
	char pdev[40];   /* the PCI address, or "" */
	char pci_id[16]; /* such as "1002:73BF", or "" */
	/* Its name in counters: "amdgpu 0000:03:00.0", "panfrost" or, for a second, "v3d card2". */
	char label[GPU_LABEL_SIZE];
	struct gpu_node nodes[GPU_MAX_NODES];
	size_t n_nodes;

	/* For gpu_rest.h. */
	uint64_t sleep_checked_ns; /* when the next was last read; 0 if never */
	int64_t autosuspend_ms;    /* negative if it cannot fall asleep as things stand */
	bool was_asleep;
	uint64_t woke_ns; /* or when it was first looked at */
};

struct gpu_devices {
	ARRAY_OF(struct gpu_device) list;
};

/*
 * Brings the list up to date; start from zero. Returns 1 if it changed, which ends all pointers
 * into it, 0 if not, or -ENOMEM.
 */
int gpu_devices_update(struct gpu_devices *devices, const struct gpu_files *files);
void gpu_devices_clear(struct gpu_devices *devices);

/* A GPU of NVIDIA's own driver, which gives it no node unless nvidia-drm is loaded. */
struct gpu_device gpu_device_of_nvidia(const char *pdev);

/* NULL if there is none. */
struct gpu_device *gpu_device_with_node(const struct gpu_devices *devices, dev_t number);
struct gpu_device *gpu_device_at_address(const struct gpu_devices *devices, const char *pdev);

/* Where runtime_status and its neighbours are, for any node's or a gpu_device's directory. */
void gpu_power_directory(const char *directory, char power[PATH_MAX]);

enum gpu_power_state {
	GPU_POWER_UNMANAGED, /* it never sleeps */
	GPU_POWER_ACTIVE,
	GPU_POWER_ASLEEP, /* runtime-suspended, on its way there or back, or in doubt */
};

/* The directory is any node's. A doubt is logged, once. */
enum gpu_power_state gpu_read_power_state(const struct gpu_files *files,
					  const char *node_directory);
bool gpu_is_asleep(const struct gpu_files *files, const char *node_directory);

/* The number of a card's connectors that are driven and not blanked. */
unsigned gpu_count_lit_outputs(const struct gpu_files *files, const char *card_directory);
