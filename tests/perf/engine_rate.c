/*
 * engine_rate FRAMES EVERY feeds the frame engine an unmodified app's frames. One in EVERY is late,
 * by its CPU and its GPU in turn. It prints its CPU time in ns, and how many it gave those causes.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "metrics/frame_engine.h"

#define MS INT64_C(1000000)
#define REFRESH_NS (16 * MS)
#define STALL_NS (3 * REFRESH_NS)
#define FRAMES_PER_SAMPLE 6
#define CALM_FRAMES 32
#define APP_PID 1

static uint64_t n_by_cause[N_CAUSES];

static void
take_explained(struct frame_owner *owner, const struct frame *frame,
	       const struct evidence *evidence)
{
	if (evidence)
		n_by_cause[evidence->cause]++;
}

static bool
was_suspended(struct frame_owner *owner, int64_t from_ns, int64_t to_ns)
{
	return false;
}

static struct output_refresh
refresh_at(struct frame_owner *owner, uint32_t output, int64_t at_ns)
{
	return (struct output_refresh){ REFRESH_NS, false };
}

static const char *
name_text(struct frame_owner *owner, uint32_t name)
{
	return "pass";
}

/* Gives the time at which it was shown. */
static int64_t
add_frame(struct frame_engine *engine, uint64_t number, int64_t begin_ns, int64_t cpu_stall_ns,
	  int64_t gpu_stall_ns)
{
	int64_t cpu_ns = 3 * MS + cpu_stall_ns + (int64_t)(number * 7919 % 100000);
	int64_t submit_ns = begin_ns + cpu_ns, done_ns = submit_ns + 4 * MS + gpu_stall_ns;
	int64_t shown_ns = begin_ns + REFRESH_NS + cpu_stall_ns + gpu_stall_ns;
	const struct frame_fact facts[] = {
		{ FACT_BEGIN, number, begin_ns, .target_ns = UNKNOWN_NS },
		{ FACT_LEAD, number, begin_ns, .lead_ns = 0 },
		{ FACT_SUBMIT, number, submit_ns, .cpu_ns = cpu_ns },
		{ FACT_THREAD_TIMES, number, submit_ns, .thread_times = { 0 } },
		{ FACT_SWAP_END, number, shown_ns, .end_ns = 0 },
		{ FACT_GPU_INTERVAL, number, submit_ns, .end_ns = submit_ns + MS, .name = 1 },
		{ FACT_GPU_INTERVAL, number, submit_ns + MS, .end_ns = done_ns, .name = 2 },
		{ FACT_PRESENTED, number, shown_ns, .refresh_ns = REFRESH_NS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		if (frame_engine_add(engine, &facts[i]) < 0)
			errx(EXIT_FAILURE, "out of memory");
	return shown_ns;
}

static void
add_sample(struct surroundings *surroundings, int64_t at_ns, uint64_t number)
{
	static const struct {
		int32_t pid;
		const char *name;
		double value;
	} counters[] = {
		{ 0, "GPU clock (panfrost)", 800 },
		{ 0, "GPU temperature (panfrost)", 70 },
		{ APP_PID, "GPU fragment busy (panfrost)", 25 },
		{ APP_PID + 1, "GPU fragment busy (panfrost)", 4 },
	};

	/* A value that differs from the last takes a point of its own. */
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		surroundings_add_value(
			surroundings,
			surroundings_series(surroundings, counters[i].pid, "app", counters[i].name),
			at_ns, counters[i].value + (double)(number % 5) / 10);
}

int
main(int argc, char **argv)
{
	uint64_t n_frames = argc == 3 ? strtoull(argv[1], NULL, 10) : 0;
	uint64_t every = argc == 3 ? strtoull(argv[2], NULL, 10) : 0, n_late = 0, start_ns;
	struct surroundings *surroundings = surroundings_new(0);
	struct frame_owner owner = { .take_explained = take_explained,
				     .was_suspended = was_suspended,
				     .refresh_at = refresh_at,
				     .name_text = name_text,
				     .surroundings = surroundings,
				     .pid = APP_PID };
	struct frame_engine *engine = frame_engine_new(&owner);
	int64_t now_ns = 0;

	if (!every || !surroundings || !engine)
		errx(2, "usage: engine_rate FRAMES EVERY");
	start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	for (uint64_t number = 1; number <= n_frames; number++) {
		int64_t stall_ns = number > CALM_FRAMES && number % every == 0 ? STALL_NS : 0;

		if (number % FRAMES_PER_SAMPLE == 1)
			add_sample(surroundings, now_ns, number);
		n_late += stall_ns > 0;
		now_ns = add_frame(engine, number, now_ns, n_late % 2 ? stall_ns : 0,
				   n_late % 2 ? 0 : stall_ns);
	}
	if (frame_engine_finish(engine) < 0)
		errx(EXIT_FAILURE, "out of memory");
	printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
	       clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns, n_late, n_by_cause[CAUSE_APP_CPU],
	       n_by_cause[CAUSE_GPU]);
	frame_engine_free(engine);
	surroundings_free(surroundings);
	return 0;
}
