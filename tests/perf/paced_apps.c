/*
 * paced_apps PROCESSES THREADS RATE LAYERS spans|frames|categories. Each thread draws RATE times a
 * second, with five named spans for each layer, and with `frames` as a frame. With `categories` it
 * first has an event in each of four more. The threads' turns are spread evenly. Once all have
 * drawn, each line of input is answered with the number of draws so far. With 0 processes the main
 * thread only draws, as the whole of a small app.
 */
#include <err.h>
#include <judder.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "tests/perf/layers.h"

/* A thread that has been held up skips what it has missed, and does not flood its buffer. */
#define LAG_MAX_NS (10 * NS_PER_MS)

struct drawer {
	_Alignas(64) _Atomic uint64_t n_draws;
	uint64_t first_ns;
};

static uint64_t period_ns;
static long n_layers;
static bool has_frames, has_categories;

static void
draw_frame(struct judder_surface *surface)
{
	uint64_t frame = judder_frame_begin(surface, 0);

	draw_layers(n_layers);
	judder_frame_submit(surface, frame);
	judder_frame_presented(surface, frame, monotonic_ns(), period_ns, 0);
}

static void *
draw_for_ever(void *data)
{
	struct judder_surface *surface = has_frames ? judder_surface_new("map") : NULL;
	struct drawer *drawer = data;

	if (has_categories) {
		JUDDER_INSTANT("a", "start");
		JUDDER_INSTANT("b", "start");
		JUDDER_INSTANT("c", "start");
		JUDDER_INSTANT("d", "start");
	}
	for (uint64_t due_ns = drawer->first_ns;; due_ns += period_ns) {
		struct timespec due = timespec_from_ns(due_ns);
		uint64_t now_ns = monotonic_ns();

		if (now_ns > due_ns + MAX(period_ns, LAG_MAX_NS))
			continue;
		if (now_ns < due_ns)
			clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
		if (has_frames)
			draw_frame(surface);
		else
			draw_layers(n_layers);
		drawer->n_draws++;
	}
	return NULL;
}

static void
start_process(struct drawer *drawers, long n_threads, bool is_one_of_many)
{
	pid_t parent = getpid(), pid = fork();
	pthread_t thread;

	if (pid < 0)
		err(EXIT_FAILURE, "fork");
	if (pid > 0)
		return;
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
		_exit(EXIT_FAILURE);
	/* On a crowded machine, the parent could not answer among a thousand equals. */
	if (is_one_of_many)
		setpriority(PRIO_PROCESS, 0, 19);
	for (long i = 1; i < n_threads; i++)
		if (pthread_create(&thread, NULL, draw_for_ever, &drawers[i]) != 0)
			errx(EXIT_FAILURE, "cannot start thread %ld", i);
	draw_for_ever(drawers);
}

int
main(int argc, char **argv)
{
	long n_processes, n_threads, n_drawers, rate;
	uint64_t start_ns = monotonic_ns();
	struct drawer *drawers;
	char line[16];

	if (argc != 6)
		return EXIT_USAGE;
	n_processes = strtol(argv[1], NULL, 10);
	n_threads = strtol(argv[2], NULL, 10);
	rate = strtol(argv[3], NULL, 10);
	n_layers = strtol(argv[4], NULL, 10);
	has_frames = strcmp(argv[5], "frames") == 0;
	has_categories = strcmp(argv[5], "categories") == 0;
	if (n_processes < 0 || n_threads < 1 || rate < 1)
		return EXIT_USAGE;
	period_ns = NS_PER_S / (uint64_t)rate;
	if (n_processes == 0)
		draw_for_ever(&(struct drawer){ .first_ns = start_ns });
	n_drawers = n_processes * n_threads;
	drawers = mmap(NULL, (size_t)n_drawers * sizeof(*drawers), PROT_READ | PROT_WRITE,
		       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (drawers == MAP_FAILED)
		err(EXIT_FAILURE, "mmap");

	for (long i = 0; i < n_drawers; i++)
		drawers[i].first_ns = start_ns + period_ns * (uint64_t)i / (uint64_t)n_drawers;
	for (long i = 0; i < n_processes; i++)
		start_process(drawers + i * n_threads, n_threads, n_processes > 1);
	for (long i = 0; i < n_drawers; i++)
		while (drawers[i].n_draws == 0)
			usleep(10000);
	while (fgets(line, sizeof(line), stdin)) {
		unsigned long long total = 0;

		for (long i = 0; i < n_drawers; i++)
			total += drawers[i].n_draws;
		printf("%llu\n", total);
		fflush(stdout);
	}
	return 0;
}
