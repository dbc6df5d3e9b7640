/*
 * Passes the calls that harness/trace_script.py lists on stdin to the Perfetto writer, on stdout.
 * With an argument, it adds frame timelines.
 */
#include <assert.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "metrics/annotator/annotator.h"
#include "trace/perfetto_writer.h"

#define MAX_ITEMS 16

/* Each word ends with a NUL. */
static char *words;

static const char *
text(void)
{
	const char *word = words;

	words += strlen(word) + 1;
	return word;
}

/* Also a negative one, as its two's complement. */
static uint64_t
number(void)
{
	return strtoull(text(), NULL, 10);
}

static int
pass_clocks(struct trace_sink *sink)
{
	struct trace_clocks clocks;

	clocks.boottime_ns = number();
	clocks.monotonic_ns = number();
	clocks.realtime_ns = number();
	return sink->clocks(sink, &clocks);
}

static int
pass_track(struct trace_sink *sink)
{
	struct trace_track track;

	track.kind = (enum trace_track_kind)number();
	track.id = number();
	track.parent_id = number();
	track.ts_ns = number();
	track.pid = (int32_t)number();
	track.tid = (int32_t)number();
	track.name = text();
	track.unit = text();
	return sink->track(sink, &track);
}

static void
read_arg(struct trace_arg *arg)
{
	arg->key = text();
	arg->type = (enum trace_arg_type)number();
	if (arg->type == TRACE_ARG_STRING)
		arg->string_value = text();
	else if (arg->type == TRACE_ARG_DOUBLE)
		arg->double_value = strtod(text(), NULL);
	else if (arg->type == TRACE_ARG_BOOL)
		arg->bool_value = number();
	else
		arg->uint_value = number();
}

static int
pass_event(struct trace_sink *sink, bool is_stage)
{
	struct trace_track queue = { 0 };
	struct trace_arg args[MAX_ITEMS];
	struct trace_flow flows[MAX_ITEMS];
	struct trace_event event = { .args = args, .flows = flows };

	if (is_stage) {
		queue.name = text();
		queue.pid = (int32_t)number();
		event.gpu_queue = &queue;
		event.is_whole = true;
		event.duration_ns = number();
	}
	event.type = (enum trace_event_type)number();
	event.track_id = number();
	event.ts_ns = number();
	event.category = text();
	event.name = text();
	event.has_thread_time = number();
	event.thread_time_ns = number();
	event.is_gap = number();
	event.value = strtod(text(), NULL);
	event.n_args = (size_t)number();
	event.n_flows = (size_t)number();
	assert(event.n_args <= MAX_ITEMS && event.n_flows <= MAX_ITEMS);
	for (size_t i = 0; i < event.n_args; i++)
		read_arg(&args[i]);
	for (size_t i = 0; i < event.n_flows; i++) {
		flows[i].id = number();
		flows[i].ends = number();
	}
	return sink->event(sink, &event);
}

static int
write_stdout(void *context, const void *data, size_t size)
{
	return write_all(STDOUT_FILENO, data, size);
}

int
main(int argc, char **argv)
{
	static const struct trace_header header = { { 1, 2 }, "Linux", "6.1.0", "#1 SMP",
						    "x86_64", 4,       false };
	autofree char *script = NULL;
	struct trace_sink *sink;
	size_t capacity = 0;
	int r;

	/* All of it: no UTF-8 holds this byte. */
	if (getdelim(&script, &capacity, 0xff, stdin) < 0 ||
	    perfetto_writer_new((struct trace_output){ .write = write_stdout }, &sink) < 0)
		return EXIT_FAILURE;
	if (argc > 1 && annotator_new(sink, NULL, &sink) < 0)
		return EXIT_FAILURE;
	r = sink->header(sink, &header);
	for (words = script; r == 0 && *words;) {
		const char *call = text();

		if (strcmp(call, "clocks") == 0)
			r = pass_clocks(sink);
		else if (strcmp(call, "track") == 0)
			r = pass_track(sink);
		else if (strcmp(call, "chunk") == 0)
			r = annotator_end_chunk(sink, (size_t)number());
		else
			r = pass_event(sink, strcmp(call, "stage") == 0);
	}
	if (r == 0)
		r = sink->finish(sink);
	sink->free(sink);
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
