/*
 * In a time namespace, CLOCK_MONOTONIC and CLOCK_BOOTTIME are ahead of the host's by fixed amounts.
 * The times that drivers report stay the host's.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct clock_offsets {
	int64_t monotonic_ns, boottime_ns;
};

/* `pid` is 0 for the caller. False if /proc does not tell, as on a kernel without namespaces. */
bool clock_offsets_read(pid_t pid, struct clock_offsets *out);

/* The caller's, read once. 0 if unknown, and for a clock that no namespace changes. */
int64_t own_clock_offset_ns(clockid_t clock);

/* 0 stays 0, which stands for no time. */
uint64_t monotonic_from_host(uint64_t host_ns);
