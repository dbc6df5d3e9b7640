/*
 * What the store remembers over a restart: the age, the day's writes and its callers' texts. For
 * any thread. Only opening, sweeping and flushing wait for the disk, and they hold up nothing else.
 */
#pragma once

#include "daemon/store/age_clock.h"

struct memory;

/* With a NULL `state_dir` it lasts as long as the process. */
int memory_open(const char *state_dir, struct memory **out);
void memory_free(struct memory *memory);

/* Removes what a kill during a flush has left. */
void memory_sweep(struct memory *memory);

uint64_t memory_age_ns(struct memory *memory);
const char *memory_boot_id(const struct memory *memory);

/* For how long after a change somebody depends on the age: the longest cooldown, or a day. */
void memory_set_horizon(struct memory *memory, uint64_t horizon_ns);

/* The caller frees the text. Setting returns true if it has changed. */
char *memory_get(struct memory *memory, const char *name);
bool memory_set(struct memory *memory, const char *name, const char *text);

void memory_count_written(struct memory *memory, uint64_t bytes);
uint64_t memory_written_today(struct memory *memory);

/* Writes what has changed, and the age if somebody depends on it. */
void memory_flush(struct memory *memory);

/* Flushes if it is time to. Returns the CLOCK_MONOTONIC of the next call, or UINT64_MAX. */
uint64_t memory_flush_if_due(struct memory *memory);
