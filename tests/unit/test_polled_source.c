#include <event2/event.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "daemon/sources/polled_source.h"
#include "tests/unit/unit.h"

/* A source that counts its polls, and gets stuck in one of them until it is released. */
struct counter {
	struct source_host *host;
	unsigned polls;
	uint64_t polled_ns;
};

static unsigned stuck_poll, received;
static uint64_t delay_ns, polled_period_ns;
static int wake_set;
static sem_t polled, stuck, released, closed;
static atomic_uint woken_polls;
static atomic_int slept_s;
static atomic_uint rings;
/* With a step, time moves only by that in each poll. */
static _Atomic uint64_t step_ns, stepped_ns;

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*): the linker's names */
int __real_clock_gettime(clockid_t clock, struct timespec *now);
int __wrap_clock_gettime(clockid_t clock, struct timespec *now);
int __real_eventfd_write(int fd, eventfd_t value);
int __wrap_eventfd_write(int fd, eventfd_t value);

int
__wrap_eventfd_write(int fd, eventfd_t value)
{
	rings++;
	return __real_eventfd_write(fd, value);
}

int
__wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
	int r = __real_clock_gettime(clock, now);

	if (clock == CLOCK_BOOTTIME)
		now->tv_sec += slept_s;
	if (clock == CLOCK_MONOTONIC && step_ns)
		*now = timespec_from_ns(NS_PER_S + stepped_ns);
	return r;
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

static int
counter_open(void *state, struct source_host *host)
{
	((struct counter *)state)->host = host;
	return 0;
}

static int
counter_wake_set(void *state)
{
	return wake_set;
}

static uint64_t
counter_poll(void *state)
{
	struct counter *counter = state;
	char name[16];
	struct source_sample sample = { .process = "process", .name = name, .unit = "unit" };

	snprintf(name, sizeof(name), "%u", ++counter->polls);
	counter->host->sample(counter->host, &sample);
	sample.kind = SOURCE_INTERVAL;
	sample.value = counter->polls;
	sample.since_ns = counter->polled_ns;
	sample.at_ns = counter->polled_ns = monotonic_ns();
	counter->host->sample(counter->host, &sample);
	memset(name, 0, sizeof(name));
	stepped_ns += step_ns;
	woken_polls += counter->host->is_woken;
	polled_period_ns = counter->host->period_ns;
	sem_post(&polled);
	if (counter->polls == stuck_poll) {
		sem_post(&stuck);
		sem_wait(&released);
	}
	return delay_ns;
}

static void
counter_status(void *state, struct source_status *status)
{
	snprintf(status->detail, sizeof(status->detail), "%u", ((struct counter *)state)->polls);
}

static void
counter_close(void *state)
{
	sem_post(&closed);
}

static uint32_t intervals; /* a bit for each of the first polls whose interval came */
static void (*on_received)(void);

static void
receive(struct source_host *host, const struct source_sample *sample)
{
	char name[16];

	if (sample->kind == SOURCE_INTERVAL) {
		assert_int_equal(sample->value, received);
		intervals |= received < 32 ? UINT32_C(1) << received : 0;
		return;
	}
	snprintf(name, sizeof(name), "%u", ++received);
	assert_string_equal(sample->name, name);
	assert_string_equal(sample->process, "process");
	assert_string_equal(sample->unit, "unit");
	if (on_received)
		on_received();
}

static struct source_host host = { .sample = receive };

static void *
start(uint64_t poll_delay_ns, unsigned poll_to_stick_in)
{
	static const struct polled_source_type type = {
		.thread_name = "counter",
		.state_size = sizeof(struct counter),
		.open = counter_open,
		.wake_set = counter_wake_set,
		.poll = counter_poll,
		.status = counter_status,
		.close = counter_close,
	};
	void *source = NULL;

	delay_ns = poll_delay_ns;
	stuck_poll = poll_to_stick_in;
	received = intervals = 0;
	woken_polls = 0;
	assert_int_equal(polled_source_start(&type, &host, &source), 0);
	return source;
}

static void
test_a_late_loop_gets_every_sample_in_order(void **state)
{
	void *source = start(0, 0);

	/* As far as the thread gets without the loop. */
	for (int i = 0; i < 1024; i++)
		sem_wait(&polled);
	while (received < 3000)
		event_base_loop(host.events, EVLOOP_ONCE);
	polled_source_stop(source);
	sem_wait(&closed);
}

static void
test_a_stuck_poll_holds_up_neither_status_nor_stop(void **state)
{
	void *source = start(0, 3);
	struct source_status status;

	sem_wait(&stuck);
	polled_source_status(source, &status);
	assert_string_equal(status.detail, "2");
	while (!strstr(status.detail, "has not answered for")) {
		usleep(50000);
		polled_source_status(source, &status);
	}
	polled_source_stop(source);
	assert_int_equal(sem_trywait(&closed), -1);

	sem_post(&released);
	sem_wait(&closed);
	event_base_loop(host.events, EVLOOP_NONBLOCK);
	assert_int_equal(received, 0);
}

static void
test_stop_ends_a_long_wait(void **state)
{
	void *source = start(3600 * NS_PER_S, 0);

	while (received == 0)
		event_base_loop(host.events, EVLOOP_ONCE);
	polled_source_stop(source);
	assert_int_equal(sem_trywait(&closed), 0);
}

static void
test_a_wake_ends_a_wait_and_brings_the_new_period(void **state)
{
	void *source = start(3600 * NS_PER_S, 0);

	while (received == 0)
		event_base_loop(host.events, EVLOOP_ONCE);
	host.period_ns = 1234;
	polled_source_wake(source);
	while (received == 1)
		event_base_loop(host.events, EVLOOP_ONCE);
	polled_source_stop(source);
	sem_wait(&closed);
	assert_int_equal(polled_period_ns, 1234);
}

static void
test_an_event_in_the_wake_set_ends_a_wait(void **state)
{
	void *source = start(3600 * NS_PER_S, 0);
	int ends[2];

	while (received < 1)
		event_base_loop(host.events, EVLOOP_ONCE);
	assert_int_equal(pipe(ends), 0);
	epoll_ctl(wake_set, EPOLL_CTL_ADD, ends[1],
		  &(struct epoll_event){ .events = EPOLLOUT | EPOLLONESHOT });
	while (received < 2)
		event_base_loop(host.events, EVLOOP_ONCE);
	polled_source_stop(source);
	sem_wait(&closed);
	close(ends[0]);
	close(ends[1]);
}

static void
await_received(unsigned count)
{
	while (received < count)
		event_base_loop(host.events, EVLOOP_ONCE);
}

static void
test_a_poll_is_told_of_a_wake_even_if_it_was_due(void **state)
{
	void *source = start(0, 2);

	sem_wait(&stuck);
	polled_source_wake(source);
	sem_post(&released);
	await_received(5);
	polled_source_stop(source);
	sem_wait(&closed);
	assert_int_equal(woken_polls, 1);
}

static void
test_a_suspend_costs_the_intervals_around_it_and_no_level(void **state)
{
	void *source = start(3600 * NS_PER_S, 0);

	for (unsigned poll = 1; poll < 6; poll++) {
		await_received(poll);
		if (poll == 2)
			slept_s += 3600;
		polled_source_wake(source);
	}
	await_received(6);
	polled_source_stop(source);
	sem_wait(&closed);
	assert_int_equal(intervals, 1 << 1 | 1 << 2 | 1 << 5 | 1 << 6);
}

static void *collecting_source;

/* By the third poll, the second's samples are waiting. */
static void
collect_in_the_middle(void)
{
	on_received = NULL;
	polled_source_wake(collecting_source);
	while (woken_polls == 0)
		sem_wait(&polled);
	polled_source_wake(collecting_source);
	sem_wait(&stuck);
	polled_source_collect(collecting_source);
	sem_post(&released);
}

static void
test_a_host_that_collects_from_its_callback_gets_all_in_order(void **state)
{
	on_received = collect_in_the_middle;
	collecting_source = start(3600 * NS_PER_S, 3);
	await_received(3);
	polled_source_stop(collecting_source);
	sem_wait(&closed);
	assert_int_equal(intervals, 1 << 1 | 1 << 2 | 1 << 3);
}

static unsigned
deliveries_of_20_polls(bool is_far, uint64_t period_ms)
{
	unsigned count;
	void *source;

	host.is_far = is_far;
	host.period_ns = period_ms * NS_PER_MS;
	step_ns = host.period_ns;
	rings = 0;
	source = start(0, 21);
	sem_wait(&stuck);
	count = rings;
	polled_source_stop(source);
	sem_post(&released);
	sem_wait(&closed);
	host.is_far = false;
	step_ns = 0;
	return count;
}

static void
test_a_far_host_gets_two_polls_at_a_time_within_200_ms(void **state)
{
	assert_int_equal(deliveries_of_20_polls(false, 100), 20);
	assert_int_equal(deliveries_of_20_polls(true, 100), 10);
	assert_int_equal(deliveries_of_20_polls(true, 200), 20);
	assert_int_equal(deliveries_of_20_polls(false, 10), 4);
	assert_int_equal(deliveries_of_20_polls(true, 10), 4);
}

static unsigned n_long_polls;

static void
receive_span(struct source_host *unused, const struct source_span *span)
{
	assert_string_equal(span->category, "judder.work");
	assert_int_equal(span->end_ns - span->start_ns, step_ns);
	n_long_polls++;
}

static unsigned
long_polls_among_20(uint64_t length_ms)
{
	void *source;

	host.span = receive_span;
	step_ns = length_ms * NS_PER_MS;
	n_long_polls = 0;
	source = start(0, 21);
	sem_wait(&stuck);
	polled_source_collect(source);
	polled_source_stop(source);
	sem_post(&released);
	sem_wait(&closed);
	host.span = NULL;
	step_ns = 0;
	return n_long_polls;
}

static void
test_a_long_poll_is_told_until_it_is_usual(void **state)
{
	assert_int_equal(long_polls_among_20(3), 0);
	assert_int_equal(long_polls_among_20(30), 5);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_late_loop_gets_every_sample_in_order),
		cmocka_unit_test(test_a_stuck_poll_holds_up_neither_status_nor_stop),
		cmocka_unit_test(test_stop_ends_a_long_wait),
		cmocka_unit_test(test_a_wake_ends_a_wait_and_brings_the_new_period),
		cmocka_unit_test(test_an_event_in_the_wake_set_ends_a_wait),
		cmocka_unit_test(test_a_poll_is_told_of_a_wake_even_if_it_was_due),
		cmocka_unit_test(test_a_suspend_costs_the_intervals_around_it_and_no_level),
		cmocka_unit_test(test_a_host_that_collects_from_its_callback_gets_all_in_order),
		cmocka_unit_test(test_a_far_host_gets_two_polls_at_a_time_within_200_ms),
		cmocka_unit_test(test_a_long_poll_is_told_until_it_is_usual),
	};
	int failures;

	alarm(60); /* most faults here are hangs */
	sem_init(&polled, 0, 0);
	sem_init(&stuck, 0, 0);
	sem_init(&released, 0, 0);
	sem_init(&closed, 0, 0);
	wake_set = epoll_create1(EPOLL_CLOEXEC);
	host.events = event_base_new();
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	event_base_free(host.events);
	return failures;
}
