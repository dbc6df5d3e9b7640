/* The time that a thread of an unmodified app spends in calls that wait for the GPU or display. */
#pragma once

#include <stdint.h>

/* The calling thread's total. Only the waits after a first call of this are counted. */
uint64_t driver_wait_total(void);

/* While nothing is recorded, so that those calls read no clock. */
void driver_wait_stop_counting(void);
