/*
 * The spans that are open on one thread, as one session has seen them. It lets an end that is far
 * from its begin name its span, and keeps an end whose begin was never recorded from closing
 * another.
 */
#pragma once

#include "daemon/feed.h"
#include "daemon/name_table.h"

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

/* Gives the span that it closed, whose `own_name` the caller frees. */
struct span span_stack_end(struct span_stack *stack, const struct record *end);

/* Notes in the ring which spans are still open, so that they show even without their begins. */
void span_stack_note_open(struct span_stack *stack, uint64_t now_ns);
void span_stack_deinit(struct span_stack *stack);

/* Whether the same events would do the same to both. NULL is an empty one. */
bool span_stacks_match(const struct span_stack *a, const struct span_stack *b);
/* Into an empty one, whose feed has been a mirror of the other's. False if memory is short. */
bool span_stack_copy(struct span_stack *to, const struct span_stack *from);

/*
 * The usual path: stores one-word begins, ends and instants (ipc/shm.h), or skips those that the
 * session in `slot` does not want. Gives how many it did; the next needs the calls above, as does
 * the end of a span that lasted `notable_ns`.
 */
size_t span_stack_add_plain(struct span_stack *stack, const struct name *names, uint32_t slot,
			    const uint64_t *words, const uint64_t *times_ns, size_t count,
			    uint64_t notable_ns);
