/*
 * A GL app that stutters on purpose, and says how. It knows nothing of judder:
 *
 *     judder record -o stutter.pftrace -- ./stutter
 *     judder report stutter.pftrace
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "producers/examples/stutter/options.h"
#include "producers/examples/stutter/scene.h"
#include "producers/examples/stutter/stalls.h"
#include "producers/examples/stutter/window.h"

/* What a calm frame takes. */
#define UPDATE_NS (2 * NS_PER_MS)
#define FOG_NS NS_PER_MS

/* A thermal governor that has cut the clock to a quarter leaves it there for a while. */
#define THROTTLED_NS (120 * NS_PER_MS)
#define THROTTLED_SLOWDOWN 4

static void
stall_thread(struct plant plant)
{
	if (plant.fault == FAULT_APP_CPU)
		spin_for(plant.length_ns);
	else if (plant.fault == FAULT_CPU_CONTENTION)
		lose_core_for(plant.length_ns);
}

static uint64_t
fog_work(struct plant plant)
{
	static uint64_t throttled_until_ns;
	uint64_t now_ns = monotonic_ns();

	if (plant.fault == FAULT_GPU_THROTTLED)
		throttled_until_ns = now_ns + THROTTLED_NS;
	if (plant.fault >= FAULT_GPU && plant.fault <= FAULT_GPU_THROTTLED)
		return FOG_NS + plant.length_ns;
	return now_ns < throttled_until_ns ? THROTTLED_SLOWDOWN * FOG_NS : FOG_NS;
}

static void
draw_frame(struct plant plant)
{
	if (plant.fault == FAULT_COMPOSITOR)
		stop_compositor_for(plant.length_ns);

	spin_for(UPDATE_NS); /* where a real app would move its scene along */
	if (plant.is_before_drawing)
		stall_thread(plant);

	scene_draw_fog(fog_work(plant));
	if (!plant.is_before_drawing)
		stall_thread(plant);
	/* Only here: between two frames, a sleep is a rest. */
	if (plant.fault == FAULT_APP_BLOCKED)
		sleep_for(plant.length_ns);
	scene_draw_bar(monotonic_ns());
}

static void
keep_pace(uint64_t period_ns)
{
	static uint64_t due_ns;
	uint64_t now_ns = monotonic_ns();

	if (now_ns < due_ns)
		sleep_for(due_ns - now_ns);
	due_ns = (now_ns < due_ns ? due_ns : now_ns) + period_ns;
}

/* False once the window is closed. */
static bool
show_frame(struct plant plant, uint64_t period_ns)
{
	static uint64_t number;
	bool is_open;

	keep_pace(period_ns);
	number++;
	/* The line stays open for as long as the frame, so that a reader can follow it. */
	if (plant.fault != FAULT_NONE)
		printf("planted in frame %" PRIu64 ": %s, %" PRIu64 " ms", number,
		       fault_names[plant.fault], plant.length_ns / NS_PER_MS);
	fflush(stdout);
	draw_frame(plant);
	is_open = window_swap();
	if (plant.fault != FAULT_NONE)
		putchar('\n');
	return is_open;
}

int
main(int argc, char **argv)
{
	struct options options = parse_options(argc, argv);
	const struct plant calm = { .fault = FAULT_NONE };
	struct plant plant;
	bool is_open = true;

	setlinebuf(stdout);
	stalls_init(options.compositor);
	window_open();
	scene_init();
	do {
		plant = plan_next(&options.plan);
		for (unsigned i = 0; is_open && i < plant.n_calm_frames; i++)
			is_open = show_frame(calm, options.period_ns);
		is_open = is_open && show_frame(plant, options.period_ns);
	} while (is_open && plant.fault != FAULT_NONE);
	window_close();
	return 0;
}
