/*
 * numbered_app NAME SEED STEPS: a producer whose every event has a number. It counts its calls in
 * the file NAME, which outlives a SIGKILL and owes nothing to judder. A child's name is NAME.N.
 *
 * It works for at most STEPS. When a byte arrives on stdin it ends its threads and children,
 * answers with a byte, and rests until the next. It exits at the end of stdin.
 */
#include <errno.h>
#include <fcntl.h>
#include <judder.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/integration/programs/require.h"

#define FRAME_MS 33
#define SLOW_FRAME_MS 130
#define HUNG_FRAME_MS 1000
#define BURST_EVENTS 150
#define CHILD_FRAMES_MAX 8

/* A fork can leave the lock of a sanitizer's allocator held. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define MAY_FORK false
#else
#define MAY_FORK true
#endif

/* Each numbers its events from 0, on one thread at a time. accounting.py knows these. */
enum writer {
	FRAMES,
	TRIGGERS,
	STEADY,
	PASSING,
	N_WRITERS
};

static struct tally {
	_Atomic uint64_t begun, returned;
} * tallies;

static char name[64];
static unsigned main_seed, max_steps;
static _Atomic bool is_working;

#define COUNTED(writer, call)               \
	do {                                \
		tallies[writer].begun++;    \
		call;                       \
		tallies[writer].returned++; \
	} while (0)
#define NUMBER(writer) JUDDER_UINT("writer", writer), JUDDER_UINT("n", tallies[writer].returned)

static unsigned
below(unsigned *seed, unsigned limit)
{
	return (unsigned)rand_r(seed) % limit;
}

static void
take_name(const char *new_name)
{
	size_t size = N_WRITERS * sizeof(*tallies);
	int fd = open(new_name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

	REQUIRE(fd >= 0 && ftruncate(fd, (off_t)size) == 0);
	tallies = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	REQUIRE(tallies != MAP_FAILED);
	close(fd);
	snprintf(name, sizeof(name), "%s", new_name);
	program_invocation_short_name = name;
}

static void
write_span(enum writer writer)
{
	COUNTED(writer, JUDDER_BEGIN("soak", "span", NUMBER(writer)));
	COUNTED(writer, JUDDER_END("soak"));
}

/* More than a small buffer holds, in events that are few enough to check. */
static void
write_burst(enum writer writer)
{
	char padding[1000] = "";

	memset(padding, 'x', sizeof(padding) - 1);
	for (int i = 0; i < BURST_EVENTS; i++) {
		COUNTED(writer, JUDDER_INSTANT("soak", "burst", NUMBER(writer),
					       JUDDER_STR("padding", padding)));
		if (i % 10 == 0)
			write_span(writer);
	}
}

static void *
write_steadily(void *data)
{
	unsigned seed = *(unsigned *)data;
	char text[96];

	for (unsigned step = 0; is_working && step < max_steps; step++) {
		write_span(STEADY);
		COUNTED(STEADY, JUDDER_COUNTER("soak", "steady", tallies[STEADY].returned));
		snprintf(text, sizeof(text), "new name %s %u", name, below(&seed, 1000000));
		COUNTED(STEADY, JUDDER_INSTANT_DYNAMIC("soak", text, NUMBER(STEADY)));
		if (below(&seed, 100) == 0)
			write_burst(STEADY);
		poll(NULL, 0, 40);
	}
	return NULL;
}

static void *
write_in_passing(void *unused)
{
	write_span(PASSING);
	return NULL;
}

static void
draw(struct judder_surface *surface)
{
	char text[32];
	pthread_t thread;
	uint64_t frame;

	COUNTED(FRAMES, frame = judder_frame_begin(surface, 0));
	if (below(&main_seed, 100) == 0)
		poll(NULL, 0, below(&main_seed, 4) ? SLOW_FRAME_MS : HUNG_FRAME_MS);
	COUNTED(FRAMES, judder_frame_submit(surface, frame));
	COUNTED(FRAMES, judder_frame_presented(surface, frame, 0, FRAME_MS * UINT64_C(1000000), 0));

	if (below(&main_seed, 10) == 0) {
		REQUIRE(pthread_create(&thread, NULL, write_in_passing, NULL) == 0);
		pthread_join(thread, NULL);
	}
	if (below(&main_seed, 100) == 0) {
		snprintf(text, sizeof(text), "%llu",
			 (unsigned long long)tallies[TRIGGERS].returned);
		COUNTED(TRIGGERS, judder_trigger(text));
	}
	if (below(&main_seed, 100) == 0)
		judder_flush();
}

static void
fork_child(void)
{
	static unsigned n_children;
	struct judder_surface *surface;
	char child_name[sizeof(name) + 16];
	pid_t pid;

	snprintf(child_name, sizeof(child_name), "%s.%u", name, ++n_children);
	pid = fork();
	REQUIRE(pid >= 0);
	if (pid > 0)
		return;
	take_name(child_name);
	surface = judder_surface_new("child");
	for (unsigned n = below(&main_seed, CHILD_FRAMES_MAX); n > 0; n--) {
		draw(surface);
		poll(NULL, 0, FRAME_MS);
	}
	if (below(&main_seed, 4) == 0)
		write_burst(STEADY);
	if (below(&main_seed, 2) == 0)
		raise(SIGKILL);
	exit(0);
}

static void
reap_children(int options)
{
	int status;

	while (waitpid(-1, &status, options) > 0)
		REQUIRE(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
}

static void
work(struct judder_surface *surface)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	unsigned seed = (unsigned)rand_r(&main_seed), n_steps = 0;
	pthread_t steady;

	is_working = true;
	REQUIRE(pthread_create(&steady, NULL, write_steadily, &seed) == 0);
	do {
		draw(surface);
		if (MAY_FORK && below(&main_seed, 60) == 0)
			fork_child();
		reap_children(WNOHANG);
	} while (poll(&input, 1, ++n_steps < max_steps ? FRAME_MS : -1) == 0);
	is_working = false;
	pthread_join(steady, NULL);
	reap_children(0);
}

int
main(int argc, char **argv)
{
	struct judder_surface *surface;
	char byte;

	REQUIRE(argc == 4);
	take_name(argv[1]);
	main_seed = (unsigned)strtoul(argv[2], NULL, 10);
	max_steps = (unsigned)strtoul(argv[3], NULL, 10);
	surface = judder_surface_new("main");
	do
		work(surface);
	while (read(STDIN_FILENO, &byte, 1) == 1 && write(STDOUT_FILENO, &byte, 1) == 1 &&
	       read(STDIN_FILENO, &byte, 1) == 1);
	judder_surface_free(surface);
	return 0;
}
