#include "tests/fuzz/rig/sources.h"

#include "daemon/sources/source_types.h"

static struct source_host *latest_host;

struct source_host *
running_source_host(void)
{
	return latest_host;
}

static int
start(struct source_host *host, void **state)
{
	*state = latest_host = host;
	return 0;
}

static void
stop(void *state)
{
	if (latest_host == state)
		latest_host = NULL;
}

static void
tell_status(void *state, struct source_status *status)
{
	*status = (struct source_status){ .available = true, .detail = "a stand-in" };
}

static void
do_nothing(void *state)
{
}

/* The linker then has no need of the real one. */
#define STAND_IN(id)                                                    \
	const struct source_type id##_source = { .name = #id,           \
						 .start = start,        \
						 .stop = stop,          \
						 .status = tell_status, \
						 .wake = do_nothing,    \
						 .collect = do_nothing }

STAND_IN(vblank);
STAND_IN(fdinfo);
STAND_IN(sysfs);
STAND_IN(nvml);
STAND_IN(tracefs);
