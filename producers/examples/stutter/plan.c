#include "producers/examples/stutter/plan.h"

#include <math.h>
#include <stdlib.h>

/* judder compares a frame with the 15 before it. */
#define FIRST_CALM_FRAMES 30
#define FEWEST_CALM_FRAMES 10
#define MOST_CALM_FRAMES 20

const char *const fault_names[N_FAULTS] = {
	[FAULT_NONE] = "",
	[FAULT_APP_CPU] = "app_cpu",
	[FAULT_APP_BLOCKED] = "app_blocked",
	[FAULT_CPU_CONTENTION] = "cpu_contention",
	[FAULT_GPU] = "gpu",
	[FAULT_GPU_CONTENTION] = "gpu_contention",
	[FAULT_GPU_THROTTLED] = "gpu_throttled",
	[FAULT_COMPOSITOR] = "compositor",
};

void
plan_seed(struct plan *plan, uint32_t seed)
{
	plan->random_state[1] = (unsigned short)seed;
	plan->random_state[2] = (unsigned short)(seed >> 16);
}

static unsigned
random_between(struct plan *plan, unsigned lowest, unsigned highest)
{
	return lowest + (unsigned)(erand48(plan->random_state) * (highest - lowest + 1));
}

/* Each doubling is as likely as the next, so there are many short stalls and some long ones. */
static uint64_t
random_length(struct plan *plan)
{
	double shortest = (double)plan->shortest_ns, longest = (double)plan->longest_ns;

	return (uint64_t)(shortest * pow(longest / shortest, erand48(plan->random_state)));
}

/* One that this round has not had yet. */
static enum fault
deal_fault(struct plan *plan)
{
	unsigned place = plan->n_planted++ % plan->n_faults;
	unsigned chosen = random_between(plan, place, plan->n_faults - 1);
	enum fault fault = plan->faults[chosen];

	plan->faults[chosen] = plan->faults[place];
	plan->faults[place] = fault;
	return fault;
}

struct plant
plan_next(struct plan *plan)
{
	struct plant plant = {
		.n_calm_frames = plan->n_planted == 0 ? FIRST_CALM_FRAMES
						      : random_between(plan, FEWEST_CALM_FRAMES,
								       MOST_CALM_FRAMES),
	};

	if (plan->n_planted / plan->n_faults < plan->n_rounds) {
		plant.fault = deal_fault(plan);
		plant.length_ns = random_length(plan);
		plant.is_before_drawing = random_between(plan, 0, 1);
	}
	return plant;
}
