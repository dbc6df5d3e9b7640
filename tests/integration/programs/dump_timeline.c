/*
 * dump_timeline FILE [ARG...] prints a trace's timeline as JSON, an object a line, and its notes on
 * stderr. With ARGs, only those are kept.
 */
#include "base/io.h"
#include "cli/input.h"
#include "trace/json_lines.h"
#include "trace/timeline_details.h"

static struct json_lines lines;

static int
write_out(void *context, const void *data, size_t size)
{
	return write_all(STDOUT_FILENO, data, size);
}

static void
show_note(void *context, const char *text)
{
	fprintf(stderr, "note: %s\n", text);
}

static void
open_line(const char *kind)
{
	yajl_gen_reset(lines.generator, "\n");
	yajl_gen_map_open(lines.generator);
	json_put_string(&lines, "kind", kind);
}

static void
put_int(const char *key, int64_t value)
{
	json_put_arg(&lines, &TRACE_INT(key, value));
}

static void
dump_head(const struct timeline *timeline)
{
	open_line("header");
	json_put_arg(&lines, &TRACE_BOOL("is_from_json", timeline->header.is_from_json));
	put_int("start", timeline->start_ns);
	put_int("end", timeline->end_ns);
	json_object_close(&lines);
	ARRAY_FOR_EACH (clocks, &timeline->clocks) {
		open_line("clocks");
		json_put_arg(&lines, &TRACE_UINT("boottime", clocks->boottime_ns));
		json_put_arg(&lines, &TRACE_UINT("monotonic", clocks->monotonic_ns));
		json_put_arg(&lines, &TRACE_UINT("realtime", clocks->realtime_ns));
		json_object_close(&lines);
	}
}

static void
dump_track(const struct timeline_track *track)
{
	static const char *const kinds[] = { "process", "thread", "lane", "counter_track" };

	open_line(kinds[track->model.kind]);
	put_int("id", (int64_t)track->model.id);
	put_int("parent", (int64_t)track->model.parent_id);
	put_int("process", (uint32_t)(track->process + 1));
	put_int("since", (int64_t)track->model.ts_ns);
	put_int("pid", track->model.pid);
	put_int("tid", track->model.tid);
	json_put_string(&lines, "name", track->model.name);
	json_put_string(&lines, "unit", track->model.unit);
	json_object_close(&lines);
}

static void
dump_side(const struct timeline *timeline, const struct timeline_event *event,
	  enum timeline_side side)
{
	struct timeline_details details = { 0 };
	char id[32];

	if (timeline_get_details(timeline, event, side, &details) < 0)
		abort();
	if (details.has_thread_time)
		put_int(side == TIMELINE_BEGIN ? "clock" : "end_clock",
			(int64_t)details.thread_time_ns);
	json_object_open(&lines, side == TIMELINE_BEGIN ? "args" : "end_args");
	ARRAY_FOR_EACH (arg, &details.args)
		json_put_arg(&lines, arg);
	json_object_close(&lines);
	if (details.flows.count > 0) {
		json_object_open(&lines, "flows");
		ARRAY_FOR_EACH (flow, &details.flows) {
			snprintf(id, sizeof(id), "%llu", (unsigned long long)flow->id);
			json_put_arg(&lines, &TRACE_BOOL(id, flow->ends));
		}
		json_object_close(&lines);
	}
	timeline_details_deinit(&details);
}

static void
dump_event(const struct timeline *timeline, const struct timeline_event *event, char **arg_names)
{
	static const char *const kinds[] = { "span", "open", "instant", "counter" };
	struct trace_arg arg = { "value", TRACE_ARG_DOUBLE, .double_value = event->value };
	int64_t thread_ns;

	open_line(kinds[event->kind]);
	put_int("ts", event->ts_ns);
	put_int("track", event->track + 1);
	json_put_string(&lines, "cat", timeline->labels.items[event->label].category);
	json_put_string(&lines, "name", timeline->labels.items[event->label].name);
	if (event->kind == TIMELINE_COUNTER)
		json_put_arg(&lines, &arg);
	else
		put_int("dur", event->duration_ns);
	if (timeline_thread_time(timeline, event, &thread_ns))
		put_int("cpu", thread_ns);
	dump_side(timeline, event, TIMELINE_BEGIN);
	dump_side(timeline, event, TIMELINE_END);
	json_object_open(&lines, "asked");
	for (; *arg_names; arg_names++)
		if (timeline_arg(timeline, event, timeline_key(timeline, *arg_names), &arg))
			json_put_arg(&lines, &arg);
	json_object_close(&lines);
	json_object_close(&lines);
}

int
main(int argc, char **argv)
{
	CLEANUP(input_freep) struct input *input = NULL;
	CLEANUP(timeline_freep) struct timeline *timeline = NULL;

	if (argc < 2 || input_open(argv[1], (struct trace_notes){ show_note, NULL }, &input) < 0 ||
	    input_read_timeline(input, argc > 2 ? (const char *const *)argv + 2 : NULL, &timeline) <
		    0 ||
	    json_lines_init(&lines, (struct trace_output){ write_out, NULL }) < 0)
		return EXIT_FAILURE;
	dump_head(timeline);
	ARRAY_FOR_EACH (track, &timeline->tracks)
		dump_track(track);
	ARRAY_FOR_EACH (event, &timeline->events)
		dump_event(timeline, event, argv + 2);
	json_lines_deinit(&lines);
	return json_lines_flush(&lines) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
