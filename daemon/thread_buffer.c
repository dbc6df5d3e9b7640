#include "daemon/thread_buffer.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"
#include "daemon/clock_watch.h"
#include "daemon/record_decoder.h"
#include "daemon/shared_memory.h"

/* Small enough to stay in the first-level cache between the copy and the decoding. */
#define BLOCK_WORDS 2048
/* Most threads are named early or never, and a look costs as much as hundreds of events. */
#define NAME_WAIT_MIN_NS NS_PER_S
#define NAME_WAIT_MAX_NS (16 * NS_PER_S)

static size_t
buffer_size(uint32_t n_words)
{
	return sizeof(struct shm_buffer) + (size_t)n_words * sizeof(uint64_t);
}

static int
check_header(struct thread_buffer *thread, struct problem *problem)
{
	uint32_t n_words = __atomic_load_n(&thread->shared->n_words, __ATOMIC_RELAXED);

	if (thread->shared->magic != SHM_BUFFER_MAGIC)
		return problem_set(problem, -EPROTO, "the header of thread %d's buffer is damaged",
				   thread->about.tid);
	if (thread->shared->version != SHM_VERSION)
		return problem_set(problem, -EPROTO, "its buffer has version %u, and not %d",
				   thread->shared->version, SHM_VERSION);
	if ((n_words & (n_words - 1)) || n_words > SHM_BUFFER_MAX_WORDS ||
	    buffer_size(n_words) != thread->mapping_size)
		return problem_set(problem, -EPROTO, "thread %d's buffer misstates its size",
				   thread->about.tid);
	thread->n_words = n_words;
	return 0;
}

DEFINE_CLEANUP(struct thread_buffer *, thread_buffer_free)

int
thread_buffer_new(struct producer *producer, int32_t tid, int fd, struct thread_buffer **out,
		  struct problem *problem)
{
	CLEANUP(thread_buffer_freep) struct thread_buffer *thread = calloc(1, sizeof(*thread));
	void *mapping;
	int r;

	if (!thread)
		return problem_set(problem, -ENOMEM, "judderd is out of memory");
	thread->producer = producer;
	thread->about.tid = namespaces_thread_id(&producer->namespaces, tid, fd);
	thread->about.name = thread->name;
	r = shared_memory_map(fd, buffer_size(SHM_BUFFER_MIN_WORDS),
			      buffer_size(SHM_BUFFER_MAX_WORDS), PROT_READ | PROT_WRITE, &mapping,
			      &thread->mapping_size, problem);
	if (r < 0)
		return r;
	thread->shared = mapping;
	r = check_header(thread, problem);
	if (r == 0)
		*out = STEAL(thread);
	return r;
}

void
thread_buffer_free(struct thread_buffer *thread)
{
	if (thread->shared)
		munmap(thread->shared, thread->mapping_size);
	free(thread);
}

struct span_stack *
thread_buffer_stack(struct thread_buffer *thread, uint32_t slot)
{
	if (!thread->stacks[slot] &&
	    (thread->stacks[slot] = calloc(1, sizeof(struct span_stack)))) {
		thread->stacks[slot]->feed = thread->producer->feeds[slot];
		thread->stacks[slot]->thread = &thread->about;
	}
	return thread->stacks[slot];
}

void
thread_buffer_drop_stack(struct thread_buffer *thread, uint32_t slot)
{
	if (thread->stacks[slot])
		span_stack_deinit(thread->stacks[slot]);
	free(STEAL(thread->stacks[slot]));
}

static void
note_in_session(struct thread_buffer *thread, uint32_t slot, enum record_type type, uint64_t count)
{
	struct record note = { .type = type, .ts_ns = thread->time.last_ns, .id = count };

	note.duration_ns = MAX(boottime_ns(), note.ts_ns) - note.ts_ns;
	if (thread->time.last_ns)
		feed_write(thread->producer->feeds[slot], &thread->about, &note, 0);
	feed_commit(thread->producer->feeds[slot]);
}

/* The library states the name at the thread's first event and at its exit; /proc has the rest. */
static void
update_name(struct thread_buffer *thread, bool ask_proc)
{
	const struct producer *producer = thread->producer;
	char name[sizeof(thread->name)] = "", path[64];

	memcpy(name, thread->shared->thread_name, SHM_THREAD_NAME_BYTES);
	if (memcmp(name, thread->shared_name, SHM_THREAD_NAME_BYTES) != 0)
		memcpy(thread->shared_name, name, SHM_THREAD_NAME_BYTES);
	else
		memcpy(name, thread->name, sizeof(name));
	if (ask_proc && !thread->is_retired && !id_is_stand_in(thread->about.tid)) {
		char current[sizeof(name)];

		snprintf(path, sizeof(path), "/proc/%d/task/%d/comm", producer->identity.pid,
			 thread->about.tid);
		if (read_text_file(path, current, sizeof(current)) > 0)
			text_copy(name, sizeof(name), current);
		thread->name_wait_ns =
			MAX(NAME_WAIT_MIN_NS, MIN(2 * thread->name_wait_ns, NAME_WAIT_MAX_NS));
		thread->name_due_ns = monotonic_ns() + thread->name_wait_ns;
	}
	text_make_utf8(name, strlen(name));
	if (strcmp(name, thread->name) == 0)
		return;
	memcpy(thread->name, name, sizeof(name));
	FOR_EACH_SLOT (slot, producer->sessions)
		if (thread->stacks[slot])
			note_in_session(thread, slot, RECORD_RENAMED, 0);
}

static int
drain_until(struct thread_buffer *thread, uint32_t head, uint64_t *bytes_left,
	    struct problem *problem)
{
	uint64_t block[BLOCK_WORDS];

	while (thread->tail != head && *bytes_left > 0) {
		uint32_t count = MIN(head - thread->tail, BLOCK_WORDS);
		uint32_t start = thread->tail & (thread->n_words - 1);
		uint32_t before_wrap = MIN(count, thread->n_words - start);
		int taken;

		memcpy(block, thread->shared->words + start, before_wrap * sizeof(uint64_t));
		memcpy(block + before_wrap, thread->shared->words,
		       (count - before_wrap) * sizeof(uint64_t));
		/* The compiler must not read the shared words again in place of the copy. */
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		taken = records_decode(thread, block, count);
		if (taken <= 0)
			return problem_set(problem, -EPROTO,
					   "thread %d's buffer holds a damaged record",
					   thread->about.tid);
		thread->tail += (uint32_t)taken;
		*bytes_left -= MIN(*bytes_left, (uint64_t)taken * sizeof(uint64_t));
		__atomic_store_n(&thread->shared->tail, thread->tail, __ATOMIC_RELEASE);
	}
	return 0;
}

static struct drain_goal
read_goal(const struct thread_buffer *thread)
{
	/* In this order, so that `head` covers all that came before the other two. */
	bool is_retired = __atomic_load_n(&thread->shared->retired, __ATOMIC_ACQUIRE);
	uint64_t dropped = __atomic_load_n(&thread->shared->dropped, __ATOMIC_ACQUIRE);
	uint32_t head = __atomic_load_n(&thread->shared->head, __ATOMIC_ACQUIRE);

	return (struct drain_goal){ true, is_retired, head, dropped };
}

static int
drain(struct thread_buffer *thread, uint64_t *bytes_left, struct problem *problem)
{
	struct producer *producer = thread->producer;
	struct drain_goal goal = thread->goal.is_set ? thread->goal : read_goal(thread);
	uint64_t dropped = goal.dropped;
	int r;

	thread->goal.is_set = false;
	if (goal.head == thread->tail && dropped == thread->n_dropped_seen && !goal.is_retired)
		return 0;
	r = check_header(thread, problem);
	if (r < 0)
		return r;
	if (goal.head - thread->tail > thread->n_words ||
	    !shm_count_is_possible(dropped, thread->n_dropped_seen))
		return problem_set(problem, -EPROTO, "thread %d's buffer has impossible counts",
				   thread->about.tid);
	thread->is_retired = goal.is_retired;
	r = name_table_update(&producer->names, producer->daemon, problem);
	if (r < 0)
		return r;
	sharing_follow_names(producer);
	update_name(thread, monotonic_ns() >= thread->name_due_ns);
	clock_watch_read(producer->daemon);

	r = drain_until(thread, goal.head, bytes_left, problem);
	if (r == 0 && thread->tail != goal.head) {
		thread->goal = goal;
		/* Those come after the records that are left. */
		dropped = thread->n_dropped_seen;
	}
	FOR_EACH_SLOT (slot, producer_written_sessions(producer)) {
		producer->feeds[slot]->counts.dropped += dropped - thread->n_dropped_seen;
		if (dropped != thread->n_dropped_seen)
			note_in_session(thread, slot, RECORD_DROPPED,
					dropped - thread->n_dropped_seen);
		feed_commit(producer->feeds[slot]);
	}
	if (dropped != thread->n_dropped_seen)
		live_note_loss(producer);
	producer->daemon->n_dropped_events += dropped - thread->n_dropped_seen;
	thread->n_dropped_seen = dropped;
	return r < 0 ? r : 1;
}

int
thread_buffer_drain(struct thread_buffer *thread, uint64_t *bytes_left, struct problem *problem)
{
	/* Part of a block may be in the rings already, and must not go there twice. */
	int r = thread->is_damaged ? 0 : drain(thread, bytes_left, problem);

	thread->is_damaged |= r < 0;
	return r;
}

void
thread_buffer_note_present(struct thread_buffer *thread, uint32_t slot)
{
	if (!thread->stacks[slot])
		return;
	update_name(thread, true);
	span_stack_note_open(thread->stacks[slot], boottime_ns());
}

void
thread_buffer_leave_session(struct thread_buffer *thread, uint32_t slot)
{
	if (!thread->stacks[slot])
		return;
	span_stack_note_open(thread->stacks[slot], boottime_ns());
	thread_buffer_drop_stack(thread, slot);
}
