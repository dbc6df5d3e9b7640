/* How long the calling thread has waited for a core, from the kernel's scheduler statistics. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* False if the kernel does not say. Opens a descriptor for the thread. Keeps errno. */
bool run_queue_wait(uint64_t *total_ns);

/* Closes it, as the thread ends or in the child of a fork. */
void run_queue_forget(void);
