/* Which frames stutter, how, and for how long. The same seed gives the same plan. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Each has the name of the cause that judder should give it. */
enum fault {
	FAULT_NONE,
	FAULT_APP_CPU,
	FAULT_APP_BLOCKED,
	FAULT_CPU_CONTENTION,
	FAULT_GPU,
	FAULT_GPU_CONTENTION,
	FAULT_GPU_THROTTLED,
	FAULT_COMPOSITOR,
	N_FAULTS,
};

extern const char *const fault_names[N_FAULTS];

struct plan {
	enum fault faults[N_FAULTS];
	unsigned n_faults;
	unsigned n_rounds; /* each has every fault once, in a random order */
	uint64_t shortest_ns, longest_ns;
	unsigned short random_state[3];

	unsigned n_planted;
};

struct plant {
	unsigned n_calm_frames; /* before it */
	enum fault fault;       /* FAULT_NONE at the end */
	uint64_t length_ns;
	bool is_before_drawing; /* for a fault that can strike there too */
};

void plan_seed(struct plan *plan, uint32_t seed);
struct plant plan_next(struct plan *plan);
