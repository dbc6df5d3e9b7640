/* Formats and buffers, in a directory that stands in for an instance. */
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/macros.h"
#include "daemon/sources/tracefs_events.h"
#include "daemon/sources/tracefs_library.h"
#include "daemon/sources/tracefs_reader.h"
#include "tests/unit/unit.h"

#define FIELD(declaration, offset, size) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:0;\n"
#define FENCE FIELD("void * fence", 8, 8)
#define JOB_ID FIELD("u64 id", 16, 8)
#define RING FIELD("__data_loc char[] name", 24, 4)
#define REQUEST                 \
	FIELD("u32 dev", 24, 4) \
	FIELD("u64 ctx", 8, 8)  \
	FIELD("u16 class", 28, 2) FIELD("u16 instance", 30, 2) FIELD("u32 seqno", 16, 4)

struct record {
	uint16_t id;
	int32_t tid;
	uint64_t at_8;
	uint32_t at_16[2], at_24;
	uint16_t at_28, at_30;
	char text[8];
};

static char directory[64], seen[256];
static struct tracefs_instance *instance;
static struct kernel_formats formats;

static FILE *
open_file(const char *folder, const char *name, const char *mode)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", directory, folder);
	assert_int_equal(make_directories(path, 0700), 0);
	snprintf(path, sizeof(path), "%s/%s/%s", directory, folder, name);
	return fopen(path, mode);
}

static void
put(const char *folder, const char *name, const char *text)
{
	autofclose FILE *file = open_file(folder, name, "w");

	fputs(text, file);
}

static void
declare(const char *system, const char *name, int id, const char *fields)
{
	char folder[128], format[1024];

	snprintf(folder, sizeof(folder), "events/%s/%s", system, name);
	snprintf(format, sizeof(format),
		 "name: %s\nID: %d\nformat:\n" FIELD("unsigned short common_type", 0, 2)
			 FIELD("int common_pid", 4, 4) "\n%s\nprint fmt: \"%%d\", ?unknown(\n",
		 name, id, fields);
	put(folder, "format", format);
	put(folder, "enable", "0\n");
}

static void
declare_old_scheduler(const char *queue_fields, const char *run_fields)
{
	declare("gpu_scheduler", "drm_sched_job", 1, queue_fields);
	declare("gpu_scheduler", "drm_run_job", 2, run_fields);
	declare("gpu_scheduler", "drm_sched_process_job", 3, FENCE);
	assert_false(kernel_formats_update(&formats, instance, true));
}

static void
test_a_record_is_read_by_its_format_and_never_past_its_end(void **state)
{
	struct record record = { 1, 77, 0xa0, { 0, 0 }, 4 << 16 | 32, .text = "gfx" };
	struct kernel_event event;

	declare_old_scheduler(FENCE JOB_ID RING, FENCE JOB_ID FIELD("const char * name", 24, 8));
	assert_true(kernel_event_decode(&formats, &record, 36, &event));
	assert_int_equal(event.step, STEP_BEGIN);
	assert_int_equal(event.numbers[FIELD_TID], 77);
	assert_int_equal(event.numbers[FIELD_FENCE_POINTER], 0xa0);
	assert_string_equal(event.ring, "gfx");
	for (size_t size = 0; size < 36; size++)
		assert_false(kernel_event_decode(&formats, &record, size, &event));

	record.id = 2;
	assert_true(kernel_event_decode(&formats, &record, sizeof(record), &event));
	assert_string_equal(event.ring, "");
	record.id = 4;
	assert_false(kernel_event_decode(&formats, &record, sizeof(record), &event));
}

static void
test_an_unusable_field_costs_its_event(void **state)
{
	struct kernel_event event;

	declare_old_scheduler(FENCE JOB_ID RING, FENCE RING);
	assert_int_equal(formats.steps[FAMILY_OLD_SCHEDULER], 1 << STEP_BEGIN | 1 << STEP_END);
	assert_false(kernel_event_decode(&formats, &(struct record){ .id = 2 }, 40, &event));

	formats = (struct kernel_formats){ 0 };
	declare_old_scheduler(FENCE FIELD("u8 id[16]", 16, 16) RING, "rubbish");
	assert_int_equal(formats.steps[FAMILY_OLD_SCHEDULER], 0);
	assert_false(formats.of[FAMILY_OLD_SCHEDULER][STEP_END].is_on);
}

static void
test_a_module_that_comes_back_has_new_ids(void **state)
{
	struct record record = { 8, 77, 5, { 6, 0 }, 1, 2, 1, "" };
	struct kernel_event event;

	declare("i915", "i915_request_add", 7, REQUEST);
	declare("i915", "i915_request_retire", 8, REQUEST);
	assert_false(kernel_formats_update(&formats, instance, true));
	assert_false(kernel_formats_update(&formats, instance, true));
	declare("i915", "i915_request_add", 8, REQUEST);
	declare("i915", "i915_request_retire", 9, REQUEST);
	assert_true(kernel_formats_update(&formats, instance, true));

	assert_true(kernel_event_decode(&formats, &record, sizeof(record), &event));
	assert_int_equal(event.step, STEP_BEGIN);
	assert_int_equal(event.numbers[FIELD_CONTEXT], 5);
	assert_int_equal(event.numbers[FIELD_SEQNO], 6);
	assert_string_equal(event.ring, "vcs1");
	assert_string_equal(event.device, "card1");
}

/* Each record is one word: the CPU's number. The times end with 0. */
static void
add_page(unsigned cpu, const char *stats_after_loss, const uint32_t *times)
{
	struct {
		uint64_t at_ns, length;
		struct {
			uint32_t n_words : 5, delay_ns : 27;
			uint32_t word;
		} records[510];
	} page = { .at_ns = times[0], .length = stats_after_loss ? 1U << 31 : 0 };
	autofclose FILE *file = NULL;
	char folder[32];

	for (size_t i = 0; times[i]; i++, page.length += sizeof(page.records[0])) {
		page.records[i].n_words = 1;
		page.records[i].delay_ns = i ? times[i] - times[i - 1] : 0;
		page.records[i].word = cpu;
	}
	snprintf(folder, sizeof(folder), "per_cpu/cpu%u", cpu);
	if (stats_after_loss)
		put(folder, "stats", stats_after_loss);
	file = open_file(folder, "trace_pipe_raw", "a");
	fwrite(&page, sizeof(page), 1, file);
}

static void
see_record(struct kernel_consumer *consumer, const void *bytes, size_t size, uint64_t at_ns)
{
	snprintf(seen + strlen(seen), 32, "%c%" PRIu64 " ", 'a' + *(const int *)bytes, at_ns);
}

static void
see_hole(struct kernel_consumer *consumer, uint64_t since_ns)
{
	snprintf(seen + strlen(seen), 32, "hole%" PRIu64 " ", since_ns);
}

static struct kernel_batch
expect_drain(struct kernel_reader *reader, uint64_t now_ns, const char *text)
{
	struct kernel_consumer consumer = { .record = see_record, .hole = see_hole };
	struct kernel_batch batch;

	seen[0] = '\0';
	batch = kernel_reader_drain(reader, now_ns, &consumer);
	assert_string_equal(seen, text);
	return batch;
}

static void
test_cpus_merge_in_time_order_and_a_hole_in_one_is_a_hole_in_all(void **state)
{
	struct kernel_reader *reader;
	struct kernel_batch batch;

	put("events", "header_page",
	    FIELD(" u64 timestamp", 0, 8) FIELD(" local_t commit", 8, 8)
		    FIELD(" int overwrite", 8, 1) FIELD(" char data", 16, 4080));
	add_page(0, NULL, (uint32_t[]){ 2, 3, 0 });
	add_page(0, NULL, (uint32_t[]){ 6, 12, 25, 26, 31, 0 });
	add_page(1, NULL, (uint32_t[]){ 1, 4, 11, 0 });
	assert_int_equal(kernel_reader_new(instance, &reader), 0);
	assert_false(expect_drain(reader, 10, "b1 a2 a3 b4 a6 ").has_loss);
	expect_drain(reader, 20, "b11 a12 ");

	add_page(1, "entries: 2\noverrun: 40\ncommit overrun: 0\n", (uint32_t[]){ 30, 32, 0 });
	batch = expect_drain(reader, 40, "hole20 b30 a31 b32 ");
	assert_int_equal(batch.n_lost, 40 + 2);
	assert_int_equal(batch.lost_since_ns, 20);
	assert_int_equal(batch.lost_until_ns, 30);

	add_page(1, NULL, (uint32_t[]){ 41, 0 });
	add_page(1, "entries: 1\noverrun: 45\n", (uint32_t[]){ 50, 0 });
	assert_int_equal(expect_drain(reader, 60, "b41 hole41 b50 ").n_lost, 5);
	kernel_reader_free(reader);
}

static int
set_up(void **state)
{
	if (tracefs_library_load().state != FINDING_WORKS)
		return -1;
	snprintf(directory, sizeof(directory), "/tmp/judder-test-XXXXXX");
	instance = mkdtemp(directory) ? libtracefs.tracefs_instance_alloc(directory, NULL) : NULL;
	formats = (struct kernel_formats){ 0 };
	return !instance;
}

static int
remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static int
tear_down(void **state)
{
	libtracefs.tracefs_instance_free(instance);
	return nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_a_record_is_read_by_its_format_and_never_past_its_end),
		TEST(test_an_unusable_field_costs_its_event),
		TEST(test_a_module_that_comes_back_has_new_ids),
		TEST(test_cpus_merge_in_time_order_and_a_hole_in_one_is_a_hole_in_all),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
