#include <event2/event.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "daemon/sources/polled_source.h"
#include "tests/unit/unit.h"

/* A source that counts its polls, and gets stuck in one of them until it is released. */
struct counter {
	struct source_host *host;
	unsigned polls;
};

static unsigned stuck_poll, received;
static uint64_t delay_ns, polled_period_ns;
static int wake_set;
static sem_t polled, stuck, released, closed;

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
	memset(name, 0, sizeof(name));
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

static void
receive(struct source_host *host, const struct source_sample *sample)
{
	char name[16];

	snprintf(name, sizeof(name), "%u", ++received);
	assert_string_equal(sample->name, name);
	assert_string_equal(sample->process, "process");
	assert_string_equal(sample->unit, "unit");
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
	received = 0;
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

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_late_loop_gets_every_sample_in_order),
		cmocka_unit_test(test_a_stuck_poll_holds_up_neither_status_nor_stop),
		cmocka_unit_test(test_stop_ends_a_long_wait),
		cmocka_unit_test(test_a_wake_ends_a_wait_and_brings_the_new_period),
		cmocka_unit_test(test_an_event_in_the_wake_set_ends_a_wait),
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
