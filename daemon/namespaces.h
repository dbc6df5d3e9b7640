/*
 * A producer's ids and clock are those of its own pid and time namespaces. Sessions have the
 * daemon's. Where a process or a thread has no id in the daemon's namespace, it gets a stand-in
 * that no real one can equal: its own id, plus a multiple of ten million for its connection.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "ipc/producer.pb-c.h"

struct namespaces {
	int32_t own_pid, pid;
	int32_t stand_in_base;  /* 0 if its ids are the daemon's */
	int64_t clock_shift_ns; /* from its CLOCK_MONOTONIC to the daemon's */
};

/* `socket_pid` is 0 for a process that the daemon's namespace does not contain. */
struct namespaces namespaces_of(int32_t socket_pid, const Producer__Hello *hello);

/* `buffer_fd` is the thread's memfd. */
int32_t namespaces_thread_id(const struct namespaces *namespaces, int32_t own_tid, int buffer_fd);

bool id_is_stand_in(int32_t id);
