/* Reads facts about frames out of records, as metrics/surface_index.c does out of a trace. */
#include "base/clock.h"
#include "base/frame_sources.h"
#include "base/text.h"
#include "daemon/live/live_private.h"

#define TIME_MAX_NS (INT64_MAX / 8)

struct frame_args {
	const char *surface, *output, *display_source;
	int64_t surface_id, frame, target_ns, cpu_ns, lead_ns, refresh_ns;
	struct thread_times thread_times;
	bool is_cancelled, is_too_late, has_variable_refresh;
};

static void
read_amount(const char *key, int64_t amount, struct frame_args *args)
{
	if (strcmp(key, "frame") == 0)
		args->frame = amount;
	else if (strcmp(key, "surface_id") == 0)
		args->surface_id = amount;
	else if (strcmp(key, "cpu_ns") == 0)
		args->cpu_ns = amount;
	else if (strcmp(key, "refresh_ns") == 0)
		args->refresh_ns = amount;
	else if (strcmp(key, ARG_LEAD) == 0)
		args->lead_ns = amount;
	else if (strcmp(key, "target_at_ns") == 0)
		args->target_ns = amount;
	else if (strcmp(key, ARG_RUN_QUEUE) == 0)
		args->thread_times.run_queue_ns = amount;
	else if (strcmp(key, ARG_DRIVER_WAIT) == 0)
		args->thread_times.driver_wait_ns = amount;
	else if (strcmp(key, ARG_PRIOR_CPU) == 0)
		args->thread_times.prior_cpu_ns = amount;
	else if (strcmp(key, ARG_PRIOR_RUN_QUEUE) == 0)
		args->thread_times.prior_run_queue_ns = amount;
}

static void
read_arg(const struct trace_arg *arg, struct frame_args *args)
{
	if (arg->type == TRACE_ARG_UINT && arg->uint_value <= TIME_MAX_NS) {
		read_amount(arg->key, (int64_t)arg->uint_value, args);
	} else if (arg->type == TRACE_ARG_STRING) {
		if (strcmp(arg->key, "surface") == 0)
			args->surface = arg->string_value;
		else if (strcmp(arg->key, "output") == 0)
			args->output = arg->string_value;
		else if (strcmp(arg->key, ARG_DISPLAY_SOURCE) == 0)
			args->display_source = arg->string_value;
	} else if (arg->type == TRACE_ARG_BOOL && arg->bool_value) {
		args->is_cancelled |= strcmp(arg->key, "cancelled") == 0;
		args->is_too_late |= strcmp(arg->key, ARG_TOO_LATE) == 0;
		args->has_variable_refresh |= strcmp(arg->key, "variable_refresh") == 0;
	}
}

static bool
read_args(const struct record *record, struct frame_args *args)
{
	*args = (struct frame_args){ .surface_id = -1,
				     .target_ns = UNKNOWN_NS,
				     .cpu_ns = UNKNOWN_NS,
				     .lead_ns = UNKNOWN_NS,
				     .thread_times = THREAD_TIMES_UNKNOWN };
	for (size_t i = 0; i < record->n_args; i++)
		read_arg(&record->args[i], args);
	return args->surface && args->surface_id >= 0 && args->frame > 0 &&
	       record->ts_ns <= TIME_MAX_NS && record->duration_ns <= TIME_MAX_NS;
}

static bool
fact_type_of(const struct record *record, enum frame_fact_type *type)
{
	static const struct {
		enum record_type record;
		enum frame_fact_type fact;
		const char *category, *name;
	} kinds[] = {
		{ RECORD_ASYNC_BEGIN, FACT_BEGIN, CATEGORY_FRAME, "frame" },
		{ RECORD_ASYNC_END, FACT_SUBMIT, CATEGORY_FRAME, "frame" },
		{ RECORD_LANE_SPAN, FACT_GPU_INTERVAL, CATEGORY_FRAME_GPU, NULL },
		{ RECORD_LANE_INSTANT, FACT_PRESENTED, CATEGORY_FRAME, "presented" },
		{ RECORD_LANE_INSTANT, FACT_LATCHED, CATEGORY_FRAME, "latched" },
		{ RECORD_LANE_INSTANT, FACT_DROPPED, CATEGORY_FRAME, "dropped" },
		{ RECORD_LANE_INSTANT, FACT_GPU_FINISHED, CATEGORY_FRAME_GPU, NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (kinds[i].record == record->type &&
		    strcmp(kinds[i].category, record->category) == 0 &&
		    (!kinds[i].name || strcmp(kinds[i].name, record->name) == 0)) {
			*type = kinds[i].fact;
			return true;
		}
	}
	return false;
}

static void
take_begin(struct live_surface *surface, const struct frame_args *args, struct frame_fact fact)
{
	text_copy(surface->output, sizeof(surface->output), args->output ?: "");
	fact.target_ns = args->target_ns;
	live_surface_add(surface, &fact);
	fact.type = FACT_LEAD;
	fact.lead_ns = args->lead_ns;
	if (is_known(fact.lead_ns))
		live_surface_add(surface, &fact);
}

static void
take_end(struct thread_buffer *thread, struct live_surface *surface, const struct frame_args *args,
	 const struct record *record)
{
	struct frame_fact fact = { .type = args->is_cancelled ? FACT_CANCEL : FACT_SUBMIT,
				   .frame = (uint64_t)args->frame,
				   .at_ns = (int64_t)(record->ts_ns + record->duration_ns),
				   .cpu_ns = args->cpu_ns };

	if (!args->is_cancelled && fact.frame > surface->last_submitted.number)
		surface->last_submitted = (struct open_frame){ fact.frame, (int64_t)record->ts_ns };
	surface->is_captured = args->display_source != NULL;
	surface->expects_presented =
		surface->is_captured &&
		strcmp(args->display_source, display_source_id(DISPLAY_SOURCE_NONE)) != 0;
	live_surface_add(surface, &fact);
	thread->live = (struct live_thread){ .awaits_swap = !args->is_cancelled,
					     .surface_id = surface->id,
					     .frame = fact.frame,
					     .submit_ns = (uint64_t)fact.at_ns };
}

void
frame_records_take(struct thread_buffer *thread, const struct record *record)
{
	struct frame_fact fact = { .at_ns = (int64_t)record->ts_ns };
	struct live_surface *surface;
	struct frame_args args;

	if (!fact_type_of(record, &fact.type) || !read_args(record, &args))
		return;
	surface = live_surface_get(thread->producer, (uint64_t)args.surface_id, args.surface,
				   fact.at_ns);
	if (!surface) {
		thread->producer->daemon->live->unjudged.without_room +=
			fact.type == FACT_SUBMIT && !args.is_cancelled;
		return;
	}
	fact.frame = (uint64_t)args.frame;
	if (!args.is_too_late && thread_times_are_known(&args.thread_times))
		live_surface_add(surface,
				 &(struct frame_fact){ .type = FACT_THREAD_TIMES,
						       .frame = fact.frame,
						       .thread_times = args.thread_times });
	if (args.is_too_late) {
		surface->owner.has_ignored_events = true;
	} else if (fact.type == FACT_BEGIN) {
		thread->live.awaits_swap = false;
		take_begin(surface, &args, fact);
	} else if (fact.type == FACT_SUBMIT) {
		take_end(thread, surface, &args, record);
	} else {
		fact.has_variable_refresh = args.has_variable_refresh;
		if (fact.type == FACT_GPU_INTERVAL)
			fact.name = pass_names_number(&surface->passes, record->name);
		if (fact.type == FACT_PRESENTED)
			fact.refresh_ns = args.refresh_ns;
		else
			fact.end_ns = fact.at_ns + (int64_t)record->duration_ns;
		live_surface_add(surface, &fact);
	}
}

static bool
is_swap(const struct live_thread *thread, const struct span *span)
{
	return strcmp(span->category, CATEGORY_FRAME_SWAP) == 0 &&
	       span->begin_ns + FRAME_CLOCK_ERROR_NS >= thread->submit_ns &&
	       span->begin_ns < thread->submit_ns + FRAME_LATEST_SWAP_NS;
}

static bool
holds_swap(const struct live_thread *thread, const struct span_stack *stack)
{
	for (uint32_t i = 0; stack && i < stack->depth; i++)
		if (is_swap(thread, &stack->spans[i]))
			return true;
	return false;
}

void
frame_records_take_span(struct thread_buffer *thread, uint32_t slot, const struct span *span,
			uint64_t end_ns)
{
	struct live_thread *live = &thread->live;
	struct live_surface *surface = live_surface_find(thread->producer, live->surface_id);

	if (surface && is_swap(live, span))
		live_surface_add(surface, &(struct frame_fact){ .type = FACT_SWAP_END,
								.frame = live->frame,
								.at_ns = (int64_t)end_ns });
	/* Any other span of the app's that comes first shows that no swap follows. */
	if (!surface || is_swap(live, span) ||
	    (span->begin_ns > live->submit_ns &&
	     strncmp(span->category, CATEGORY_FRAME ".", sizeof(CATEGORY_FRAME)) != 0 &&
	     !holds_swap(live, thread->stacks[slot])))
		live->awaits_swap = false;
}

bool
frame_records_is_in_swap(const struct live_surface *surface)
{
	const struct producer *producer = surface->producer;

	for (const struct thread_buffer *thread = producer->threads; thread;
	     thread = thread->hh.next) {
		if (!thread->live.awaits_swap || thread->live.surface_id != surface->id ||
		    thread->live.frame != surface->last_submitted.number)
			continue;
		FOR_EACH_SLOT (slot, producer->sessions)
			if (holds_swap(&thread->live, thread->stacks[slot]))
				return true;
	}
	return false;
}
