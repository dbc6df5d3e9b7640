#include "daemon/sharing.h"

#include <string.h>

#include "daemon/thread_buffer.h"

/* A stream closes its chunks several times a second, and would close the others' too. */
static bool
want_the_same(const struct producer *producer, uint32_t a, uint32_t b)
{
	struct session *const *sessions = producer->daemon->sessions;

	return !sessions[a]->is_stream && !sessions[b]->is_stream &&
	       !(producer->names.unlike[a] >> b & 1);
}

/* A crowded ring closes a chunk at every drain, and each would cost a larger ring a page. */
static bool
would_waste_pages(const struct producer *producer, uint32_t a, uint32_t b)
{
	struct session *const *sessions = producer->daemon->sessions;

	return (producer->sharing.crowded >> a | producer->sharing.crowded >> b) & 1 &&
	       sessions[a]->config.buffer_bytes != sessions[b]->config.buffer_bytes;
}

static bool
have_seen_the_same(const struct producer *producer, uint32_t a, uint32_t b)
{
	for (struct thread_buffer *thread = producer->threads; thread; thread = thread->hh.next)
		if (!span_stacks_match(thread->stacks[a], thread->stacks[b]))
			return false;
	return strcmp(producer->feeds[a]->state, producer->feeds[b]->state) == 0;
}

static void
make_mirror(struct producer *producer, uint32_t writer, uint32_t mirror)
{
	struct sharing *sharing = &producer->sharing;
	uint32_t joining = UINT32_C(1) << mirror | sharing->mirrors_of[mirror];

	for (struct thread_buffer *thread = producer->threads; thread; thread = thread->hh.next) {
		/* Even an empty one says that the session must hear of the thread's new names. */
		if (thread->stacks[mirror])
			thread_buffer_stack(thread, writer);
		thread_buffer_drop_stack(thread, mirror);
	}
	feed_release_mirrors(producer->feeds[mirror]);
	FOR_EACH_SLOT (slot, joining)
		feed_add_mirror(producer->feeds[writer], producer->feeds[slot]);
	sharing->mirrors_of[mirror] = 0;
	sharing->mirrors_of[writer] |= joining;
	sharing->mirrors |= joining;
}

static void
look_for_writer(struct producer *producer, uint32_t slot)
{
	uint32_t earlier = (UINT32_C(1) << slot) - 1;

	FOR_EACH_SLOT (writer, producer_written_sessions(producer) & earlier) {
		if (!want_the_same(producer, writer, slot) ||
		    would_waste_pages(producer, writer, slot))
			continue;
		if (have_seen_the_same(producer, writer, slot)) {
			make_mirror(producer, writer, slot);
			return;
		}
		producer->sharing.may_grow = true;
	}
}

static void
part_from_crowded_rings(struct producer *producer)
{
	struct sharing *sharing = &producer->sharing;

	FOR_EACH_SLOT (slot, producer->sessions)
		if (producer->feeds[slot]->ordinal && !producer->feeds[slot]->owner.chunks)
			sharing->crowded |= UINT32_C(1) << slot;
	FOR_EACH_SLOT (mirror, sharing->crowded ? sharing->mirrors : 0)
		if (would_waste_pages(producer, sharing_writer_of(producer, mirror), mirror))
			sharing_end(producer, mirror);
}

void
sharing_update(struct producer *producer)
{
	if (producer->sharing.mirrors)
		part_from_crowded_rings(producer);
	if (!producer->sharing.may_grow)
		return;
	producer->sharing.may_grow = false;
	FOR_EACH_SLOT (slot, producer_written_sessions(producer))
		look_for_writer(producer, slot);
}

void
sharing_follow_names(struct producer *producer)
{
	FOR_EACH_SLOT (writer, producer->sharing.mirrors ? producer_written_sessions(producer) : 0)
		if (producer->sharing.mirrors_of[writer] & producer->names.unlike[writer])
			sharing_end(producer, writer);
}

uint32_t
sharing_writer_of(const struct producer *producer, uint32_t slot)
{
	FOR_EACH_SLOT (writer, producer_written_sessions(producer))
		if (producer->sharing.mirrors_of[writer] >> slot & 1)
			return writer;
	return slot;
}

static void
copy_stacks(struct producer *producer, uint32_t writer, uint32_t mirror)
{
	bool is_whole = true;

	for (struct thread_buffer *thread = producer->threads; thread; thread = thread->hh.next)
		if (thread->stacks[writer])
			is_whole &= thread_buffer_stack(thread, mirror) &&
				    span_stack_copy(thread->stacks[mirror], thread->stacks[writer]);
	if (!is_whole)
		feed_mark_gap(producer->feeds[mirror]);
}

void
sharing_end(struct producer *producer, uint32_t slot)
{
	struct sharing *sharing = &producer->sharing;
	uint32_t writer = sharing_writer_of(producer, slot);

	sharing->may_grow = true;
	if (!sharing->mirrors_of[writer])
		return;
	feed_release_mirrors(producer->feeds[writer]);
	FOR_EACH_SLOT (mirror, sharing->mirrors_of[writer])
		copy_stacks(producer, writer, mirror);
	sharing->mirrors &= ~sharing->mirrors_of[writer];
	sharing->mirrors_of[writer] = 0;
}
