/*
 * The spans that are open on one thread, as one session has seen them. It lets an end that is far
 * from its begin name its span, and keeps an end whose begin was never recorded from closing
 * another.
 */
#pragma once

#include "daemon/feed.h"

struct span {
	uint64_t begin_ns;
	uint64_t ordinal; /* of the chunk with its begin; 0 if that was not stored */
	/* Both outlive the span. A category is one pointer wherever the producer uses it. */
	const char *category, *name;
	char *own_name; /* the name, if it was given at run time */
};

/* Start from zero, with `feed` and `thread` set. */
struct span_stack {
	struct feed *feed;
	const struct record_thread *thread;
	struct span *spans;
	uint32_t depth, capacity;
	uint64_t n_too_deep;
};

/* `name_id` as for feed_put(). */
void span_stack_begin(struct span_stack *stack, const struct record *begin, uint16_t name_id,
		      bool name_is_lasting);
void span_stack_begin_dropped(struct span_stack *stack, const char *category);
void span_stack_end(struct span_stack *stack, const struct record *end);

/* Notes in the ring which spans are still open, so that they show even without their begins. */
void span_stack_note_open(struct span_stack *stack, uint64_t now_ns);
void span_stack_deinit(struct span_stack *stack);

/* The usual paths, for events with nothing but a name. False: use the calls above. */

static ALWAYS_INLINE bool
span_stack_try_begin(struct span_stack *stack, const char *category, const char *name,
		     uint16_t name_id, uint64_t ts_ns)
{
	if (UNLIKELY(stack->depth == stack->capacity || stack->n_too_deep ||
		     !feed_try_labelled(stack->feed, stack->thread, RECORD_BEGIN, name_id, ts_ns)))
		return false;
	stack->spans[stack->depth++] =
		(struct span){ ts_ns, stack->feed->ordinal, category, name, NULL };
	return true;
}

static ALWAYS_INLINE bool
span_stack_try_end(struct span_stack *stack, const char *category, uint64_t ts_ns)
{
	struct feed *feed = stack->feed;
	const struct span *top;

	if (UNLIKELY(stack->depth == 0 || stack->n_too_deep))
		return false;
	top = &stack->spans[stack->depth - 1];
	if (UNLIKELY(top->category != category || top->ordinal != feed->ordinal || top->own_name ||
		     !feed_is_ready(feed, stack->thread, ts_ns)))
		return false;
	stack->depth--;
	chunk_put_end(feed->writer, ts_ns);
	feed_count_event(feed);
	return true;
}
