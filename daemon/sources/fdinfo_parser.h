/* The usage statistics in a DRM descriptor's fdinfo: the kernel's drm-usage-stats.rst. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Engines and regions beyond these limits, or with longer names, are left out. */
#define FDINFO_NAME_SIZE 40
#define FDINFO_MAX_ENGINES 16
#define FDINFO_MAX_REGIONS 16

struct fdinfo_value {
	bool known; /* false if the line is missing or malformed */
	uint64_t value;
};

/* Names are padded with zeros, so that two keys compare as bytes. */
struct fdinfo_key {
	char driver[FDINFO_NAME_SIZE];
	char pdev[FDINFO_NAME_SIZE]; /* "" on platform devices */
	uint64_t client_id;
};

struct fdinfo_engine {
	char name[FDINFO_NAME_SIZE];
	struct fdinfo_value busy_ns, cycles, total_cycles, max_hz;
	struct fdinfo_value capacity; /* 1 if the line is missing */
};

struct fdinfo_region {
	char name[FDINFO_NAME_SIZE];
	uint64_t resident_bytes;
};

struct fdinfo {
	struct fdinfo_key key;
	bool has_client_id;
	char client_name[FDINFO_NAME_SIZE]; /* what the client calls itself, or "" */
	char bad_key[2 * FDINFO_NAME_SIZE]; /* the first counter that could not be used, or "" */
	struct fdinfo_engine engines[FDINFO_MAX_ENGINES];
	struct fdinfo_region regions[FDINFO_MAX_REGIONS];
	size_t n_engines, n_regions;
};

/*
 * Takes any bytes, and changes them. Unknown lines are ignored. Returns 0, -ENODATA if this is no
 * DRM client, or -EBADMSG if the text is cut short or does not say which client it is.
 */
int fdinfo_parse(char *text, size_t size, struct fdinfo *info);
