/* A user's workload for `judder bench`. It paints the target green, unless its file's name says
 * else. */
#include <GLES2/gl2.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "producers/bench/judder_bench.h"

struct state {
	const struct judder_bench_target *target;
	const char *file;
	unsigned n_draws;
};

static int
is(const struct state *state, const char *name)
{
	return strcmp(state->file, name) == 0;
}

static int
end_throttling(void)
{
	FILE *status = fopen(getenv("THROTTLE_STATUS"), "r+e");

	return !status || (fputs("0\n", status) < 0) + fclose(status);
}

int
judder_bench_setup(const struct judder_bench_target *target, void **out)
{
	static struct state state;
	Dl_info self;

	if (!dladdr(&state, &self))
		return 1;
	state = (struct state){ .target = target, .file = basename(self.dli_fname) };
	*out = &state;
	glClearColor(0, 1, 0, 1);
	if (is(&state, "cool.so"))
		return end_throttling();
	return is(&state, "refuse.so") ? 7 : 0;
}

void
judder_bench_draw(void *context)
{
	struct state *state = context;

	glClear(is(state, "misuse.so") ? ~0U : GL_COLOR_BUFFER_BIT);
	if (is(state, "slow_cpu.so"))
		usleep(2000);
	if (++state->n_draws < 2)
		return;
	if (is(state, "crash.so")) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
		abort();
	}
	while (is(state, "hang.so"))
		pause();
	if (is(state, "quit.so"))
		_exit(0);
}

void
judder_bench_teardown(void *context)
{
	const struct state *state = context;

	printf("teardown: pid %d, %u draws, %dx%d, %d samples, shim %s\n", getpid(), state->n_draws,
	       state->target->width, state->target->height, state->target->samples,
	       strstr(getenv("LD_PRELOAD") ?: "", "libjudder-gl") ? "loaded" : "absent");
}
