#include "producers/bench/method.h"

#include <errno.h>
#include <math.h>

#include "base/macros.h"

/* A sample is late if it may be wrong by more than one part in this many. */
#define DOUBT_SHARE 4

int
method_run_frame(struct rig *rig, uint64_t loops, uint64_t *wall_ns)
{
	uint64_t frame = rig->n_frames, start_ns;
	struct gpu_time unused;
	int r = frame >= rig->lag ? rig->await(rig, frame - rig->lag, &unused) : 0;

	if (r < 0 || (r = rig->fence_before(rig, frame)) < 0)
		return r;
	start_ns = rig->now_ns(rig);
	rig->draw(rig, loops);
	*wall_ns = rig->now_ns(rig) - start_ns;
	rig->n_frames++;
	return rig->fence_after(rig, frame);
}

/* `wall_ns` is the last one's. */
static int
run_frames(struct rig *rig, unsigned count, uint64_t loops, uint64_t *wall_ns)
{
	int r = 0;

	for (unsigned i = 0; r == 0 && i < count; i++)
		r = method_run_frame(rig, loops, wall_ns);
	return r;
}

int
method_calibrate(struct rig *rig, uint64_t target_ns, uint64_t max_loops, uint64_t *loops)
{
	uint64_t wall_ns = 0, tried = 1;
	struct gpu_time gpu = { 0 };
	double wanted;

	while (MAX(wall_ns, gpu.ns) < target_ns) {
		int r;

		/* A limit of the user's also bounds the search. */
		if (max_loops < METHOD_MAX_LOOPS && tried >= MAX(max_loops, 2))
			break;
		if (tried == METHOD_LAST_TRY)
			return -ERANGE;
		tried *= 2;
		/* The wait for the last frame drains the GPU. */
		r = run_frames(rig, rig->lag, tried, &wall_ns);
		if (r < 0 || (r = rig->await(rig, rig->n_frames - 1, &gpu)) < 0)
			return r;
	}
	wanted = ceil((double)tried * (double)target_ns / (double)MAX(MAX(wall_ns, gpu.ns), 1));
	*loops = (uint64_t)fmax(fmin(wanted, (double)max_loops), 1);
	return run_frames(rig, rig->lag - 1, *loops, &wall_ns);
}

int
method_sample(struct rig *rig, uint64_t loops, struct sample *sample)
{
	uint64_t wall_ns = 0;
	struct gpu_time gpu = { 0 };
	int r = run_frames(rig, rig->lag + 1, loops, &wall_ns);

	sample->from_ns = rig->now_ns(rig) - wall_ns;
	if (r < 0 || (r = rig->await(rig, rig->n_frames - 1, &gpu)) < 0)
		return r;
	sample->to_ns = rig->now_ns(rig);
	sample->cpu_ms = (double)wall_ns / 1e6 / (double)loops;
	sample->gpu_ms = (double)gpu.ns / 1e6 / (double)loops;
	sample->is_late = gpu.is_missed || gpu.doubt_ns > gpu.ns / DOUBT_SHARE;
	return 0;
}
