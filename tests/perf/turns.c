#include "tests/perf/turns.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

static int
referee(void)
{
	static int fd;

	if (!fd)
		fd = (int)strtol(getenv("BENCH_TURNS_FD") ?: "-1", NULL, 10);
	return fd;
}

unsigned
turn_wait(void)
{
	uint32_t n_frames;

	return read(referee(), &n_frames, sizeof(n_frames)) == sizeof(n_frames) ? n_frames : 0;
}

void
turn_end(uint64_t timed_ns)
{
	const uint64_t report[] = { timed_ns, clock_ns(CLOCK_PROCESS_CPUTIME_ID),
				    (uint64_t)getpid() };

	if (write(referee(), report, sizeof(report)) != sizeof(report))
		exit(EXIT_FAILURE);
}
