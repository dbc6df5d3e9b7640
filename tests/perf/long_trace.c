/*
 * long_trace FRAMES SPANS LATE_PERCENT writes a snapshot of an app at 60 Hz to stdout. Every time
 * in it is noisy, since a steady one would compress to nothing and flatter the page.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/macros.h"
#include "trace/perfetto_writer.h"

#define REFRESH_NS (NS_PER_S / 60)
#define FRAMES_PER_SAMPLE 6
#define PID 100

enum track {
	PROCESS = 1,
	THREAD,
	FRAMES,
	QUEUE,
	DISPLAY,
	FIRST_COUNTER
};

static const char *const counters[] = { "GPU clock", "GPU busy",      "GPU temperature",
					"GPU power", "GPU vram used", "GPU memory clock",
					"GPU fan",   "GPU gfx busy" };
static struct trace_sink *sink;
static uint64_t frame;

static void
check(int r)
{
	if (r < 0)
		exit(EXIT_FAILURE);
}

static int
write_stdout(void *context, const void *data, size_t size)
{
	return write_all(STDOUT_FILENO, data, size);
}

static uint64_t
about(uint64_t mean)
{
	return (uint64_t)((double)mean * (0.75 + drand48() / 2));
}

static void
add_track(uint64_t id, enum trace_track_kind kind, const char *name)
{
	bool is_apps = kind != TRACE_TRACK_COUNTER;

	check(sink->track(
		sink, &(struct trace_track){ .id = id,
					     .parent_id = is_apps && id != PROCESS ? PROCESS : 0,
					     .kind = kind,
					     .pid = is_apps ? PID : 0,
					     .tid = id == THREAD ? PID : 0,
					     .name = name,
					     .unit = "" }));
}

static void
add(enum trace_event_type type, uint64_t track, uint64_t ts_ns, const char *category,
    const char *name, struct trace_arg detail)
{
	struct trace_arg args[] = { TRACE_STRING("surface", "map"), TRACE_INT("surface_id", 1),
				    TRACE_UINT("frame", frame), TRACE_INT("tid", PID), detail };

	check(sink->event(sink, &(struct trace_event){ .type = type,
						       .ts_ns = ts_ns,
						       .track_id = track,
						       .category = category,
						       .name = name,
						       .args = args,
						       .n_args = detail.key ? ARRAY_SIZE(args) : 0,
						       .value = (double)about(800) }));
}

/* Returns its end. */
static uint64_t
add_span(enum track track, uint64_t ts_ns, uint64_t mean_ns, const char *name)
{
	uint64_t end_ns = ts_ns + about(mean_ns);
	struct trace_arg none = { 0 };

	add(TRACE_BEGIN, track, ts_ns, track == QUEUE ? "frame.gpu" : "gfx", name,
	    track == QUEUE ? TRACE_STRING("queue", "graphics") : none);
	add(TRACE_END, track, end_ns, "", "", none);
	return end_ns;
}

/* Returns the refresh that showed it. */
static uint64_t
add_frame(uint64_t tick_ns, long n_spans, bool is_late)
{
	uint64_t begin_ns = tick_ns + about(NS_PER_MS / 2), now_ns = begin_ns;
	bool blames_gpu = drand48() < 0.5;
	char name[32];

	add(TRACE_BEGIN, FRAMES, begin_ns, "frame", "frame",
	    TRACE_UINT("target_at_ns", tick_ns + REFRESH_NS));
	for (long i = 0; i < n_spans; i++) {
		snprintf(name, sizeof(name), "layer %ld", i);
		now_ns = add_span(THREAD, now_ns, 6 * NS_PER_MS / (uint64_t)n_spans, name);
	}
	if (is_late && !blames_gpu)
		now_ns = add_span(THREAD, now_ns, 2 * REFRESH_NS, "load tiles");
	add(TRACE_END, FRAMES, now_ns, "", "", TRACE_UINT("cpu_ns", now_ns - begin_ns));
	now_ns = add_span(QUEUE, now_ns + about(NS_PER_MS / 4), 2 * NS_PER_MS, "shadows");
	now_ns = add_span(QUEUE, now_ns, is_late && blames_gpu ? 2 * REFRESH_NS : 3 * NS_PER_MS,
			  "terrain");
	tick_ns += ((now_ns - tick_ns) / REFRESH_NS + 1) * REFRESH_NS;
	add(TRACE_INSTANT, DISPLAY, (now_ns + tick_ns) / 2, "frame", "latched",
	    TRACE_UINT("refresh_ns", REFRESH_NS));
	add(TRACE_INSTANT, DISPLAY, tick_ns + about(NS_PER_MS / 4), "frame", "presented",
	    TRACE_UINT("refresh_ns", REFRESH_NS));
	return tick_ns;
}

int
main(int argc, char **argv)
{
	static const struct trace_header header = {
		.system_name = "Linux", .kernel_release = "", .kernel_version = "", .machine = ""
	};
	uint64_t tick_ns = NS_PER_S;

	if (argc != 4)
		return EXIT_USAGE;
	check(perfetto_writer_new((struct trace_output){ .write = write_stdout }, &sink));
	check(sink->header(sink, &header));
	check(sink->clocks(sink, &(struct trace_clocks){ tick_ns, tick_ns, tick_ns }));
	add_track(PROCESS, TRACE_TRACK_PROCESS, "navigator");
	add_track(THREAD, TRACE_TRACK_THREAD, "render");
	add_track(FRAMES, TRACE_TRACK_LANE, "map");
	add_track(QUEUE, TRACE_TRACK_LANE, "graphics");
	add_track(DISPLAY, TRACE_TRACK_LANE, "map display");
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		add_track(FIRST_COUNTER + i, TRACE_TRACK_COUNTER, counters[i]);
	for (frame = 1; frame <= strtoull(argv[1], NULL, 10); frame++) {
		for (size_t i = 0; frame % FRAMES_PER_SAMPLE == 0 && i < ARRAY_SIZE(counters); i++)
			add(TRACE_COUNTER, FIRST_COUNTER + i, tick_ns, "gpu", "",
			    (struct trace_arg){ 0 });
		tick_ns = add_frame(tick_ns, strtol(argv[2], NULL, 10),
				    100 * drand48() < strtod(argv[3], NULL));
	}
	check(sink->finish(sink));
	sink->free(sink);
	return EXIT_SUCCESS;
}
