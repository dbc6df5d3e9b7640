/*
 * Readers pass their interned strings, so a string is usually at the address where it was last
 * time. The caches here go by address, and compare the text in case the address was reused.
 */
#include <math.h>
#include <string.h>

#include "trace/id_map.h"
#include "trace/timeline_builder.h"

#define CACHE_BITS 10

struct known_track {
	struct id_entry entry;
	uint32_t index;
};

struct cached_text {
	const char *text; /* the timeline's copy */
	uint32_t number;
};

struct cached_label {
	struct timeline_label label;
	uint32_t number;
};

struct timeline_sink {
	struct trace_sink sink;
	struct timeline_builder *builder;
	struct id_entry *tracks;
	const struct known_track *recent_tracks[1 << CACHE_BITS];
	struct cached_label labels[1 << CACHE_BITS];
	struct cached_text keys[1 << CACHE_BITS], values[1 << CACHE_BITS];
};

static struct timeline_sink *
sink_of(struct trace_sink *sink)
{
	return CONTAINER_OF(sink, struct timeline_sink, sink);
}

static size_t
cache_index(uint64_t value)
{
	return (size_t)(value * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CACHE_BITS));
}

static int
take_header(struct trace_sink *base, const struct trace_header *header)
{
	struct timeline_builder *builder = sink_of(base)->builder;
	struct trace_header *copy = &timeline_builder_peek(builder)->header;

	*copy = *header;
	if (timeline_builder_keep(builder, &copy->system_name) < 0 ||
	    timeline_builder_keep(builder, &copy->kernel_release) < 0 ||
	    timeline_builder_keep(builder, &copy->kernel_version) < 0)
		return -ENOMEM;
	return timeline_builder_keep(builder, &copy->machine);
}

static int
take_clocks(struct trace_sink *base, const struct trace_clocks *clocks)
{
	struct timeline *timeline = timeline_builder_peek(sink_of(base)->builder);

	/* This is how a reader says that the trace has none. */
	if (!clocks->boottime_ns && !clocks->monotonic_ns && !clocks->realtime_ns)
		return 0;
	return ARRAY_APPEND(&timeline->clocks, *clocks);
}

static int
rename_track(struct timeline_builder *builder, uint32_t index, const char *name)
{
	if (timeline_builder_keep(builder, &name) < 0)
		return -ENOMEM;
	timeline_builder_peek(builder)->tracks.items[index].model.name = name;
	return 0;
}

static int
take_track(struct trace_sink *base, const struct trace_track *track)
{
	struct timeline_sink *sink = sink_of(base);
	struct known_track *known = id_map_find(sink->tracks, track->id);
	const struct known_track *parent = id_map_find(sink->tracks, track->parent_id);
	struct trace_track model = *track;

	if (known)
		return rename_track(sink->builder, known->index, track->name);
	if (track->parent_id && !parent)
		return -EINVAL;
	model.parent_id = parent ? parent->index + 1 : 0;
	known = id_map_add(&sink->tracks, track->id, sizeof(*known));
	return known ? timeline_builder_track(sink->builder, &model, &known->index) : -ENOMEM;
}

static const struct known_track *
find_track(struct timeline_sink *sink, uint64_t id)
{
	const struct known_track **recent = &sink->recent_tracks[cache_index(id)];

	if (!*recent || (*recent)->entry.id != id)
		*recent = id_map_find(sink->tracks, id);
	return *recent;
}

static int
find_label(struct timeline_sink *sink, const struct trace_event *event, uint32_t *out)
{
	struct cached_label *cached =
		&sink->labels[cache_index((uintptr_t)event->name + 3 * (uintptr_t)event->category)];
	struct timeline_builder *builder = sink->builder;
	uint32_t category, name;

	if (UNLIKELY(!cached->label.name || strcmp(cached->label.name, event->name) != 0 ||
		     strcmp(cached->label.category, event->category) != 0)) {
		if (timeline_builder_text(builder, event->category, strlen(event->category),
					  &category) < 0 ||
		    timeline_builder_text(builder, event->name, strlen(event->name), &name) < 0 ||
		    timeline_builder_label(builder, category, name, &cached->number) < 0)
			return -ENOMEM;
		cached->label = timeline_builder_peek(builder)->labels.items[cached->number];
	}
	*out = cached->number;
	return 0;
}

static int
find_key(struct timeline_sink *sink, const char *name, uint32_t *out)
{
	struct cached_text *cached = &sink->keys[cache_index((uintptr_t)name)];

	if (UNLIKELY(!cached->text || strcmp(cached->text, name) != 0)) {
		cached->text = name;
		if (timeline_builder_keep(sink->builder, &cached->text) < 0 ||
		    timeline_builder_key(sink->builder, name, strlen(name), &cached->number) < 0)
			return -ENOMEM;
	}
	*out = cached->number;
	return 0;
}

static int
find_value(struct timeline_sink *sink, const char *text, uint64_t *out)
{
	struct cached_text *cached = &sink->values[cache_index((uintptr_t)text)];

	if (!cached->text || strcmp(cached->text, text) != 0) {
		if (timeline_builder_text(sink->builder, text, strlen(text), &cached->number) < 0)
			return -ENOMEM;
		cached->text = timeline_builder_text_at(sink->builder, cached->number);
	}
	*out = cached->number;
	return 0;
}

static int
take_arg(struct timeline_sink *sink, const struct trace_arg *arg)
{
	uint64_t bits = arg->type == TRACE_ARG_BOOL ? arg->bool_value : arg->uint_value;
	uint32_t key;

	if (find_key(sink, arg->key, &key) < 0)
		return -ENOMEM;
	if (key == 0)
		return 0;
	if (arg->type == TRACE_ARG_STRING && find_value(sink, arg->string_value, &bits) < 0)
		return -ENOMEM;
	return timeline_builder_arg(sink->builder, key, arg->type, bits);
}

static void
make_whole(struct timeline_draft *draft, const struct trace_event *event)
{
	draft->type = DRAFT_SPAN;
	draft->duration_ns = (int64_t)MIN(event->duration_ns, INT64_MAX);
	draft->has_thread_length = draft->has_thread_clock;
	draft->thread_length_ns = draft->thread_clock_ns;
	draft->has_thread_clock = false;
}

static int
take_event(struct trace_sink *base, const struct trace_event *event)
{
	static const enum timeline_draft_type types[] = {
		[TRACE_BEGIN] = DRAFT_BEGIN,
		[TRACE_END] = DRAFT_END,
		[TRACE_INSTANT] = DRAFT_INSTANT,
		[TRACE_COUNTER] = DRAFT_COUNTER,
	};
	struct timeline_sink *sink = sink_of(base);
	const struct known_track *track = find_track(sink, event->track_id);
	struct timeline_draft draft = {
		.type = types[event->type],
		.ts_ns = (int64_t)MIN(event->ts_ns, INT64_MAX),
		.value = event->is_gap ? NAN : event->value,
		.has_thread_clock = event->has_thread_time,
		.thread_clock_ns = (int64_t)MIN(event->thread_time_ns, INT64_MAX),
	};

	if (!track)
		return -EINVAL;
	draft.track = track->index;
	if (UNLIKELY(event->is_whole))
		make_whole(&draft, event);
	if (event->type != TRACE_END && find_label(sink, event, &draft.label) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < event->n_args; i++)
		if (take_arg(sink, &event->args[i]) < 0)
			return -ENOMEM;
	for (size_t i = 0; i < event->n_flows; i++)
		if (timeline_builder_flow(sink->builder, event->flows[i]) < 0)
			return -ENOMEM;
	return timeline_builder_add(sink->builder, &draft);
}

static int
do_nothing(struct trace_sink *base)
{
	return 0;
}

static void
free_sink(struct trace_sink *base)
{
	id_map_clear(&sink_of(base)->tracks, NULL);
	free(sink_of(base));
}

int
timeline_sink_new(struct timeline_builder *builder, struct trace_sink **out)
{
	struct timeline_sink *sink = calloc(1, sizeof(*sink));

	if (!sink)
		return -ENOMEM;
	sink->builder = builder;
	sink->sink = (struct trace_sink){
		.header = take_header,
		.clocks = take_clocks,
		.track = take_track,
		.event = take_event,
		.flush = do_nothing,
		.finish = do_nothing,
		.free = free_sink,
	};
	*out = &sink->sink;
	return 0;
}
