#include "daemon/sources/tracefs_spans.h"

#include <stdio.h>

#include "base/frame_events.h"
#include "base/hash_table.h"

struct span_key {
	uint64_t kind, fence, seqno;
};

struct open_span {
	struct span_key key;
	struct kernel_event start; /* of its present stage */
	int32_t tid;               /* that submitted or waits; 0 if that went unseen */
	struct kernel_owner owner;
	bool is_shown;
	UT_hash_handle hh;
};

static bool
is_wait(const struct kernel_event *event)
{
	return event->family == FAMILY_FENCE_WAITS || event->family == FAMILY_I915_WAITS;
}

/* An i915 wait may lie inside a fence wait, which has 32-bit numbers. They share a key. */
static struct span_key
key_of(const struct kernel_event *event)
{
	const uint64_t *numbers = event->numbers;

	if (is_wait(event))
		return (struct span_key){ N_KERNEL_FAMILIES + numbers[FIELD_TID],
					  (uint32_t)numbers[FIELD_CONTEXT],
					  (uint32_t)numbers[FIELD_SEQNO] };
	return (struct span_key){ event->family,
				  numbers[FIELD_FENCE_POINTER] ?: numbers[FIELD_CONTEXT],
				  numbers[FIELD_SEQNO] };
}

static void
add_arg(struct source_span *span, struct trace_arg arg)
{
	span->args[span->n_args++] = arg;
}

static void
describe_job(const struct kernel_event *start, struct source_span *span, char *lane, size_t size)
{
	const char *ring = start->ring[0] ? start->ring : "jobs";

	span->category = CATEGORY_KERNEL_JOB;
	if (start->step == STEP_RUN)
		span->name = "running";
	else
		span->name = start->family_steps >> STEP_RUN & 1 ? "queued" : "submitted";
	span->lane = lane;
	add_arg(span, TRACE_STRING("ring", start->ring));
	if (start->device[0]) {
		snprintf(lane, size, "GPU %s %s (%s)", ring, span->name, start->device);
		add_arg(span, TRACE_STRING("dev", start->device));
	} else {
		snprintf(lane, size, "GPU %s %s", ring, span->name);
	}
	if (start->family == FAMILY_SCHEDULER)
		add_arg(span, TRACE_UINT("client_id", start->numbers[FIELD_CLIENT]));
}

static void
describe_wait(const struct kernel_event *start, struct source_span *span)
{
	span->category = CATEGORY_KERNEL_FENCE;
	span->name = "fence wait";
	span->lane = "fence waits";
	add_arg(span, TRACE_STRING("driver", start->driver));
	add_arg(span, TRACE_STRING("timeline", start->timeline));
}

/* `flag` names the reason why `end_ns` is not its real end, if it is not. */
static void
show(struct kernel_spans *spans, const struct open_span *open, uint64_t end_ns, const char *flag)
{
	const struct kernel_event *start = &open->start;
	struct source_span span = { .pid = open->owner.pid,
				    .process = open->owner.name,
				    .start_ns = start->at_ns,
				    .end_ns = MAX(end_ns, start->at_ns) };
	char lane[2 * KERNEL_TEXT_SIZE + 32];

	if (is_wait(start))
		describe_wait(start, &span);
	else
		describe_job(start, &span, lane, sizeof(lane));
	if (open->tid)
		add_arg(&span, TRACE_INT("tid", open->tid));
	if (start->family == FAMILY_OLD_SCHEDULER) {
		add_arg(&span, TRACE_UINT("job", start->numbers[FIELD_JOB]));
	} else {
		add_arg(&span, TRACE_UINT("context", start->numbers[FIELD_CONTEXT]));
		add_arg(&span, TRACE_UINT("seqno", start->numbers[FIELD_SEQNO]));
	}
	if (flag)
		add_arg(&span, TRACE_BOOL(flag, true));
	spans->host->span(spans->host, &span);
}

static void
forget(struct kernel_spans *spans, struct open_span *open)
{
	HASH_DEL(spans->open, open);
	free(open);
}

static void
give_up(struct kernel_spans *spans, struct open_span *open, uint64_t at_ns)
{
	if (!open->is_shown)
		show(spans, open, at_ns, ARG_CUT);
	forget(spans, open);
}

static void
open_span(struct kernel_spans *spans, const struct kernel_event *event)
{
	struct open_span *open = calloc(1, sizeof(*open));

	if (!open)
		return;
	open->key = key_of(event);
	open->start = *event;
	/* A job is run by a worker, which says nothing about whose it is. */
	if (event->step == STEP_BEGIN)
		open->tid = (int32_t)event->numbers[FIELD_TID];
	open->owner = kernel_owner_of_client(
		&spans->owners, event->numbers[FIELD_CLIENT],
		kernel_owner_of_thread(&spans->owners, open->tid, event->at_ns));
	if (HASH_COUNT(spans->open) == KERNEL_OPEN_MAX)
		give_up(spans, spans->open, event->at_ns);
	HASH_ADD(hh, spans->open, key, sizeof(open->key), open);
	if (!open->hh.tbl)
		free(open);
}

static void
begin(struct kernel_spans *spans, struct open_span *open, const struct kernel_event *event)
{
	if (open && is_wait(event) && open->start.family != event->family)
		return;
	/* The jobs of a killed process vanish without an event, and their fences are reused. */
	if (open)
		give_up(spans, open, event->at_ns);
	open_span(spans, event);
}

static void
run(struct kernel_spans *spans, struct open_span *open, const struct kernel_event *event)
{
	bool will_end = event->family_steps >> STEP_END & 1;

	if (!open || open->start.step != STEP_BEGIN ||
	    open->start.numbers[FIELD_JOB] != event->numbers[FIELD_JOB]) {
		if (open)
			give_up(spans, open, event->at_ns);
		if (will_end)
			open_span(spans, event);
		return;
	}
	show(spans, open, event->at_ns, NULL);
	open->start = *event;
	open->is_shown = false;
	if (!will_end)
		forget(spans, open);
}

static void
end(struct kernel_spans *spans, struct open_span *open, const struct kernel_event *event)
{
	if (open->start.step == STEP_BEGIN && event->family_steps >> STEP_RUN & 1) {
		give_up(spans, open, event->at_ns);
		return;
	}
	show(spans, open, event->at_ns, NULL);
	forget(spans, open);
}

static void
show_vblank(struct kernel_spans *spans, const struct kernel_event *event)
{
	const uint64_t *numbers = event->numbers;
	char lane[32];
	struct source_span span = { .process = "",
				    .category = CATEGORY_KERNEL_VBLANK,
				    .lane = lane,
				    .name = "vblank",
				    .is_instant = true,
				    .start_ns = numbers[FIELD_TIME] ?: event->at_ns };

	snprintf(lane, sizeof(lane), "CRTC %u", (unsigned)numbers[FIELD_CRTC]);
	add_arg(&span, TRACE_UINT("crtc", numbers[FIELD_CRTC]));
	add_arg(&span, TRACE_UINT("sequence", numbers[FIELD_SEQNO]));
	add_arg(&span, TRACE_BOOL("precise", numbers[FIELD_TIME] && numbers[FIELD_IS_PRECISE]));
	spans->host->span(spans->host, &span);
}

void
kernel_spans_add(struct kernel_spans *spans, const struct kernel_event *event)
{
	struct span_key key = key_of(event);
	struct open_span *open;

	if (event->family == FAMILY_VBLANKS) {
		show_vblank(spans, event);
		return;
	}
	HASH_FIND(hh, spans->open, &key, sizeof(key), open);
	if (event->step == STEP_BEGIN)
		begin(spans, open, event);
	else if (event->step == STEP_RUN)
		run(spans, open, event);
	else if (open)
		end(spans, open, event);
}

void
kernel_spans_show_overdue(struct kernel_spans *spans, uint64_t now_ns)
{
	for (struct open_span *open = spans->open; open; open = open->hh.next) {
		if (!open->is_shown && open->start.at_ns + KERNEL_OVERDUE_NS <= now_ns) {
			show(spans, open, now_ns, ARG_UNFINISHED);
			open->is_shown = true;
		}
	}
}

void
kernel_spans_cut(struct kernel_spans *spans, uint64_t at_ns)
{
	while (spans->open)
		give_up(spans, spans->open, at_ns);
}

void
kernel_spans_clear(struct kernel_spans *spans)
{
	while (spans->open)
		forget(spans, spans->open);
}
