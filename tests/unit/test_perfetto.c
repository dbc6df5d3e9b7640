/* The Perfetto writer into the reader, which must give the same calls; and the reader under abuse.
 */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/varint.h"
#include "tests/unit/unit.h"
#include "trace/json_writer.h"
#include "trace/perfetto_reader.h"
#include "trace/perfetto_writer.h"

/* Most of an event's fields are 0 most of the time. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

struct bytes {
	char *data;
	size_t size, position;
	size_t step; /* the most that one read gives */
	FILE *file;
};

static void
bytes_open(struct bytes *bytes)
{
	*bytes = (struct bytes){ .step = SIZE_MAX };
	bytes->file = open_memstream(&bytes->data, &bytes->size);
	assert_non_null(bytes->file);
	fflush(bytes->file);
}

static void
bytes_close(struct bytes *bytes)
{
	fclose(bytes->file);
	free(bytes->data);
}

#define autobytes CLEANUP(bytes_close)

static ssize_t
bytes_read(void *context, void *data, size_t size)
{
	struct bytes *bytes = context;

	size = MIN(MIN(size, bytes->step), bytes->size - bytes->position);
	memcpy(data, bytes->data + bytes->position, size);
	bytes->position += size;
	return (ssize_t)size;
}

static int
bytes_write(void *context, const void *data, size_t size)
{
	struct bytes *bytes = context;

	fwrite(data, 1, size, bytes->file);
	return fflush(bytes->file);
}

/* A sink that spells out every field, and holds its caller to the model's rules for strings. */
struct log {
	struct trace_sink sink;
	struct bytes text;
	unsigned n_notes;
};

static FILE *
log_file(struct trace_sink *sink)
{
	return CONTAINER_OF(sink, struct log, sink)->text.file;
}

static const char *
valid(const char *text)
{
	for (size_t at = 0, length = strlen(text), step; at < length; at += step) {
		step = utf8_sequence_length(text + at, length - at);
		assert_true(step > 0);
	}
	return text;
}

static int
log_header(struct trace_sink *sink, const struct trace_header *header)
{
	fprintf(log_file(sink), "header %" PRIx64 " %" PRIx64 " '%s' '%s' '%s' '%s' %u %d\n",
		header->uuid[0], header->uuid[1], valid(header->system_name),
		valid(header->kernel_release), valid(header->kernel_version),
		valid(header->machine), header->n_cpus, header->is_from_json);
	return 0;
}

static int
log_clocks(struct trace_sink *sink, const struct trace_clocks *clocks)
{
	fprintf(log_file(sink), "clocks %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", clocks->boottime_ns,
		clocks->monotonic_ns, clocks->realtime_ns);
	return 0;
}

static int
log_track(struct trace_sink *sink, const struct trace_track *track)
{
	fprintf(log_file(sink), "track %" PRIu64 " %" PRIu64 " %" PRIu64 " %d %d %d '%s' '%s'\n",
		track->id, track->parent_id, track->ts_ns, track->kind, track->pid, track->tid,
		valid(track->name), valid(track->unit));
	return 0;
}

static int
log_event(struct trace_sink *sink, const struct trace_event *event)
{
	FILE *file = log_file(sink);

	fprintf(file, "event %d %" PRIu64 " %" PRIu64 " '%s' '%s' %d %" PRIu64 " %a %d",
		event->type, event->ts_ns, event->track_id, valid(event->category),
		valid(event->name), event->has_thread_time, event->thread_time_ns, event->value,
		event->is_gap);
	if (event->gpu_queue)
		fprintf(file, " stage '%s' %d %d %" PRIu64, valid(event->gpu_queue->name),
			event->gpu_queue->pid, event->is_whole, event->duration_ns);
	for (size_t i = 0; i < event->n_args; i++) {
		const struct trace_arg *arg = &event->args[i];

		fprintf(file, " '%s':%d=", valid(arg->key), arg->type);
		if (arg->type == TRACE_ARG_STRING)
			fprintf(file, "'%s'", valid(arg->string_value));
		else
			fprintf(file, "%" PRIx64,
				arg->type == TRACE_ARG_BOOL ? arg->bool_value : arg->uint_value);
	}
	for (size_t i = 0; i < event->n_flows; i++)
		fprintf(file, " flow %" PRIu64 " %d", event->flows[i].id, event->flows[i].ends);
	fputc('\n', file);
	return 0;
}

static int
log_flush(struct trace_sink *sink)
{
	return fflush(log_file(sink));
}

static void
log_open(struct log *log)
{
	*log = (struct log){ .sink = { .header = log_header,
				       .clocks = log_clocks,
				       .track = log_track,
				       .event = log_event,
				       .flush = log_flush } };
	bytes_open(&log->text);
}

static void
log_close(struct log *log)
{
	bytes_close(&log->text);
}

#define autolog CLEANUP(log_close)

static void
count_note(void *count, const char *text)
{
	++*(unsigned *)count;
}

static int
read_into_log(struct bytes trace, struct log *log)
{
	int r;

	log_open(log);
	r = perfetto_read((struct trace_input){ bytes_read, &trace }, &log->sink,
			  (struct trace_notes){ count_note, &log->n_notes });
	log_flush(&log->sink);
	return r;
}

#define SEND(sink, call, ...) assert_int_equal((sink)->call(sink, &(__VA_ARGS__)), 0)
#define TRACK(sink, ...) SEND(sink, track, (struct trace_track){ __VA_ARGS__ })
#define EVENT(sink, ...) SEND(sink, event, (struct trace_event){ __VA_ARGS__ })
#define STAGE(sink, queue, ts, duration, ...)                                                 \
	EVENT(sink, TRACE_BEGIN, ts, (queue)->id, "frame.gpu", __VA_ARGS__, .is_whole = true, \
	      .duration_ns = duration, .gpu_queue = queue)
#define THREAD UINT64_MAX

static const struct trace_track graphics = {
	20, 1, 7, TRACE_TRACK_LANE, INT32_MAX, 0, "GPU gfx", ""
};

static void
send_start(struct trace_sink *sink)
{
	SEND(sink, header,
	     (struct trace_header){ { UINT64_MAX, 2 }, "Linux", "6.1", "#1", "arm", 8, true });
	SEND(sink, clocks, (struct trace_clocks){ 900, 800, UINT64_C(1700000000000000000) });
	TRACK(sink, 1, 0, 5, TRACE_TRACK_PROCESS, INT32_MAX, 0, "app", "");
	TRACK(sink, THREAD, 1, 6, TRACE_TRACK_THREAD, INT32_MAX, 77, "größe", "");
	SEND(sink, track, graphics);
}

static void
send_every_field(struct trace_sink *sink)
{
	static const char *const units[] = { "", "ns", "count", "bytes", "%" };
	static const double values[] = { 0, -0.0, 7, -7, 0.1, 0x1p53, 0x1p63, -1e300 };
	static const struct trace_flow flows[] = { { 1, true },
						   { UINT64_MAX, false },
						   { 0, true } };
	const struct trace_arg args[] = {
		TRACE_INT("int", INT64_MIN),
		TRACE_UINT("uint", UINT64_MAX),
		TRACE_BOOL("gap", true),
		TRACE_BOOL("", false),
		TRACE_STRING("text", "a\n\"€"),
		TRACE_STRING("text", ""),
		TRACE_STRING("number", "12"),
		{ "real", TRACE_ARG_DOUBLE, .double_value = NAN },
		{ "small", TRACE_ARG_DOUBLE, .double_value = -0x1.23456789abcdfp-1000 },
	};

	send_start(sink);
	EVENT(sink, TRACE_BEGIN, 1000, THREAD, "a,b", "draw", args, ARRAY_SIZE(args), flows, 3,
	      true, UINT64_MAX);
	EVENT(sink, TRACE_END, INT64_MAX, THREAD, "", "", args, 2, .has_thread_time = true);
	EVENT(sink, TRACE_INSTANT, 0, THREAD, "", "", .flows = flows, .n_flows = 1);
	SEND(sink, clocks, (struct trace_clocks){ UINT64_C(90000000000), 801, 5 });
	TRACK(sink, 2, 0, 7, TRACE_TRACK_LANE, 0, 0, "DSI-1", "");
	TRACK(sink, 3, THREAD, 8, TRACE_TRACK_LANE, INT32_MAX, 0, "jobs", "");
	TRACK(sink, 4, 0, 9, TRACE_TRACK_PROCESS, INT32_MAX, 0, "after exec", "");
	TRACK(sink, 5, 1, 7, TRACE_TRACK_THREAD, INT32_MAX, 78, "of the first", "");
	TRACK(sink, 2, 0, 7, TRACE_TRACK_LANE, 0, 0, "renamed", "");
	TRACK(sink, 1, 0, 5, TRACE_TRACK_PROCESS, INT32_MAX, 0, "", "");
	EVENT(sink, TRACE_INSTANT, 1, THREAD, "frame.submit", "submit", .flows = flows,
	      .n_flows = 3);
	STAGE(sink, &graphics, 2, INT64_MAX, "shadow", args, ARRAY_SIZE(args), flows, 3);
	STAGE(sink, &graphics, 0, 0, "");
	EVENT(sink, TRACE_BEGIN, 5, 3, "draw", "a,b");
	EVENT(sink, TRACE_END, 6, 3, "", "");
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		TRACK(sink, 10 + i, 3, 0, TRACE_TRACK_COUNTER, INT32_MAX, 0, "busy", units[i]);
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		EVENT(sink, TRACE_COUNTER, i, 10, "gpu", "", .value = values[i]);
	EVENT(sink, TRACE_COUNTER, 9, 11, "", "", .is_gap = true);
}

/* Across the points where a length needs another byte, and past the size of either buffer. */
static void
send_every_length(struct trace_sink *sink)
{
	static const size_t starts[] = { 0, 1000, 16320, 65500, 300000 };
	static char text[300200];
	struct trace_arg args[300];

	send_start(sink);
	memset(text, 'x', sizeof(text) - 1);
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		for (size_t length = starts[i]; length < starts[i] + (i < 3 ? 140 : 2); length++) {
			const char *tail = text + sizeof(text) - 1 - length;
			struct trace_track queue = { 3,         1, 0,    TRACE_TRACK_LANE,
						     INT32_MAX, 0, tail, "" };

			EVENT(sink, TRACE_INSTANT, length, THREAD, "", tail);
			EVENT(sink, TRACE_INSTANT, length, THREAD, tail, "",
			      &TRACE_STRING(tail, tail), 1);
			TRACK(sink, 2, 0, 0, TRACE_TRACK_COUNTER, 0, 0, tail, tail);
			SEND(sink, track, queue);
			STAGE(sink, &queue, length, 1, tail, &TRACE_STRING(tail, tail), 1);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(args); i++)
		args[i] = TRACE_INT(text + sizeof(text) - 1 - i, -1);
	EVENT(sink, TRACE_INSTANT, 1, THREAD, "", "", args, ARRAY_SIZE(args));
	STAGE(sink, &graphics, 1, 1, "", args, ARRAY_SIZE(args));
}

static void
send_endless_names(struct trace_sink *sink)
{
	char name[32];

	send_start(sink);
	for (unsigned i = 0; i < 30000; i++) {
		struct trace_track queue = { 3, 0, 0, TRACE_TRACK_LANE, 0, 0, name, "" };

		snprintf(name, sizeof(name), "tile %u", i);
		SEND(sink, track, queue);
		STAGE(sink, i % 3 ? &graphics : &queue, i, 1, name);
		EVENT(sink, TRACE_INSTANT, i, THREAD, "gfx", name, &TRACE_UINT(name + i % 2, i), 1);
	}
}

static void
write_trace(void (*send)(struct trace_sink *), struct bytes *trace)
{
	struct trace_sink *writer;

	bytes_open(trace);
	assert_int_equal(perfetto_writer_new((struct trace_output){ bytes_write, trace }, &writer),
			 0);
	send(writer);
	assert_int_equal(writer->finish(writer), 0);
	writer->free(writer);
}

static void
assert_round_trip(void (*send)(struct trace_sink *), size_t step)
{
	autobytes struct bytes trace;
	autolog struct log sent;
	autolog struct log received;

	log_open(&sent);
	send(&sent.sink);
	log_flush(&sent.sink);
	write_trace(send, &trace);
	trace.step = step;
	assert_int_equal(read_into_log(trace, &received), 0);
	assert_int_equal(received.n_notes, 0);
	assert_string_equal(received.text.data, sent.text.data);
}

static void
every_field_comes_back_however_the_input_is_split(void **state)
{
	for (size_t step = 1; step < 5000; step *= 3)
		assert_round_trip(send_every_field, step);
}

static void
every_length_comes_back(void **state)
{
	assert_round_trip(send_every_length, SIZE_MAX);
}

static void
endless_names_come_back(void **state)
{
	assert_round_trip(send_endless_names, SIZE_MAX);
}

static int
check_whole_packets(void *n_writes, const void *data, size_t size)
{
	const uint8_t *at = data, *end = at + size;
	uint64_t length = 0;

	for (; at < end; at += length) {
		assert_int_equal(*at++, 0x0a);
		assert_true(varint_get(&at, end, &length) && length <= (uint64_t)(end - at));
	}
	return ++*(unsigned *)n_writes == 5 ? -ENOSPC : 0;
}

static void
writes_are_whole_packets_and_their_error_is_returned(void **state)
{
	struct trace_event event = { TRACE_INSTANT, 1, THREAD, "gfx", "tap" };
	struct trace_sink *writer;
	unsigned n_writes = 0;
	int r = perfetto_writer_new((struct trace_output){ check_whole_packets, &n_writes },
				    &writer);

	assert_int_equal(r, 0);
	send_start(writer);
	while (r == 0 && n_writes < 5)
		r = writer->event(writer, &event);
	writer->free(writer);
	assert_int_equal(r, -ENOSPC);
}

static void
a_cut_trace_gives_the_start_of_the_whole(void **state)
{
	autobytes struct bytes trace;
	autolog struct log whole;
	size_t n_quiet = 0, n_packets = 0, known = 0;
	uint64_t length = 0;

	write_trace(send_every_field, &trace);
	read_into_log(trace, &whole);
	for (const uint8_t *at = (uint8_t *)trace.data, *end = at + trace.size; at++ < end;
	     at += length, n_packets++)
		assert_true(varint_get(&at, end, &length));
	for (struct bytes cut = trace; cut.size > 0; cut.size--) {
		autolog struct log log;
		int r = read_into_log(cut, &log);

		assert_int_equal(r, cut.size < 2U + (uint8_t)trace.data[1] ? -EBADMSG : 0);
		n_quiet += r == 0 && log.n_notes == 0;
		if (strstr(log.text.data, "\nclocks")) {
			assert_memory_equal(log.text.data, whole.text.data, log.text.size);
			known++;
		}
	}
	/* Only a cut between two packets cannot be noticed. */
	assert_int_equal(n_quiet, n_packets);
	assert_true(known > trace.size / 2);
}

static void
mutate(struct bytes *trace, unsigned *seed)
{
	static const char extremes[] = { 0, 1, 0x7f, (char)0x80, (char)0xff };
	size_t at = (size_t)rand_r(seed) % trace->size, from = (size_t)rand_r(seed) % trace->size;
	size_t length = (size_t)rand_r(seed) % 40;

	switch (rand_r(seed) % 4) {
	case 0:
		trace->data[at] = (char)(trace->data[at] ^ 1 << length % 8);
		break;
	case 1:
		trace->data[at] = (char)rand_r(seed);
		break;
	case 2:
		trace->data[at] = extremes[length % sizeof(extremes)];
		break;
	default:
		memmove(trace->data + at, trace->data + from,
			MIN(length, trace->size - MAX(at, from)));
	}
}

static int
discard(void *context, const void *data, size_t size)
{
	return 0;
}

/* The JSON writer refuses an event whose track is not declared, or of the wrong kind. */
static int
convert(struct bytes trace)
{
	unsigned n_notes = 0;
	struct trace_notes notes = { count_note, &n_notes };
	struct trace_sink *json;
	int r;

	assert_int_equal(json_writer_new((struct trace_output){ .write = discard }, notes, &json),
			 0);
	r = perfetto_read((struct trace_input){ bytes_read, &trace }, json, notes);
	if (r == 0)
		r = json->finish(json);
	json->free(json);
	return r;
}

static void
mutated_traces_are_read_or_refused(void **state)
{
	autobytes struct bytes trace;
	autofree char *copy = NULL;

	write_trace(send_every_field, &trace);
	copy = malloc(trace.size);
	assert_non_null(copy);
	for (unsigned round = 0; round < 5000; round++) {
		struct bytes mutant = { memcpy(copy, trace.data, trace.size), trace.size, 0,
					SIZE_MAX };
		autolog struct log log;
		unsigned seed = round;
		int r;

		for (unsigned i = 0; i <= round % 6; i++)
			mutate(&mutant, &seed);
		r = read_into_log(mutant, &log);
		if ((r != 0 && r != -EBADMSG) || convert(mutant) != r)
			fail_msg("seed %u", round);
	}
}

int
main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_field_comes_back_however_the_input_is_split),
		cmocka_unit_test(every_length_comes_back),
		cmocka_unit_test(endless_names_come_back),
		cmocka_unit_test(writes_are_whole_packets_and_their_error_is_returned),
		cmocka_unit_test(a_cut_trace_gives_the_start_of_the_whole),
		cmocka_unit_test(mutated_traces_are_read_or_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
