#include "base/text.h"
#include "trace/timeline_details.h"
#include "trace/timeline_store.h"

void
timeline_free(struct timeline *timeline)
{
	if (!timeline)
		return;
	if (timeline->store) {
		free(timeline->store->words.items);
		free(timeline->store->wide_values.items);
		free(timeline->store->flows.items);
		text_table_deinit(&timeline->store->texts);
		text_table_deinit(&timeline->store->keys);
		free(timeline->store);
	}
	free(timeline->events.items);
	free(timeline->labels.items);
	free(timeline->tracks.items);
	free(timeline->clocks.items);
	free(timeline);
}

bool
timeline_label_is_in(const struct timeline_label *label, const char *category)
{
	const char *cursor = label->category, *item;
	size_t length;

	while ((item = text_list_next(&cursor, &length)))
		if (strncmp(item, category, length) == 0 && category[length] == '\0')
			return true;
	return false;
}

uint32_t
timeline_key(const struct timeline *timeline, const char *name)
{
	const struct timeline_store *store = timeline->store;
	uint32_t key = text_table_find(&store->keys, name, strlen(name)) + 1;

	/* Most of what a report looks for is in no event at all. */
	return key >= 64 || store->used_keys >> key & 1 ? key : 0;
}

static const uint32_t *
record_at(const struct timeline *timeline, uint32_t index)
{
	return &timeline->store->words.items[index];
}

static const uint32_t *
end_of_args(const uint32_t *record)
{
	return record + 1 + ARG_WORDS * (size_t)(record[0] >> RECORD_FLAG_BITS);
}

/* The last of its name counts, as in JSON. */
static ALWAYS_INLINE const uint32_t *
find_in_record(const uint32_t *record, uint32_t key)
{
	for (const uint32_t *arg = end_of_args(record); arg != record + 1;) {
		arg -= ARG_WORDS;
		if (arg[0] >> STORED_TYPE_BITS == key)
			return arg;
	}
	return NULL;
}

static ALWAYS_INLINE const uint32_t *
find_arg(const struct timeline *timeline, const struct timeline_event *event, uint32_t key)
{
	const uint32_t *arg = NULL;

	if (key == 0)
		return NULL;
	if (event->scratch)
		arg = find_in_record(record_at(timeline, event->scratch), key);
	return arg ? arg : find_in_record(record_at(timeline, event->details), key);
}

static ALWAYS_INLINE void
unpack_arg(const struct timeline_store *store, const uint32_t *arg, struct trace_arg *out)
{
	out->key = store->keys.texts.items[(arg[0] >> STORED_TYPE_BITS) - 1];
	out->type = arg[0] & (STORED_WIDE - 1);
	if (out->type == TRACE_ARG_STRING)
		out->string_value = store->texts.texts.items[arg[1]];
	else if (out->type == TRACE_ARG_BOOL)
		out->bool_value = arg[1];
	else
		out->uint_value = arg[0] & STORED_WIDE ? store->wide_values.items[arg[1]] : arg[1];
}

bool
timeline_arg(const struct timeline *timeline, const struct timeline_event *event, uint32_t key,
	     struct trace_arg *out)
{
	const uint32_t *arg = find_arg(timeline, event, key);

	if (arg)
		unpack_arg(timeline->store, arg, out);
	return arg != NULL;
}

FLATTEN bool
timeline_int_arg(const struct timeline *timeline, const struct timeline_event *event, uint32_t key,
		 int64_t *out)
{
	struct trace_arg arg;

	if (!timeline_arg(timeline, event, key, &arg))
		return false;
	if (arg.type != TRACE_ARG_INT && (arg.type != TRACE_ARG_UINT || arg.uint_value > INT64_MAX))
		return false;
	*out = arg.int_value;
	return true;
}

FLATTEN const char *
timeline_string_arg(const struct timeline *timeline, const struct timeline_event *event,
		    uint32_t key)
{
	struct trace_arg arg;

	if (!timeline_arg(timeline, event, key, &arg) || arg.type != TRACE_ARG_STRING)
		return NULL;
	return arg.string_value;
}

/* What a record says of its thread's CPU time. */
struct thread_times {
	bool has_clock, has_length;
	int64_t clock_ns, length_ns;
	uint32_t thread;
};

static struct thread_times
unpack_times(const struct timeline *timeline, uint32_t index)
{
	const uint32_t *record = record_at(timeline, index), *at = end_of_args(record);
	struct thread_times times = { .has_clock = record[0] & RECORD_HAS_CLOCK,
				      .has_length = record[0] & RECORD_HAS_LENGTH };

	if (times.has_clock) {
		times.clock_ns = (int64_t)words_get(at);
		times.thread = at[2];
		at += 3;
	}
	if (times.has_length)
		times.length_ns = (int64_t)words_get(at);
	return times;
}

static bool
span_thread_time(struct thread_times begin, struct thread_times end, int64_t *out_ns)
{
	if (end.has_length || begin.has_length)
		*out_ns = end.has_length ? end.length_ns : begin.length_ns;
	else if (begin.has_clock && end.has_clock && begin.thread == end.thread)
		*out_ns = end.clock_ns - begin.clock_ns;
	else
		return false;
	return *out_ns >= 0;
}

FLATTEN bool
timeline_thread_time(const struct timeline *timeline, const struct timeline_event *event,
		     int64_t *out_ns)
{
	int64_t length_ns = 0;

	if (event->kind != TIMELINE_INSTANT &&
	    (event->kind != TIMELINE_SPAN ||
	     !span_thread_time(unpack_times(timeline, event->details),
			       unpack_times(timeline, event->scratch), &length_ns)))
		return false;
	*out_ns = length_ns;
	return true;
}

/* The thread's CPU clock at one end of an event; negative if it is unknown. */
static int64_t
clock_at(const struct timeline *timeline, const struct timeline_event *event,
	 enum timeline_side side)
{
	struct thread_times begin = unpack_times(timeline, event->details);
	struct thread_times end = unpack_times(timeline, event->scratch);
	int64_t length_ns;

	if (side == TIMELINE_BEGIN)
		return begin.has_clock ? begin.clock_ns : -1;
	if (!begin.has_clock)
		return end.has_clock ? end.clock_ns : -1;
	/* Derived, so that the two never contradict timeline_thread_time(). */
	return timeline_thread_time(timeline, event, &length_ns) ? begin.clock_ns + length_ns : -1;
}

static int
get_flows(const struct timeline_store *store, uint32_t record, struct timeline_details *details)
{
	const struct stored_flow *flows = store->flows.items;
	size_t at = ARRAY_COUNT_BEFORE(&store->flows, flow, flow->record < record);

	for (; at < store->flows.count && flows[at].record == record; at++)
		if (ARRAY_APPEND(&details->flows,
				 (struct trace_flow){ flows[at].id, flows[at].ends }) < 0)
			return -ENOMEM;
	return 0;
}

static int
add_args(const struct timeline *timeline, const uint32_t *record, struct timeline_details *details)
{
	const uint32_t *end = end_of_args(record);

	for (const uint32_t *arg = record + 1; arg < end; arg += ARG_WORDS) {
		if (ARRAY_RESERVE(&details->args, details->args.count + 1) < 0)
			return -ENOMEM;
		unpack_arg(timeline->store, arg, &details->args.items[details->args.count++]);
	}
	return 0;
}

int
timeline_add_end_args(const struct timeline *timeline, const struct timeline_event *event,
		      struct timeline_details *details)
{
	return add_args(timeline, record_at(timeline, event->scratch), details);
}

int
timeline_get_details(const struct timeline *timeline, const struct timeline_event *event,
		     enum timeline_side side, struct timeline_details *details)
{
	uint32_t index = side == TIMELINE_BEGIN ? event->details : event->scratch;
	const uint32_t *record = record_at(timeline, index);
	int64_t clock_ns = clock_at(timeline, event, side);

	details->args.count = details->flows.count = 0;
	details->has_thread_time = clock_ns >= 0;
	details->thread_time_ns = (uint64_t)MAX(clock_ns, 0);
	if (add_args(timeline, record, details) < 0)
		return -ENOMEM;
	if (side == TIMELINE_END || !(record[0] & RECORD_HAS_FLOWS))
		return 0;
	return get_flows(timeline->store, index, details);
}

void
timeline_details_deinit(struct timeline_details *details)
{
	free(details->args.items);
	free(details->flows.items);
}
