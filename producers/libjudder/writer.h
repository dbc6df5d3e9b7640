/* The calling thread's buffer. */
#pragma once

#include <stdbool.h>

#include "producers/libjudder/payload.h"

/* Stamps a record and writes it, or counts it as dropped. `payload` may be NULL. */
void writer_write(enum shm_type type, uint16_t name_id, struct payload *payload);

/* Asks the daemon to take what the thread has written, without waiting for its next round. */
void writer_hurry(void);

/*
 * Marks the thread as inside the library. False if it is already, as when a signal handler or a
 * traced malloc calls in; then neither the buffer nor the lock may be touched.
 */
bool writer_enter(void);
void writer_leave(void);

/* The thread's id, without a system call once it has a buffer. */
int32_t writer_tid(void);

/* These two need the library's lock. */
void writer_retire(void);
void writer_forget_all(bool is_torn); /* in the child of a fork */
