#include "daemon/clock_watch.h"

#include <event2/event.h>
#include <string.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "base/io.h"
#include "daemon/live/live.h"
#include "daemon/session.h"

#define CLOCKSOURCE_PATH "/sys/devices/system/clocksource/clocksource0/current_clocksource"

struct clock_watch {
	int timer_fd;
	struct event *clock_set;
	uint64_t next_check_ns;
};

struct trace_clocks
clocks_now(void)
{
	/* Read one after the other, the first two would be apart by whatever came between. */
	struct clock_reading reading = clock_reading_now();
	uint64_t at_ns = reading.ticks[TICKS_MONOTONIC];

	return (struct trace_clocks){ at_ns + reading.slept_ns, at_ns, clock_ns(CLOCK_REALTIME) };
}

static void
note_in_sessions(struct daemon *daemon, const struct record *record)
{
	FOR_EACH_SLOT (slot, daemon->recording) {
		feed_write(daemon->sessions[slot]->notes, NULL, record, 0);
		feed_commit(daemon->sessions[slot]->notes);
	}
}

void
clock_watch_read(struct daemon *daemon)
{
	struct timebase *timebase = &daemon->timebase;
	uint64_t slept_ns = timebase_add(timebase, clock_reading_now());
	uint64_t from_ns = timebase->suspended_at_ns + timebase->slept_before_ns;

	if (!slept_ns)
		return;
	note_in_sessions(daemon, &(struct record){ .type = RECORD_SUSPEND,
						   .ts_ns = from_ns,
						   .duration_ns = slept_ns });
	live_note_suspend(daemon, from_ns, slept_ns);
}

/* A timer that never expires, but is cancelled when the wall clock is set or the machine resumes.
 */
static int
arm(int timer_fd)
{
	struct itimerspec never = { .it_value.tv_sec =
					    sizeof(time_t) > 4 ? (time_t)1 << 33 : INT32_MAX };

	return timerfd_settime(timer_fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL);
}

static void
on_clock_set(evutil_socket_t fd, short what, void *data)
{
	struct daemon *daemon = data;
	struct trace_clocks clocks;
	uint64_t expirations;

	if (read(fd, &expirations, sizeof(expirations)) < 0 && errno == ECANCELED)
		arm(fd);
	clock_watch_read(daemon);
	clocks = clocks_now();
	note_in_sessions(daemon,
			 &(struct record){
				 .type = RECORD_CLOCKS,
				 .ts_ns = clocks.boottime_ns,
				 .args = (struct trace_arg[]){ TRACE_UINT("", clocks.monotonic_ns),
							       TRACE_UINT("", clocks.realtime_ns) },
				 .n_args = 2 });
}

/* The kernel stops using a counter that it finds to drift, or to differ between cores. */
static bool
kernel_uses_cpu_counter(void)
{
#ifdef CPU_COUNTER_CLOCKSOURCE
	char name[32];

	return read_text_file(CLOCKSOURCE_PATH, name, sizeof(name)) > 0 &&
	       strcmp(name, CPU_COUNTER_CLOCKSOURCE) == 0;
#else
	return false;
#endif
}

bool
clock_watch_check_counter(struct daemon *daemon)
{
	bool was_safe = daemon->cpu_counter_is_safe;
	uint64_t now_ns = monotonic_ns();

	if (now_ns < daemon->clock_watch->next_check_ns)
		return false;
	daemon->clock_watch->next_check_ns = now_ns + NS_PER_S;
	daemon->cpu_counter_is_safe = kernel_uses_cpu_counter();
	return daemon->cpu_counter_is_safe != was_safe;
}

int
clock_watch_start(struct daemon *daemon)
{
	struct clock_watch *watch = daemon->clock_watch = calloc(1, sizeof(*watch));

	if (!watch)
		return -ENOMEM;
	timebase_init(&daemon->timebase, clock_reading_now());
	clock_watch_check_counter(daemon);
	watch->timer_fd = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);
	if (watch->timer_fd < 0 || arm(watch->timer_fd) < 0)
		return -errno;
	watch->clock_set = event_new(daemon->events, watch->timer_fd, EV_READ | EV_PERSIST,
				     on_clock_set, daemon);
	return watch->clock_set && event_add(watch->clock_set, NULL) == 0 ? 0 : -ENOMEM;
}

void
clock_watch_stop(struct daemon *daemon)
{
	struct clock_watch *watch = STEAL(daemon->clock_watch);

	if (!watch)
		return;
	if (watch->clock_set)
		event_free(watch->clock_set);
	closep(&watch->timer_fd);
	free(watch);
}
