#include "trace/timeline_builder.h"

#include <inttypes.h>

#include "trace/timeline_details.h"
#include "trace/timeline_pairing.h"
#include "trace/timeline_store.h"

#define MAX_KEYS (UINT32_MAX >> STORED_TYPE_BITS)
#define THREAD_TIME_KEY 1 /* of TIMELINE_THREAD_TIME_ARG */

struct timeline_builder {
	struct timeline *timeline;
	struct timeline_store *store;
	struct trace_notes notes;
	bool keeps_all;
	struct text_table labels; /* by the numbers of their two texts */

	/* The next event's record begins here, and has been given these. */
	size_t record, first_flow;
	bool has_thread_length;
	int64_t thread_length_ns;

	struct pairing pairing;
	ARRAY_OF(struct placed_point) points;
	uint64_t n_out_of_range;
};

void
timeline_builder_free(struct timeline_builder *builder)
{
	if (!builder)
		return;
	timeline_free(builder->timeline);
	text_table_deinit(&builder->labels);
	free(builder->pairing.stacks.items);
	free(builder->points.items);
	free(builder);
}

static int
open_record(struct timeline_builder *builder)
{
	builder->record = builder->store->words.count;
	builder->first_flow = builder->store->flows.count;
	return builder->record < STORE_MAX_WORDS ? ARRAY_APPEND(&builder->store->words, 0)
						 : -ENOMEM;
}

static int
add_keys(struct text_table *keys, const char *const *names)
{
	uint32_t number;

	for (; names && *names; names++)
		if (text_table_add(keys, *names, strlen(*names), &number) < 0)
			return -ENOMEM;
	return 0;
}

int
timeline_builder_new(const char *const *arg_names, struct trace_notes notes,
		     struct timeline_builder **out)
{
	static const char *const own_names[] = { TIMELINE_THREAD_TIME_ARG, NULL };
	CLEANUP(timeline_builder_freep) struct timeline_builder *builder = NULL;

	builder = calloc(1, sizeof(*builder));
	if (!builder)
		return -ENOMEM;
	builder->notes = notes;
	builder->keeps_all = !arg_names;
	builder->timeline = calloc(1, sizeof(*builder->timeline));
	if (!builder->timeline)
		return -ENOMEM;
	builder->timeline->header = (struct trace_header){
		.system_name = "", .kernel_release = "", .kernel_version = "", .machine = ""
	};
	builder->store = builder->timeline->store = calloc(1, sizeof(*builder->store));
	/* The first record stays empty, for the events that have none. */
	if (!builder->store || ARRAY_APPEND(&builder->store->words, 0) < 0 ||
	    open_record(builder) < 0 || add_keys(&builder->store->keys, own_names) < 0 ||
	    add_keys(&builder->store->keys, arg_names) < 0)
		return -ENOMEM;
	*out = STEAL(builder);
	return 0;
}

struct timeline *
timeline_builder_peek(struct timeline_builder *builder)
{
	return builder->timeline;
}

int
timeline_builder_text(struct timeline_builder *builder, const char *text, size_t length,
		      uint32_t *out)
{
	return text_table_add(&builder->store->texts, text, length, out);
}

uint32_t
timeline_builder_find_text(const struct timeline_builder *builder, const char *text, size_t length)
{
	return text_table_find(&builder->store->texts, text, length);
}

const char *
timeline_builder_text_at(const struct timeline_builder *builder, uint32_t number)
{
	return builder->store->texts.texts.items[number];
}

int
timeline_builder_keep(struct timeline_builder *builder, const char **text)
{
	uint32_t number;

	if (!*text)
		return 0;
	if (timeline_builder_text(builder, *text, strlen(*text), &number) < 0)
		return -ENOMEM;
	*text = timeline_builder_text_at(builder, number);
	return 0;
}

int
timeline_builder_label(struct timeline_builder *builder, uint32_t category, uint32_t name,
		       uint32_t *out)
{
	uint64_t both = (uint64_t)category << 32 | name;
	int r = text_table_add(&builder->labels, &both, sizeof(both), out);

	if (r <= 0)
		return r;
	return ARRAY_APPEND(&builder->timeline->labels,
			    (struct timeline_label){ timeline_builder_text_at(builder, category),
						     timeline_builder_text_at(builder, name) });
}

int
timeline_builder_track(struct timeline_builder *builder, const struct trace_track *model,
		       uint32_t *out)
{
	struct timeline *timeline = builder->timeline;
	struct timeline_track track = { *model, TIMELINE_NO_TRACK };

	*out = (uint32_t)timeline->tracks.count;
	track.model.id = *out + 1;
	if (!track.model.unit)
		track.model.unit = "";
	if (model->kind == TRACE_TRACK_PROCESS)
		track.process = *out;
	else if (model->parent_id)
		track.process = timeline->tracks.items[model->parent_id - 1].process;
	if (timeline_builder_keep(builder, &track.model.name) < 0 ||
	    timeline_builder_keep(builder, &track.model.unit) < 0)
		return -ENOMEM;
	return ARRAY_APPEND(&timeline->tracks, track);
}

int
timeline_builder_key(struct timeline_builder *builder, const char *name, size_t length,
		     uint32_t *out)
{
	if (!builder->keeps_all)
		*out = text_table_find(&builder->store->keys, name, length);
	else if (text_table_add(&builder->store->keys, name, length, out) < 0 || *out >= MAX_KEYS)
		return -ENOMEM;
	++*out;
	return 0;
}

int
timeline_builder_arg(struct timeline_builder *builder, uint32_t key, enum trace_arg_type type,
		     uint64_t bits)
{
	struct timeline_store *store = builder->store;
	uint32_t head = key << STORED_TYPE_BITS | type;

	if (UNLIKELY(key == THREAD_TIME_KEY) && (type == TRACE_ARG_INT || type == TRACE_ARG_UINT)) {
		builder->has_thread_length = true;
		builder->thread_length_ns = (int64_t)bits;
		return 0;
	}
	if (bits > UINT32_MAX) {
		if (ARRAY_APPEND(&store->wide_values, bits) < 0)
			return -ENOMEM;
		head |= STORED_WIDE;
		bits = store->wide_values.count - 1;
	}
	if (ARRAY_RESERVE(&store->words, store->words.count + ARG_WORDS) < 0)
		return -ENOMEM;
	store->words.items[store->words.count++] = head;
	store->words.items[store->words.count++] = (uint32_t)bits;
	store->used_keys |= UINT64_C(1) << key % 64;
	return 0;
}

int
timeline_builder_flow(struct timeline_builder *builder, struct trace_flow flow)
{
	if (!builder->keeps_all)
		return 0;
	return ARRAY_APPEND(&builder->store->flows,
			    (struct stored_flow){ flow.id, (uint32_t)builder->record, flow.ends });
}

int
timeline_builder_flow_point(struct timeline_builder *builder,
			    const struct timeline_flow_point *point)
{
	return ARRAY_APPEND(&builder->points,
			    (struct placed_point){ .point = *point,
						   .serial = builder->points.count,
						   .next_record = (uint32_t)builder->record });
}

static void
discard_details(struct timeline_builder *builder)
{
	builder->store->words.count = builder->record + 1;
	builder->store->flows.count = builder->first_flow;
	builder->has_thread_length = false;
}

static bool
is_in_range(int64_t ns)
{
	return ns >= -TIMELINE_MAX_NS && ns <= TIMELINE_MAX_NS;
}

static bool
may_need_record(const struct timeline_builder *builder, const struct timeline_draft *draft)
{
	return builder->store->words.count > builder->record + 1 || draft->has_thread_clock ||
	       draft->has_thread_length || builder->has_thread_length || builder->keeps_all;
}

/* Gives the record's index, unless the event needs none. */
static NOINLINE int
close_record(struct timeline_builder *builder, const struct timeline_draft *draft, uint32_t *out)
{
	struct timeline_store *store = builder->store;
	size_t n_args = (store->words.count - builder->record - 1) / ARG_WORDS;
	int64_t length_ns =
		builder->has_thread_length ? builder->thread_length_ns : draft->thread_length_ns;
	uint32_t head = (uint32_t)n_args << RECORD_FLAG_BITS, *at;

	if (draft->has_thread_clock && is_in_range(draft->thread_clock_ns))
		head |= RECORD_HAS_CLOCK;
	if ((builder->has_thread_length || draft->has_thread_length) &&
	    draft->type != DRAFT_BEGIN && is_in_range(length_ns))
		head |= RECORD_HAS_LENGTH;
	if (store->flows.count > builder->first_flow)
		head |= RECORD_HAS_FLOWS;
	builder->has_thread_length = false;
	if (!head && (!builder->keeps_all || draft->type == DRAFT_COUNTER))
		return 0;
	*out = (uint32_t)builder->record;
	if (n_args > UINT32_MAX >> RECORD_FLAG_BITS ||
	    ARRAY_RESERVE(&store->words, store->words.count + 5) < 0)
		return -ENOMEM;
	store->words.items[builder->record] = head;
	at = &store->words.items[store->words.count];
	if (head & RECORD_HAS_CLOCK) {
		at = words_put(at, (uint64_t)draft->thread_clock_ns);
		*at++ = draft->thread;
	}
	if (head & RECORD_HAS_LENGTH)
		at = words_put(at, (uint64_t)length_ns);
	store->words.count = (size_t)(at - store->words.items);
	return open_record(builder);
}

int
timeline_builder_add(struct timeline_builder *builder, const struct timeline_draft *draft)
{
	static const enum timeline_kind kinds[] = {
		[DRAFT_BEGIN] = TIMELINE_OPEN_SPAN, [DRAFT_END] = TIMELINE_OPEN_SPAN,
		[DRAFT_SPAN] = TIMELINE_SPAN,       [DRAFT_INSTANT] = TIMELINE_INSTANT,
		[DRAFT_COUNTER] = TIMELINE_COUNTER,
	};
	struct timeline *timeline = builder->timeline;
	struct timeline_event *event;
	uint32_t record = 0;

	if (UNLIKELY(!is_in_range(draft->ts_ns) ||
		     (draft->type == DRAFT_SPAN &&
		      draft->duration_ns > TIMELINE_MAX_NS - MAX(draft->ts_ns, 0)))) {
		builder->n_out_of_range++;
		discard_details(builder);
		return 0;
	}
	if (draft->type == DRAFT_COUNTER)
		discard_details(builder);
	if ((may_need_record(builder, draft) && close_record(builder, draft, &record) < 0) ||
	    ARRAY_RESERVE(&timeline->events, timeline->events.count + 1) < 0)
		return -ENOMEM;
	/* In place: a copy of what was just written in pieces stalls the CPU. */
	event = &timeline->events.items[timeline->events.count++];
	*event =
		(struct timeline_event){ .ts_ns = draft->ts_ns,
					 .duration_ns =
						 draft->type == DRAFT_SPAN ? draft->duration_ns : 0,
					 .track = draft->track,
					 .label = draft->label,
					 .details = record,
					 .kind = kinds[draft->type],
					 .scratch = draft->type == DRAFT_END };
	if (draft->type == DRAFT_COUNTER)
		event->value = draft->value;
	if (draft->type == DRAFT_SPAN)
		event->scratch = PAIRING_WHOLE_SPAN;
	if (draft->type != DRAFT_BEGIN && draft->type != DRAFT_END)
		return 0;
	return pairing_take_edge(&builder->pairing, timeline, draft->group);
}

/* Also drops the pairs that are too long, which only those that start before 0 can be. */
static void
find_extent(struct timeline_builder *builder)
{
	struct timeline *timeline = builder->timeline;
	struct timeline_event *events = timeline->events.items;
	int64_t end_ns = INT64_MIN;
	size_t n_kept = 0;

	for (size_t i = 0; i < timeline->events.count; i++) {
		int64_t duration_ns = events[i].kind == TIMELINE_SPAN ? events[i].duration_ns : 0;

		if (UNLIKELY(duration_ns > TIMELINE_MAX_NS))
			continue;
		end_ns = MAX(end_ns, events[i].ts_ns + duration_ns);
		if (UNLIKELY(n_kept != i))
			events[n_kept] = events[i];
		n_kept++;
	}
	builder->n_out_of_range += timeline->events.count - n_kept;
	timeline->events.count = n_kept;
	timeline->start_ns = n_kept ? events[0].ts_ns : 0;
	timeline->end_ns = n_kept ? end_ns : 0;
}

static int
bind_flows(struct timeline_builder *builder)
{
	uint64_t n_unused = 0;

	if (builder->points.count > 0 &&
	    timeline_bind_flows(builder->timeline, builder->points.items, builder->points.count,
				&n_unused) < 0)
		return -ENOMEM;
	if (n_unused)
		trace_note(builder->notes, "flow events left out that join no two spans: %" PRIu64,
			   n_unused);
	return 0;
}

int
timeline_builder_finish(struct timeline_builder *builder, struct timeline **out)
{
	discard_details(builder);
	if (pairing_finish(&builder->pairing, builder->timeline, builder->notes) < 0)
		return -ENOMEM;
	find_extent(builder);
	if (bind_flows(builder) < 0)
		return -ENOMEM;
	if (builder->n_out_of_range)
		trace_note(builder->notes,
			   "events skipped for a time or a length of over 73 years: %" PRIu64,
			   builder->n_out_of_range);
	*out = STEAL(builder->timeline);
	return 0;
}
