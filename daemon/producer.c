#include "daemon/producer.h"

#include "base/clock.h"
#include "base/text.h"
#include "daemon/live/live.h"
#include "daemon/thread_buffer.h"

static void
count_threads(struct producer *producer)
{
	FOR_EACH_SLOT (slot, producer->sessions)
		producer->feeds[slot]->n_threads = HASH_COUNT(producer->threads);
}

int
producer_add_thread(struct producer *producer, uint32_t id, int32_t tid, int fd,
		    struct problem *problem)
{
	struct thread_buffer *thread;
	int r;

	HASH_FIND(hh, producer->threads, &id, sizeof(id), thread);
	if (thread || tid <= 0)
		return problem_set(problem, -EPROTO, "it gave a thread a bad id");
	r = thread_buffer_new(producer, tid, fd, &thread, problem);
	if (r < 0)
		return r;
	thread->id = id;
	HASH_ADD(hh, producer->threads, id, sizeof(id), thread);
	if (!thread->hh.tbl) {
		thread_buffer_free(thread);
		return problem_set(problem, -ENOMEM, "judderd is out of memory");
	}
	producer->mapped_bytes += thread->mapping_size;
	count_threads(producer);
	return 0;
}

static void
remove_thread(struct producer *producer, struct thread_buffer *thread)
{
	FOR_EACH_SLOT (slot, producer->sessions)
		thread_buffer_leave_session(thread, slot);
	HASH_DELETE(hh, producer->threads, thread);
	producer->mapped_bytes -= thread->mapping_size;
	thread_buffer_free(thread);
	count_threads(producer);
}

/* May free the thread. If it is left unfinished, the drain is to go on with it. */
static int
drain_thread(struct producer *producer, struct thread_buffer *thread, uint64_t *bytes_left,
	     struct problem *problem)
{
	int r = thread_buffer_drain(thread, bytes_left, problem);

	if (thread->goal.is_set)
		producer->drain.next = thread;
	else if (r >= 0 && thread->is_retired)
		remove_thread(producer, thread);
	if (r > 0)
		sessions_written(producer->daemon, producer->sessions);
	return r;
}

void
producer_restart_drain(struct producer *producer)
{
	if (producer->drain.next)
		STEAL(producer->drain.next)->goal.is_set = false;
}

static int
begin_drain(struct producer *producer, struct problem *problem)
{
	uint64_t dropped = 0;
	int r = 0;

	producer->drain.began_ns = monotonic_ns();
	producer->drain.next = producer->threads;
	if (producer->names.shared)
		r = name_table_take_dropped(&producer->names, &dropped, problem);
	producer->drain.n_dropped += dropped;
	return r;
}

int
producer_drain_thread(struct producer *producer, uint32_t id, uint64_t max_bytes,
		      struct problem *problem)
{
	struct thread_buffer *thread;
	int r;

	sharing_update(producer);
	HASH_FIND(hh, producer->threads, &id, sizeof(id), thread);
	r = thread ? drain_thread(producer, thread, &max_bytes, problem) : 0;
	if (!producer_is_draining(producer))
		return r;
	/* The rest goes with a drain of them all. */
	producer_restart_drain(producer);
	return begin_drain(producer, problem) ?: r;
}

static void
note_dropped(struct producer *producer, uint64_t count)
{
	uint64_t now_ns = boottime_ns();
	struct record note = { .type = RECORD_DROPPED_ELSEWHERE,
			       .ts_ns = producer->drained_ns,
			       .duration_ns = now_ns - producer->drained_ns,
			       .id = count };

	producer->drained_ns = now_ns;
	producer->daemon->n_dropped_events += count;
	if (count)
		live_note_loss(producer);
	FOR_EACH_SLOT (slot, count ? producer_written_sessions(producer) : 0) {
		producer->feeds[slot]->counts.dropped += count;
		feed_write(producer->feeds[slot], NULL, &note, 0);
		feed_commit(producer->feeds[slot]);
	}
}

static void
settle(struct producer *producer)
{
	FOR_EACH_SLOT (slot, producer_written_sessions(producer))
		feed_settle(producer->feeds[slot], producer->drain.threads_known_ns);
	producer->drain.threads_known_ns = 0;
	sessions_written(producer->daemon, producer->sessions);
}

int
producer_drain(struct producer *producer, uint64_t max_bytes, struct problem *problem)
{
	int result = producer_is_draining(producer) ? 0 : begin_drain(producer, problem);

	sharing_update(producer);
	/* One damaged buffer does not cost the others what they hold. */
	while (producer->drain.next && max_bytes > 0) {
		struct thread_buffer *thread = producer->drain.next;
		int r;

		producer->drain.next = thread->hh.next;
		r = drain_thread(producer, thread, &max_bytes, problem);
		if (result >= 0 && r != 0)
			result = r;
	}
	if (producer_is_draining(producer))
		return result;
	note_dropped(producer, producer->drain.n_dropped);
	producer->drain.n_dropped = 0;
	/* Unlike CLOCK_BOOTTIME, this leaves out a suspend that the daemon has yet to notice. */
	live_look(producer,
		  timebase_from_monotonic(&producer->daemon->timebase, producer->drain.began_ns));
	if (result >= 0 && producer->drain.threads_known_ns)
		settle(producer);
	return result;
}

bool
producer_is_unsettled(const struct producer *producer)
{
	FOR_EACH_SLOT (slot, producer_written_sessions(producer))
		if (producer->feeds[slot]->unsettled_ns)
			return true;
	return false;
}

int
producer_settle(struct producer *producer, uint64_t threads_known_ns, uint64_t max_bytes,
		struct problem *problem)
{
	int r = 0;

	producer->drain.threads_known_ns = threads_known_ns;
	if (producer_is_unsettled(producer))
		r = producer_drain(producer, max_bytes, problem);
	else
		settle(producer);
	return MIN(r, 0);
}

struct usage
producer_usage(const struct producer *producer)
{
	struct usage usage = { .connections = 1,
			       .threads = HASH_COUNT(producer->threads),
			       .buffer_bytes = producer->mapped_bytes + sizeof(struct shm_names),
			       .heap_bytes = name_table_bytes(&producer->names) };

	FOR_EACH_SLOT (slot, producer->sessions)
		usage.heap_bytes += feed_heap_bytes(producer->feeds[slot]);
	return usage;
}

void
producer_prepare_snapshot(struct producer *producer, const struct session *session)
{
	if (!(producer->sessions >> session->slot & 1))
		return;
	for (struct thread_buffer *thread = producer->threads; thread; thread = thread->hh.next)
		thread_buffer_note_present(thread, sharing_writer_of(producer, session->slot));
}

void
producer_join_session(struct producer *producer, struct session *session)
{
	struct feed *feed = session_add_feed(session, &producer->identity);

	if (feed) {
		text_copy(feed->state, sizeof(feed->state), producer->state);
		producer->feeds[session->slot] = feed;
		producer->sessions |= UINT32_C(1) << session->slot;
		producer->sharing.may_grow = true;
		producer->sharing.crowded &= ~(UINT32_C(1) << session->slot);
		count_threads(producer);
	}
	name_table_match_sessions(&producer->names, producer->daemon);
}

void
producer_leave_session(struct producer *producer, struct session *session)
{
	if (!(producer->sessions >> session->slot & 1))
		return;
	sharing_end(producer, session->slot);
	for (struct thread_buffer *thread = producer->threads; thread; thread = thread->hh.next)
		thread_buffer_leave_session(thread, session->slot);
	producer->sessions &= ~(UINT32_C(1) << session->slot);
	live_forget_unrecorded(producer);
}

void
producer_change_categories(struct producer *producer, struct session *session)
{
	uint32_t losing = name_table_match_sessions(&producer->names, producer->daemon);

	sharing_end(producer, session->slot);
	if (!((losing & producer->sessions) >> session->slot & 1))
		return;
	/* The ends of spans that are open may never come now. */
	for (struct thread_buffer *thread = producer->threads; thread; thread = thread->hh.next)
		thread_buffer_leave_session(thread, session->slot);
	feed_mark_gap(producer->feeds[session->slot]);
	live_note_loss(producer);
	live_forget_unrecorded(producer);
}

void
producer_deinit(struct producer *producer)
{
	while (producer->threads)
		remove_thread(producer, producer->threads);
	FOR_EACH_SLOT (slot, producer->sharing.mirrors)
		sharing_end(producer, slot);
	FOR_EACH_SLOT (slot, producer->sessions)
		session_feed_departs(producer->daemon->sessions[slot], producer->feeds[slot]);
	live_forget_producer(producer);
	name_table_deinit(&producer->names);
}
