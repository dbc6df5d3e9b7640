/* Runs a job in a fresh process of this program, or in this one. */
#pragma once

#include "producers/bench/job.h"

/* Before any thread starts. In a worker it does the job, and does not return. */
void worker_init(int argc, char **argv);

/* From now on an interrupt is noted, and stops the job at hand. Before any thread starts. */
void worker_catch_interrupts(const struct settings *settings);

/* The signal's number, or 0. */
int worker_interrupt(void);

/* False if the job failed, which is logged and in its `error`, or if it was interrupted. */
bool worker_run(const struct settings *settings, struct job *job);
