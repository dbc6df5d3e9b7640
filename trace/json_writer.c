/*
 * Chrome JSON knows processes and threads, but no other tracks. So a lane gets a made-up thread,
 * which carries its name and its instants, and its spans are async events with the lane's id.
 * Stages go on that thread too, since no flow can reach an async event.
 */
#include "trace/json_writer.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "trace/event_copy.h"
#include "trace/id_map.h"
#include "trace/json_clocks.h"
#include "trace/json_flows.h"

/* Of ends that wait for their begins; in all, and on one lane. */
#define MAX_EARLY_SIZE ((size_t)16 << 20)
#define MAX_EARLY_ON_LANE 1024

/* A lane's begin, for its end to repeat. */
struct open_span {
	uint64_t ts_ns;
	char *category; /* the name follows its NUL */
};

struct track {
	struct id_entry entry;
	enum trace_track_kind kind;
	struct json_place place;

	char *name, *unit; /* counters */
	bool shares_name;

	ARRAY_OF(struct open_span) open; /* lanes; in time order */
	/* Another writer's end may come first, if another thread wrote it. */
	ARRAY_OF(struct trace_event *) early_ends;
};

struct pid_use {
	struct id_entry entry;
	uint32_t n_holders;
};

struct writer {
	struct trace_sink sink;
	struct trace_notes notes;
	struct id_entry *tracks;
	struct id_entry *pid_uses;
	struct id_entry *counter_names; /* by a hash of process and name */
	int32_t n_lanes;
	uint64_t n_orphan_ends, n_lost_flows;
	size_t early_size;
	struct json_clocks clocks;
	struct json_flows *flows;
	struct json_lines lines;
};

static struct writer *
writer_of(struct trace_sink *sink)
{
	return CONTAINER_OF(sink, struct writer, sink);
}

static int
writer_header(struct trace_sink *sink, const struct trace_header *header)
{
	const char *opening =
		header->is_from_json
			? "{\"traceEvents\":["
			: "{\"otherData\":{\"judder_origin\":\"perfetto\"},\"traceEvents\":[";

	json_lines_raw(&writer_of(sink)->lines, opening, strlen(opening));
	return 0;
}

static int
writer_clocks(struct trace_sink *sink, const struct trace_clocks *clocks)
{
	json_clocks_add(&writer_of(sink)->clocks, clocks);
	return 0;
}

static int
set_up_counter(struct writer *writer, struct track *counter, const struct trace_track *model)
{
	unsigned name_hash;
	uint64_t key;

	HASH_FNV(model->name, strlen(model->name), name_hash);
	key = (uint64_t)(uint32_t)model->pid << 32 | (name_hash + counter->place.holder);
	counter->shares_name = id_map_find(writer->counter_names, key) != NULL;
	if (!counter->shares_name &&
	    !id_map_add(&writer->counter_names, key, sizeof(struct id_entry)))
		return -ENOMEM;
	counter->name = strdup(model->name);
	counter->unit = strdup(model->unit);
	return counter->name && counter->unit ? 0 : -ENOMEM;
}

static int
write_name(struct writer *writer, const struct track *track, const struct trace_track *model)
{
	struct json_lines *lines = &writer->lines;
	bool is_process = track->kind == TRACE_TRACK_PROCESS;
	struct json_place place = track->place;

	/* Perfetto takes an empty name for an error. */
	if (track->kind == TRACE_TRACK_COUNTER || model->name[0] == '\0')
		return 0;
	if (is_process)
		place.tid = 0;
	json_line_open(lines, "M", model->ts_ns, place);
	json_put_string(lines, "name", is_process ? "process_name" : "thread_name");
	json_object_open(lines, "args");
	json_put_string(lines, "name", model->name);
	json_object_close(lines);
	return json_line_close(lines);
}

static int
find_holder(struct writer *writer, const struct trace_track *model, uint32_t *out)
{
	const struct track *parent = id_map_find(writer->tracks, model->parent_id);
	struct pid_use *use = id_map_find(writer->pid_uses, (uint32_t)model->pid);

	if (model->kind != TRACE_TRACK_PROCESS) {
		*out = parent ? parent->place.holder : 1;
		return 0;
	}
	if (!use && !(use = id_map_add(&writer->pid_uses, (uint32_t)model->pid, sizeof(*use))))
		return -ENOMEM;
	*out = ++use->n_holders;
	return 0;
}

static int
writer_track(struct trace_sink *sink, const struct trace_track *model)
{
	struct writer *writer = writer_of(sink);
	struct track *track = id_map_find(writer->tracks, model->id);

	if (track)
		return write_name(writer, track, model);
	track = id_map_add(&writer->tracks, model->id, sizeof(*track));
	if (!track || find_holder(writer, model, &track->place.holder) < 0)
		return -ENOMEM;
	track->kind = model->kind;
	track->place.pid = model->pid;
	if (track->kind == TRACE_TRACK_COUNTER)
		return set_up_counter(writer, track, model);
	/* What happens on a process's own track is written as on a lane. */
	track->place.tid = track->kind == TRACE_TRACK_THREAD
				   ? model->tid
				   : JSON_FIRST_LANE_TID + writer->n_lanes++;
	return write_name(writer, track, model);
}

static void
open_event(struct json_lines *lines, const char *phase, const struct track *track, uint64_t ts_ns,
	   const char *category, const char *name)
{
	json_line_open(lines, phase, ts_ns, track->place);
	if (category[0])
		json_put_string(lines, "cat", category);
	if (name)
		json_put_string(lines, "name", name);
}

static int
close_event(struct json_lines *lines, const struct trace_event *event)
{
	if (event->is_whole)
		json_put_microseconds(lines, "dur", event->duration_ns);
	if (event->has_thread_time)
		json_put_microseconds(lines, event->is_whole ? "tdur" : "tts",
				      event->thread_time_ns);
	if (event->n_args > 0) {
		json_object_open(lines, "args");
		for (size_t i = 0; i < event->n_args; i++)
			json_put_arg(lines, &event->args[i]);
		json_object_close(lines);
	}
	return json_line_close(lines);
}

static int
write_counter(struct json_lines *lines, const struct track *counter,
	      const struct trace_event *event)
{
	struct trace_arg value = { "value", TRACE_ARG_DOUBLE,
				   .double_value = event->is_gap ? 0 : event->value };

	open_event(lines, "C", counter, event->ts_ns, event->category, counter->name);
	if (counter->shares_name)
		json_put_id(lines, "id", counter->entry.id);
	/* Each member of `args` would be drawn as a series. */
	if (counter->unit[0])
		json_put_string(lines, "unit", counter->unit);
	if (event->is_gap)
		json_put_arg(lines, &TRACE_BOOL("gap", true));
	json_object_open(lines, "args");
	json_put_arg(lines, &value);
	json_object_close(lines);
	return json_line_close(lines);
}

static int
write_on_thread(struct writer *writer, const struct track *track, const struct trace_event *event)
{
	static const char *const phases[] = {
		[TRACE_BEGIN] = "B",
		[TRACE_END] = "E",
		[TRACE_INSTANT] = "i",
	};
	struct json_lines *lines = &writer->lines;
	int r;

	open_event(lines, event->is_whole ? "X" : phases[event->type], track, event->ts_ns,
		   event->category, event->type == TRACE_END ? NULL : event->name);
	if (event->type == TRACE_INSTANT)
		json_put_string(lines, "s", "t");
	r = close_event(lines, event);
	if (r < 0 || event->n_flows == 0)
		return r;
	if (!writer->flows)
		r = json_flows_new(lines, writer->notes, &writer->flows);
	return r < 0 ? r : json_flows_add(writer->flows, event, track->place);
}

static int
write_async(struct json_lines *lines, const struct track *lane, const struct open_span *span,
	    const struct trace_event *event)
{
	open_event(lines, event->type == TRACE_BEGIN ? "b" : "e", lane, event->ts_ns,
		   span->category, span->category + strlen(span->category) + 1);
	json_object_open(lines, "id2");
	json_put_id(lines, lane->place.pid ? "local" : "global", lane->entry.id);
	json_object_close(lines);
	return close_event(lines, event);
}

/* How many of the lane's open spans have begun by then. */
static size_t
count_begun(const struct track *lane, uint64_t ts_ns)
{
	return ARRAY_COUNT_BEFORE(&lane->open, span, span->ts_ns <= ts_ns);
}

static int
keep_early_end(struct writer *writer, struct track *lane, const struct trace_event *event)
{
	struct trace_event *copy;

	writer->n_orphan_ends++;
	if (writer->early_size > MAX_EARLY_SIZE || lane->early_ends.count == MAX_EARLY_ON_LANE)
		return 0;
	copy = trace_event_copy(event);
	if (!copy || ARRAY_APPEND(&lane->early_ends, copy) < 0) {
		free(copy);
		return -ENOMEM;
	}
	writer->early_size += trace_event_size(event);
	return 0;
}

/* The first that can end a span which begins then, or NULL. */
static struct trace_event *
take_early_end(struct writer *writer, struct track *lane, uint64_t ts_ns)
{
	struct trace_event **first = NULL, *taken;

	ARRAY_FOR_EACH (end, &lane->early_ends)
		if ((*end)->ts_ns > ts_ns && (!first || (*end)->ts_ns < (*first)->ts_ns))
			first = end;
	if (!first)
		return NULL;
	taken = *first;
	*first = lane->early_ends.items[--lane->early_ends.count];
	writer->early_size -= trace_event_size(taken);
	writer->n_orphan_ends--;
	return taken;
}

static int
begin_on_lane(struct writer *writer, struct track *lane, const struct trace_event *event)
{
	size_t at = count_begun(lane, event->ts_ns);
	struct open_span span = { .ts_ns = event->ts_ns };

	if (ARRAY_RESERVE(&lane->open, lane->open.count + 1) < 0)
		return -ENOMEM;
	if (asprintf(&span.category, "%s%c%s", event->category, '\0', event->name) < 0)
		return -ENOMEM;
	memmove(&lane->open.items[at + 1], &lane->open.items[at],
		(lane->open.count++ - at) * sizeof(span));
	lane->open.items[at] = span;
	writer->n_lost_flows += event->n_flows;
	return write_async(&writer->lines, lane, &span, event);
}

/* Ends the last of the first `count` open spans. */
static int
close_span(struct writer *writer, struct track *lane, size_t count, const struct trace_event *event)
{
	struct open_span *span = &lane->open.items[count - 1];
	int r = write_async(&writer->lines, lane, span, event);

	free(span->category);
	memmove(span, span + 1, (lane->open.count-- - count) * sizeof(*span));
	return r;
}

/* The innermost span is the last to begin, which need not be the last that was written. */
static int
end_on_lane(struct writer *writer, struct track *lane, const struct trace_event *event)
{
	size_t count = count_begun(lane, event->ts_ns);

	return count ? close_span(writer, lane, count, event) : keep_early_end(writer, lane, event);
}

static int
write_on_lane(struct writer *writer, struct track *lane, struct trace_event event)
{
	autofree struct trace_event *early_end = NULL;
	bool is_whole = event.is_whole;
	int r;

	if (event.type == TRACE_END)
		return end_on_lane(writer, lane, &event);
	event.is_whole = false;
	r = begin_on_lane(writer, lane, &event);
	if (r < 0)
		return r;
	if (is_whole)
		return close_span(
			writer, lane, count_begun(lane, event.ts_ns),
			&(struct trace_event){ .type = TRACE_END,
					       .ts_ns = event.ts_ns + event.duration_ns });
	early_end = take_early_end(writer, lane, event.ts_ns);
	return early_end ? end_on_lane(writer, lane, early_end) : 0;
}

static int
writer_event(struct trace_sink *sink, const struct trace_event *event)
{
	struct writer *writer = writer_of(sink);
	struct track *track = id_map_find(writer->tracks, event->track_id);

	if (!track || (track->kind == TRACE_TRACK_COUNTER) != (event->type == TRACE_COUNTER))
		return -EINVAL;
	if (event->type == TRACE_COUNTER)
		return write_counter(&writer->lines, track, event);
	if (track->kind == TRACE_TRACK_THREAD || event->type == TRACE_INSTANT || event->gpu_queue)
		return write_on_thread(writer, track, event);
	return write_on_lane(writer, track, *event);
}

static int
writer_flush(struct trace_sink *sink)
{
	return json_lines_flush(&writer_of(sink)->lines);
}

static int
writer_finish(struct trace_sink *sink)
{
	struct writer *writer = writer_of(sink);
	int r = writer->flows ? json_flows_finish(writer->flows) : 0;

	if (r < 0)
		return r;
	if (writer->n_orphan_ends)
		trace_note(writer->notes,
			   "ends of async spans left out for having no begin: %" PRIu64,
			   writer->n_orphan_ends);
	if (writer->n_lost_flows)
		trace_note(
			writer->notes,
			"async spans left out of their flows, which JSON ties to threads: %" PRIu64,
			writer->n_lost_flows);
	json_lines_raw(&writer->lines, "\n]", 2);
	json_clocks_write(&writer->clocks, &writer->lines);
	json_lines_raw(&writer->lines, "}\n", 2);
	return json_lines_flush(&writer->lines);
}

static void
release_track(void *entry)
{
	struct track *track = entry;

	for (size_t i = 0; i < track->open.count; i++)
		free(track->open.items[i].category);
	free(track->open.items);
	ARRAY_FOR_EACH (end, &track->early_ends)
		free(*end);
	free(track->early_ends.items);
	free(track->name);
	free(track->unit);
}

static void
writer_free(struct trace_sink *sink)
{
	struct writer *writer = writer_of(sink);

	id_map_clear(&writer->tracks, release_track);
	id_map_clear(&writer->pid_uses, NULL);
	id_map_clear(&writer->counter_names, NULL);
	json_flows_free(writer->flows);
	json_lines_deinit(&writer->lines);
	free(writer);
}

int
json_writer_new(struct trace_output output, struct trace_notes notes, struct trace_sink **out)
{
	autofree struct writer *writer = calloc(1, sizeof(*writer));

	if (!writer || json_lines_init(&writer->lines, output) < 0)
		return -ENOMEM;
	writer->notes = notes;
	writer->sink = (struct trace_sink){
		.header = writer_header,
		.clocks = writer_clocks,
		.track = writer_track,
		.event = writer_event,
		.flush = writer_flush,
		.finish = writer_finish,
		.free = writer_free,
	};
	*out = &STEAL(writer)->sink;
	return 0;
}
