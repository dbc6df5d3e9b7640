/*
 * A frame's lead: what its thread ran, or waited for a core, between the last swap and the frame's
 * begin. An unmodified app updates its scene there, and that is no rest.
 */
#pragma once

#include <stdint.h>

struct lead {
	uint64_t length_ns;
	uint64_t thread_time_ns; /* the thread's CPU clock, where the frame's CPU time starts */
};

/* For the frame that the calling thread begins now. */
struct lead lead_take(uint64_t now_ns);

/* In the child of a fork, whose clocks start again. */
void lead_forget(void);
