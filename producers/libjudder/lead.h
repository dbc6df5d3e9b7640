/*
 * A frame's lead: what its thread ran, or waited for a core, between the last swap and the frame's
 * begin. An unmodified app updates its scene there, and that is no rest.
 */
#pragma once

#include "producers/libjudder/thread_clocks.h"

struct lead {
	uint64_t length_ns;
	uint64_t end_ns;            /* the frame's begin */
	struct thread_clocks start; /* where the frame's CPU time starts */
};

/* For the frame that the calling thread begins now. */
struct lead lead_take(void);

/* In the child of a fork, whose clocks start again. */
void lead_forget(void);
