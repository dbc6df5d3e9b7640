#include "daemon/brief_close.h"

#include <signal.h>
#include <stdbool.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/clock.h"

#define TICK_NS (5 * NS_PER_MS)

static timer_t timer;
static bool has_timer;

static void
on_tick(int signal)
{
}

static bool
make_timer(void)
{
	struct sigaction action = { .sa_handler = on_tick, .sa_flags = SA_RESTART };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG };

	/* glibc has no public name for it. */
	event._sigev_un._tid = gettid();
	return sigaction(SIGURG, &action, NULL) == 0 &&
	       timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
}

static void
tick_every(uint64_t interval_ns)
{
	struct timespec interval = timespec_from_ns(interval_ns);

	has_timer = has_timer || make_timer();
	if (has_timer)
		timer_settime(timer, 0, &(struct itimerspec){ interval, interval }, NULL);
}

void
brief_closes_begin(void)
{
	tick_every(TICK_NS);
}

void
brief_closes_end(void)
{
	tick_every(0);
}

void
brief_closep(int *fd)
{
	brief_closes_begin();
	closep(fd);
	brief_closes_end();
}
