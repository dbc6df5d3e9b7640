/* Ways to lose time, other than on the GPU. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/*
 * Starts the processes that help, which end with this one. Call it before there are threads.
 * `compositor` may be 0.
 */
void stalls_init(pid_t compositor);

void spin_for(uint64_t ns); /* of CPU time */
void sleep_for(uint64_t ns);

/* Stays ready to run, while rival processes take its core. */
void lose_core_for(uint64_t ns);

/* Returns at once. */
void stop_compositor_for(uint64_t ns);
