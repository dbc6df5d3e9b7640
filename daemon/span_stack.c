#include "daemon/span_stack.h"

#include <string.h>

#include "base/units.h"

/* The quota is looked at only between drains, and one drain can open a million spans. */
#define FEED_BYTES_MAX (4 * MIB)

static bool
may_grow(const struct span_stack *stack)
{
	return stack->feed->open_span_bytes < FEED_BYTES_MAX;
}

static size_t
own_name_bytes(const struct span *span)
{
	return span->own_name ? strlen(span->own_name) + 1 : 0;
}

static struct span *
push(struct span_stack *stack, const char *category)
{
	if (stack->depth == stack->capacity && stack->capacity < SPAN_DEPTH_MAX &&
	    may_grow(stack)) {
		uint32_t capacity = stack->capacity ? 2 * stack->capacity : 4;
		struct span *grown = reallocarray(stack->spans, capacity, sizeof(*grown));

		if (grown) {
			stack->feed->open_span_bytes +=
				(capacity - stack->capacity) * sizeof(*grown);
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
	else if (may_grow(stack) && (span->own_name = strdup(begin->name)))
		span->name = span->own_name;
	stack->feed->open_span_bytes += own_name_bytes(span);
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

struct span
span_stack_end(struct span_stack *stack, const struct record *end)
{
	struct span span = { 0 };

	if (stack->n_too_deep)
		stack->n_too_deep--;
	else if (holds_category(stack, end->category))
		span = stack->spans[--stack->depth];
	stack->feed->open_span_bytes -= own_name_bytes(&span);

	if (span.ordinal)
		write_end(stack, &span, *end);
	else
		stack->feed->counts.unmatched++;
	return span;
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
	while (stack->depth > 0) {
		struct span *span = &stack->spans[--stack->depth];

		stack->feed->open_span_bytes -= own_name_bytes(span);
		free(span->own_name);
	}
	stack->feed->open_span_bytes -= stack->capacity * sizeof(*stack->spans);
	free(stack->spans);
}

bool
span_stacks_match(const struct span_stack *a, const struct span_stack *b)
{
	static const struct span_stack empty;

	a = a ?: &empty;
	b = b ?: &empty;
	if (a->depth != b->depth || a->n_too_deep != b->n_too_deep)
		return false;
	/* A span that was not stored has no time, and no two on a thread have the same. */
	for (uint32_t i = 0; i < a->depth; i++)
		if (a->spans[i].begin_ns != b->spans[i].begin_ns ||
		    a->spans[i].category != b->spans[i].category)
			return false;
	return true;
}

bool
span_stack_copy(struct span_stack *to, const struct span_stack *from)
{
	for (uint32_t i = 0; i < from->depth; i++) {
		struct span *span = push(to, from->spans[i].category);

		if (!span)
			return false;
		*span = from->spans[i];
		if (span->ordinal)
			span->ordinal = to->feed->ordinal;
		if (span->own_name)
			span->name = (span->own_name = strdup(span->own_name)) ?: "";
		to->feed->open_span_bytes += own_name_bytes(span);
	}
	to->n_too_deep = from->n_too_deep;
	return true;
}

/* Everything is copied to locals, since each byte stored could otherwise have changed it. */
size_t
span_stack_add_plain(struct span_stack *stack, const struct name *names, uint32_t slot,
		     const uint64_t *words, const uint64_t *times_ns, size_t count,
		     uint64_t notable_ns)
{
	struct feed *feed = stack->feed;
	const struct feed_label *labels = feed->labels;
	const size_t n_labels = feed->n_labels;
	const uint64_t ordinal = feed->ordinal;
	struct span *spans = stack->spans;
	uint32_t depth = stack->depth, capacity = stack->capacity, n_stored = 0;
	uint64_t last_ns;
	uint8_t *at, *end;
	size_t i = 0;

	/* A thread's times rise, so the first decides for all. */
	if (feed->thread != stack->thread || stack->n_too_deep ||
	    times_ns[0] < feed->writer->last_ns)
		return 0;
	at = feed->writer->at;
	end = feed->writer->end;
	last_ns = feed->writer->last_ns;

	for (; i < count && end - at >= CHUNK_PLAIN_BOUND; i++) {
		uint16_t name_id = (uint16_t)(words[i] >> SHM_NAME_SHIFT);
		const struct name *name = &names[name_id];
		uint8_t type = (uint8_t)words[i];
		size_t index = feed_label_index(type == SHM_INSTANT, name_id);

		if (!(name->sessions >> slot & 1))
			continue;
		if (type == SHM_END) {
			if (UNLIKELY(depth == 0 || spans[depth - 1].category != name->category ||
				     spans[depth - 1].ordinal != ordinal ||
				     spans[depth - 1].own_name ||
				     times_ns[i] - spans[depth - 1].begin_ns >= notable_ns))
				break;
			depth--;
			at = chunk_encode_end(at, times_ns[i] - last_ns);
		} else {
			if (UNLIKELY(index >= n_labels ||
				     labels[index].ordinal != (uint32_t)ordinal ||
				     (type == SHM_BEGIN && depth == capacity)))
				break;
			if (type == SHM_BEGIN)
				spans[depth++] =
					(struct span){ times_ns[i], ordinal, name->category,
						       name_text(name), NULL };
			at = chunk_encode_labelled(at, labels[index].label, times_ns[i] - last_ns);
		}
		last_ns = times_ns[i];
		n_stored++;
	}

	stack->depth = depth;
	feed->writer->at = at;
	feed->writer->last_ns = last_ns;
	feed_count_events(feed, n_stored);
	return i;
}
