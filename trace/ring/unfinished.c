/*
 * A source writes a span that is taking long as `unfinished`, so that a snapshot of a hang has it,
 * and again when it ends. The first is held back here, and shown only if the second never comes.
 */
#include "trace/ring/assembly.h"
#include "trace/ring/record_copy.h"

/* Past this many, the oldest is shown as it is. */
#define HELD_MAX 4096

struct unfinished_span {
	UT_hash_handle hh;
	struct record record; /* what it points to follows, and then the key */
};

static bool
is_unfinished(const struct record *span)
{
	return span->n_args > 0 && strcmp(span->args[span->n_args - 1].key, ARG_UNFINISHED) == 0;
}

static void
key_of(struct key *key, const struct record *span)
{
	key_init(key, span->ts_ns, span->lane ?: span->name, span->subject_name ?: "");
}

static void
show(struct assembler *assembler, struct assembled_producer *producer, const struct record *span)
{
	lanes_add_span(assembler, producer, span,
		       &(struct record){ .ts_ns = span->ts_ns + span->duration_ns });
}

static void
forget(struct assembled_producer *producer, struct unfinished_span *held)
{
	HASH_DELETE(hh, producer->unfinished, held);
	free(held);
}

static void
show_oldest(struct assembler *assembler, struct assembled_producer *producer)
{
	show(assembler, producer, &producer->unfinished->record);
	forget(producer, producer->unfinished);
}

static void
hold(struct assembler *assembler, struct assembled_producer *producer, const struct record *span)
{
	size_t size = sizeof(struct unfinished_span) + record_room_size(span);
	struct unfinished_span *held;
	struct key key;

	if (HASH_COUNT(producer->unfinished) == HELD_MAX)
		show_oldest(assembler, producer);
	key_of(&key, span);
	held = assembly_allocate(assembler, size, &key);
	if (!held)
		return;
	held->record = record_copy(span, held + 1);
	ASSEMBLY_ADD(assembler, producer->unfinished, held, (char *)held + size, key.length);
}

void
unfinished_add_span(struct assembler *assembler, struct assembled_producer *producer,
		    const struct record *span)
{
	struct unfinished_span *held = NULL;
	struct key key;

	if (is_unfinished(span)) {
		hold(assembler, producer, span);
		return;
	}
	if (producer->unfinished) {
		key_of(&key, span);
		HASH_FIND(hh, producer->unfinished, key.bytes, key.length, held);
	}
	if (held)
		forget(producer, held);
	show(assembler, producer, span);
}

void
unfinished_show_all(struct assembler *assembler, struct assembled_producer *producer)
{
	while (producer->unfinished)
		show_oldest(assembler, producer);
}
