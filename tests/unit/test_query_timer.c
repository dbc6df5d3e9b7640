/*
 * The query timer on a stand-in GPU, for what llvmpipe never does: a clock of its own that wraps,
 * start stamps that mean something, disjoint events, lost contexts and falling far behind.
 */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "producers/gl/query_timer.h"
#include "tests/unit/unit.h"

#define BITS 36
#define MAX_QUERIES 2048
#define MAX_SEEN 4096
#define SURFACE ((struct capture_surface *)&gpu)

static struct {
	uint64_t offset_ns;
	uint64_t passed_at_ns[MAX_QUERIES]; /* it keeps up with the CPU, unless it is behind */
	GLuint n_queries;
	bool is_behind, is_disjoint, is_lost, has_all_bits;
	int n_references;
} gpu;

static struct {
	size_t count;
	struct {
		uint64_t frame, start_ns, end_ns;
		char name[GROUP_NAME_BYTES];
	} items[MAX_SEEN];
} seen;

static struct group_stack groups;
static struct query_timer *timer;

struct capture_surface *
capture_surface_ref(struct capture_surface *surface)
{
	gpu.n_references++;
	return surface;
}

void
capture_surface_unref(struct capture_surface *surface)
{
	gpu.n_references -= surface != NULL;
}

uint64_t
capture_new_flow(void)
{
	return 1;
}

void
capture_frame_gpu(struct capture_frame frame, const char *queue, const char *name,
		  uint64_t start_ns, uint64_t end_ns, uint64_t flow)
{
	assert_true(seen.count < MAX_SEEN);
	seen.items[seen.count] = (__typeof__(seen.items[0])){ frame.number, start_ns, end_ns, "" };
	memcpy(seen.items[seen.count++].name, name, strlen(name));
}

static uint64_t
gpu_clock(uint64_t at_ns)
{
	return (at_ns + gpu.offset_ns) &
	       (gpu.has_all_bits ? UINT64_MAX : (UINT64_C(1) << BITS) - 1);
}

static void
generate(GLsizei count, GLuint *queries)
{
	assert_true(gpu.n_queries + 1 < MAX_QUERIES);
	*queries = ++gpu.n_queries;
}

static void
stamp(GLuint query, GLenum target)
{
	gpu.passed_at_ns[query] = monotonic_ns();
}

static void
get_state(GLuint query, GLenum name, GLuint *is_ready)
{
	*is_ready = !gpu.is_behind;
}

static void
get_result(GLuint query, GLenum name, GLuint64 *result)
{
	assert_false(gpu.is_behind); /* it would wait */
	if (!gpu.is_lost)
		*result = gpu_clock(gpu.passed_at_ns[query]);
}

static void
get_integer(GLenum name, GLint *value)
{
	assert_int_equal(name, GL_GPU_DISJOINT_EXT);
	*value = gpu.is_disjoint;
	gpu.is_disjoint = false;
}

static void
get_time(GLenum name, GLint64 *value)
{
	*value = (GLint64)gpu_clock(monotonic_ns());
}

static int
make_timer(void **state)
{
	static const struct timer_calls calls = {
		.get_integer = get_integer,
		.get_integer64 = get_time,
		.embedded = { .generate = generate,
			      .stamp = stamp,
			      .get_state = get_state,
			      .get_result = get_result },
	};
	const struct timer_features features = { .queries = &calls.embedded,
						 .timestamp_bits = BITS,
						 .tells_time = !*state,
						 .can_be_disjoint = true };

	gpu = (__typeof__(gpu)){ .offset_ns = 12345 * NS_PER_S };
	seen.count = groups.depth = 0;
	timer = query_timer_new(&calls, &features, &groups, "GL");
	return 0;
}

static int
free_timer(void **state)
{
	query_timer_free(timer);
	return gpu.n_references;
}

static void
draw(uint64_t frame)
{
	query_timer_start(timer, (struct capture_frame){ SURFACE, frame });
}

static void
swap(void)
{
	query_timer_end_batch(timer);
	query_timer_collect(timer);
}

static void
draw_frame(uint64_t frame)
{
	draw(frame);
	swap();
}

static void
push(const char *name)
{
	memcpy(groups.names[groups.depth++], name, strlen(name) + 1);
}

static void
pop(void)
{
	query_timer_end_group(timer);
	groups.depth--;
}

static void
test_a_clock_that_wraps_is_mapped_to_ours(void **state)
{
	uint64_t before_ns = monotonic_ns(), start_ns, end_ns;

	draw(1);
	start_ns = gpu.passed_at_ns[1];
	gpu.offset_ns = -(start_ns + 1);
	while (monotonic_ns() < start_ns + 5 * NS_PER_MS)
		draw(1);
	swap();
	end_ns = gpu.passed_at_ns[2];
	assert_true(gpu_clock(end_ns) < gpu_clock(start_ns));
	assert_int_equal(seen.count, 1);
	assert_int_equal(seen.items[0].end_ns - seen.items[0].start_ns, end_ns - start_ns);
	assert_in_range(seen.items[0].start_ns, before_ns - NS_PER_MS, start_ns + NS_PER_MS);
}

/* The driver kept both stamps in its buffer while the app slept. */
static void
test_a_length_is_the_gpus_however_late_it_starts(void **state)
{
	uint64_t before_ns = monotonic_ns();

	draw(1);
	while (monotonic_ns() < before_ns + 5 * NS_PER_MS)
		continue;
	query_timer_end_batch(timer);
	gpu.passed_at_ns[1] = gpu.passed_at_ns[2] - 1000;
	query_timer_collect(timer);
	assert_int_equal(seen.count, 1);
	assert_int_equal(seen.items[0].end_ns - seen.items[0].start_ns, 1000);
}

/* As llvmpipe's does, whose intervals start on our clock and end on its own. */
static void
test_a_clock_that_reads_like_ours_is_taken_for_it(void **state)
{
	draw(1);
	query_timer_end_batch(timer);
	gpu.offset_ns = 0;
	gpu.has_all_bits = true;
	gpu.passed_at_ns[1] = gpu.passed_at_ns[2] = monotonic_ns();
	query_timer_collect(timer);
	assert_int_equal(seen.count, 1);
	assert_int_equal(seen.items[0].end_ns, gpu.passed_at_ns[2]);
}

static void
test_groups_nest_and_go_on_after_a_flush(void **state)
{
	static const struct {
		const char *name;
		GLuint start, end;
	} expected[] = {
		{ "inner", 2, 3 }, { "submit", 1, 4 }, { "outer", 1, 4 },
		{ "outer", 5, 6 }, { "submit", 5, 7 },
	};

	push("outer");
	draw(1);
	push("inner");
	draw(1);
	draw(1);
	pop();
	query_timer_pause(timer);
	draw(1);
	pop();
	swap();
	assert_int_equal(seen.count, ARRAY_SIZE(expected));
	for (size_t i = 0; i < seen.count; i++) {
		assert_string_equal(seen.items[i].name, expected[i].name);
		assert_int_equal(seen.items[i].end_ns - seen.items[i].start_ns,
				 gpu.passed_at_ns[expected[i].end] -
					 gpu.passed_at_ns[expected[i].start]);
	}
}

static void
test_a_disjoint_event_drops_what_is_in_flight_and_reaches_the_app(void **state)
{
	draw_frame(1);
	gpu.is_behind = true;
	draw_frame(2);
	gpu.is_disjoint = true;
	gpu.offset_ns += NS_PER_S;
	gpu.is_behind = false;
	draw_frame(3);
	draw_frame(4);
	assert_int_equal(seen.count, 2);
	assert_int_equal(seen.items[1].frame, 4);
	assert_true(query_timer_share_disjoint(timer, false));
	assert_false(query_timer_share_disjoint(timer, false));
}

static void
test_so_does_one_that_the_app_read_first(void **state)
{
	draw(1);
	assert_true(query_timer_share_disjoint(timer, true));
	swap();
	draw_frame(2);
	assert_int_equal(seen.count, 1);
	assert_int_equal(seen.items[0].frame, 2);
}

static void
test_a_clock_that_jumps_unannounced_costs_one_frame(void **state)
{
	draw_frame(1);
	draw(2);
	gpu.passed_at_ns[1] = gpu.passed_at_ns[2] = monotonic_ns() - 10 * NS_PER_S;
	swap();
	draw_frame(3);
	assert_int_equal(seen.count, 2);
	assert_int_equal(seen.items[1].frame, 3);
}

static void
test_a_lost_context_gives_nothing(void **state)
{
	gpu.is_lost = true;
	for (uint64_t frame = 1; frame < MAX_QUERIES; frame++)
		draw_frame(frame);
	assert_int_equal(seen.count, 0);
}

static void
test_a_gpu_that_falls_behind_is_never_waited_for(void **state)
{
	gpu.is_behind = true;
	for (uint64_t frame = 1; frame < 5000; frame++)
		draw_frame(frame);
	gpu.is_behind = false;
	swap();
	draw_frame(5000);
	for (size_t i = 0; i + 1 < seen.count; i++)
		assert_int_equal(seen.items[i].frame, i + 1);
	assert_true(seen.count > 60);
	assert_int_equal(seen.items[seen.count - 1].frame, 5000);
}

static void
test_a_frame_with_too_many_groups_keeps_its_total(void **state)
{
	for (unsigned i = 0; i < 5000; i++) {
		push("sprite");
		draw(1);
		pop();
	}
	swap();
	assert_int_equal(seen.count, 1);
	assert_string_equal(seen.items[0].name, "submit");
}

static void
test_a_frame_with_too_many_flushes_has_no_part_of_its_time(void **state)
{
	for (unsigned i = 0; i < 5000; i++) {
		draw(1);
		query_timer_pause(timer);
	}
	swap();
	draw_frame(2);
	assert_int_equal(seen.count, 1);
	assert_int_equal(seen.items[0].frame, 2);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_timer, free_timer)
#define TEST_WITHOUT_PRESENT_TIME(name)                             \
	{                                                           \
#name " (ES 2)", name, make_timer, free_timer, &gpu \
	}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_a_clock_that_wraps_is_mapped_to_ours),
		TEST_WITHOUT_PRESENT_TIME(test_a_clock_that_wraps_is_mapped_to_ours),
		TEST_WITHOUT_PRESENT_TIME(test_a_length_is_the_gpus_however_late_it_starts),
		TEST_WITHOUT_PRESENT_TIME(test_a_clock_that_reads_like_ours_is_taken_for_it),
		TEST(test_groups_nest_and_go_on_after_a_flush),
		TEST(test_a_disjoint_event_drops_what_is_in_flight_and_reaches_the_app),
		TEST(test_so_does_one_that_the_app_read_first),
		TEST(test_a_clock_that_jumps_unannounced_costs_one_frame),
		TEST(test_a_lost_context_gives_nothing),
		TEST(test_a_gpu_that_falls_behind_is_never_waited_for),
		TEST(test_a_frame_with_too_many_groups_keeps_its_total),
		TEST(test_a_frame_with_too_many_flushes_has_no_part_of_its_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
