#include "daemon/span_stack.h"

#include <string.h>

static struct span *
push(struct span_stack *stack, const char *category)
{
	if (stack->depth == stack->capacity && stack->capacity < SPAN_DEPTH_MAX) {
		uint32_t capacity = stack->capacity ? 2 * stack->capacity : 4;
		struct span *grown = reallocarray(stack->spans, capacity, sizeof(*grown));

		if (grown) {
			stack->spans = grown;
			stack->capacity = capacity;
		}
	}
	if (stack->depth == stack->capacity || stack->n_too_deep) {
		stack->n_too_deep++;
		return NULL;
	}
	stack->spans[stack->depth] = (struct span){ .category = category, .name = "" };
	return &stack->spans[stack->depth++];
}

void
span_stack_begin(struct span_stack *stack, const struct record *begin, uint16_t name_id,
		 bool name_is_lasting)
{
	struct span *span = push(stack, begin->category);

	if (!span) {
		stack->feed->counts.unmatched++;
		return;
	}
	if (!feed_write(stack->feed, stack->thread, begin, name_id))
		return;
	span->begin_ns = begin->ts_ns;
	span->ordinal = stack->feed->ordinal;
	if (name_is_lasting)
		span->name = begin->name;
	else if ((span->own_name = strdup(begin->name)))
		span->name = span->own_name;
}

void
span_stack_begin_dropped(struct span_stack *stack, const char *category)
{
	push(stack, category);
}

static bool
holds_category(const struct span_stack *stack, const char *category)
{
	for (uint32_t i = stack->depth; i > 0; i--)
		if (stack->spans[i - 1].category == category)
			return true;
	return false;
}

static void
write_end(struct span_stack *stack, const struct span *span, struct record end)
{
	struct feed *feed = stack->feed;

	/* Whether the begin is in this chunk is known only once there is room. */
	end.category = span->category;
	end.name = span->name;
	if (!feed_reserve(feed, stack->thread, chunk_record_bound(&end))) {
		feed->counts.dropped++;
		return;
	}
	if (span->ordinal == feed->ordinal) {
		end.category = end.name = NULL;
	} else {
		end.type = RECORD_FAR_END;
		end.duration_ns = end.ts_ns - span->begin_ns;
	}
	feed_put(feed, &end, 0);
}

void
span_stack_end(struct span_stack *stack, const struct record *end)
{
	struct span span = { 0 };

	if (stack->n_too_deep)
		stack->n_too_deep--;
	else if (holds_category(stack, end->category))
		span = stack->spans[--stack->depth];

	if (span.ordinal)
		write_end(stack, &span, *end);
	else
		stack->feed->counts.unmatched++;
	free(span.own_name);
}

void
span_stack_note_open(struct span_stack *stack, uint64_t now_ns)
{
	for (uint32_t i = 0; i < stack->depth; i++) {
		const struct span *span = &stack->spans[i];

		if (span->ordinal)
			feed_write(stack->feed, stack->thread,
				   &(struct record){ .type = RECORD_STILL_OPEN,
						     .ts_ns = span->begin_ns,
						     .duration_ns = MAX(now_ns, span->begin_ns) -
								    span->begin_ns,
						     .category = span->category,
						     .name = span->name },
				   0);
	}
	feed_commit(stack->feed);
}

void
span_stack_deinit(struct span_stack *stack)
{
	while (stack->depth > 0)
		free(stack->spans[--stack->depth].own_name);
	free(stack->spans);
}
