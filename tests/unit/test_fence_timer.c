/* The fence timer, on fences that the test signals. test_gl_gpu_time.py runs it on Mesa's. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/macros.h"
#include "producers/fence/fence_timer.h"
#include "tests/unit/unit.h"

#define CAPACITY 4
#define MAX_FENCES 16
#define FOR_EVER_NS (60 * NS_PER_S)

static struct {
	sem_t signalled[MAX_FENCES], handled;
	unsigned n_made, n_flushed, n_handled;
	atomic_uint n_destroyed;
	atomic_bool is_broken;
	uint64_t labels[MAX_FENCES], times_ns[MAX_FENCES];
} gpu;

static EGLSyncKHR
create(EGLDisplay display, EGLenum type, const EGLint *attributes)
{
	return gpu.is_broken ? EGL_NO_SYNC_KHR : &gpu.signalled[gpu.n_made++];
}

static EGLint
wait_for(EGLDisplay display, EGLSyncKHR sync, EGLint flags, EGLTimeKHR timeout_ns)
{
	struct timespec deadline = timespec_from_ns(monotonic_ns() + timeout_ns);

	if (sem_clockwait(sync, CLOCK_MONOTONIC, &deadline) == 0)
		return EGL_CONDITION_SATISFIED_KHR;
	return gpu.is_broken ? EGL_FALSE : EGL_TIMEOUT_EXPIRED_KHR;
}

static EGLBoolean
destroy(EGLDisplay display, EGLSyncKHR sync)
{
	gpu.n_destroyed++;
	return EGL_TRUE;
}

static void
flush(void)
{
	gpu.n_flushed = gpu.n_made;
}

static void
take(const struct fence_label *label, uint64_t at_ns)
{
	gpu.labels[gpu.n_handled] = label->numbers[0];
	gpu.times_ns[gpu.n_handled++] = at_ns;
	sem_post(&gpu.handled);
}

static const struct fence_calls calls = { create, wait_for, destroy, flush };

static int
make_timer(void **state)
{
	gpu = (__typeof__(gpu)){ 0 };
	for (size_t i = 0; i < MAX_FENCES; i++)
		sem_init(&gpu.signalled[i], 0, 0);
	sem_init(&gpu.handled, 0, 0);
	*state = fence_timer_new(EGL_NO_DISPLAY, &calls, CAPACITY, take);
	return 0;
}

static int
free_timer(void **state)
{
	fence_timer_free(*state);
	return gpu.n_destroyed != gpu.n_made || gpu.n_handled != gpu.n_made;
}

static int
insert(void **state, uint64_t label)
{
	return fence_timer_insert(*state, &(struct fence_label){ .numbers = { label } });
}

static void
test_the_queue_is_bounded_and_inserting_never_waits(void **state)
{
	for (uint64_t i = 0; i < CAPACITY; i++)
		assert_int_equal(insert(state, i), 0);
	assert_int_equal(insert(state, CAPACITY), -ENOBUFS);
	assert_int_equal(gpu.n_made, CAPACITY);
	assert_int_equal(gpu.n_flushed, CAPACITY);
}

static void
test_each_is_timed_as_it_signals_oldest_first(void **state)
{
	for (uint64_t i = 0; i < CAPACITY; i++)
		insert(state, i);
	for (uint64_t i = 0; i < CAPACITY; i++) {
		uint64_t before_ns = monotonic_ns();

		sem_post(&gpu.signalled[i]);
		sem_wait(&gpu.handled);
		assert_int_equal(gpu.labels[i], i);
		assert_in_range(gpu.times_ns[i], before_ns, monotonic_ns());
	}
}

static void
test_it_goes_on_after_a_drain(void **state)
{
	for (unsigned i = 0; i < MAX_FENCES; i++) {
		assert_int_equal(insert(state, i), 0);
		sem_post(&gpu.signalled[i]);
		if (i % 3 < 2)
			continue;
		assert_true(fence_timer_drain(*state, FOR_EVER_NS));
		assert_int_equal(gpu.n_handled, i + 1);
		assert_int_not_equal(gpu.times_ns[i], 0);
	}
}

static void
test_a_hung_gpu_is_given_up(void **state)
{
	insert(state, 0);
	insert(state, 1);
	sem_post(&gpu.signalled[0]);
	assert_true(fence_timer_drain(*state, NS_PER_MS));
	assert_int_equal(gpu.n_handled, 2);
	assert_int_not_equal(gpu.times_ns[0], 0);
	assert_int_equal(gpu.times_ns[1], 0);
}

static void
test_a_lost_context_gives_no_time(void **state)
{
	insert(state, 0);
	gpu.is_broken = true;
	assert_int_equal(insert(state, 1), -EIO);
	sem_wait(&gpu.handled);
	assert_int_equal(gpu.times_ns[0], 0);
}

static pthread_key_t egl_state;

static void
free_slowly(void *is_freed)
{
	nanosleep(&(struct timespec){ .tv_nsec = 10 * NS_PER_MS }, NULL);
	*(atomic_bool *)is_freed = true;
}

static void
leave_state(const struct fence_label *label, uint64_t at_ns)
{
	pthread_setspecific(egl_state, label->pointer);
	take(label, at_ns);
}

static void
test_a_drain_outlasts_the_threads_destructors(void **state)
{
	static atomic_bool is_freed;
	struct fence_timer *timer = fence_timer_new(EGL_NO_DISPLAY, &calls, CAPACITY, leave_state);

	pthread_key_create(&egl_state, free_slowly);
	fence_timer_insert(timer, &(struct fence_label){ .pointer = &is_freed });
	sem_post(&gpu.signalled[0]);
	assert_true(fence_timer_drain(timer, FOR_EVER_NS));
	assert_true(is_freed);
	fence_timer_free(timer);
}

static struct {
	struct fence_timer *timer;
	sem_t may_ask;
	bool is_behind[MAX_FENCES];
} asker;

static void
ask_if_behind(const struct fence_label *label, uint64_t at_ns)
{
	sem_wait(&asker.may_ask);
	asker.is_behind[label->numbers[0]] = fence_timer_is_behind(asker.timer);
	take(label, at_ns);
}

static void
test_it_is_behind_only_if_the_next_fence_has_signalled(void **state)
{
	asker.timer = fence_timer_new(EGL_NO_DISPLAY, &calls, CAPACITY, ask_if_behind);
	sem_init(&asker.may_ask, 0, 0);
	for (uint64_t i = 0; i < 3; i++)
		fence_timer_insert(asker.timer, &(struct fence_label){ .numbers = { i } });
	sem_post(&gpu.signalled[1]); /* for the look ahead, since a wait takes a signal here */
	sem_post(&gpu.signalled[1]);
	sem_post(&gpu.signalled[0]);
	for (unsigned i = 0; i < 3; i++) {
		if (i == 2)
			sem_post(&gpu.signalled[2]);
		sem_post(&asker.may_ask);
		sem_wait(&gpu.handled);
	}
	fence_timer_free(asker.timer);
	assert_true(asker.is_behind[0]);
	assert_false(asker.is_behind[1]);
	assert_false(asker.is_behind[2]);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_timer, free_timer)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_the_queue_is_bounded_and_inserting_never_waits),
		TEST(test_each_is_timed_as_it_signals_oldest_first),
		TEST(test_it_goes_on_after_a_drain),
		TEST(test_it_is_behind_only_if_the_next_fence_has_signalled),
		TEST(test_a_hung_gpu_is_given_up),
		TEST(test_a_lost_context_gives_no_time),
		TEST(test_a_drain_outlasts_the_threads_destructors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
