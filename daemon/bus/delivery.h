/*
 * Copies a pipe to a descriptor that someone else opened, on a thread of its own. That descriptor
 * may block, and its flags are shared with its owner, so they stay as they are.
 */
#pragma once

#include <stdbool.h>

struct delivery;
struct event_base;

/*
 * Takes over `pipe_fd`, even on failure. The number `target_fd` must stay open until the delivery
 * is freed. By `on_done` it refers to something else, so that closing it waits for no disk.
 */
int delivery_start(struct event_base *events, int pipe_fd, int target_fd,
		   void (*on_done)(void *data, int error), void *data, struct delivery **out);

/* It ends with -ECANCELED: at once for a pipe or socket, and otherwise after the present write. */
void delivery_cancel(struct delivery *delivery);

/* Before `on_done`, only for the daemon's exit. False if it is stuck, and still has `target_fd`. */
bool delivery_free(struct delivery *delivery);
