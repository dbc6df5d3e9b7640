/*
 * Spans and instants on threads. A thread's times strictly increase, so the time of a begin
 * identifies its span, and a begin may be written after the spans inside it.
 *
 * A tid is the producer's word, and is reused. So several threads may share a track here, and then
 * none of that need hold.
 */
#include <utlist.h>

#include "base/macros.h"
#include "trace/ring/assembly.h"

/* Of one producer: as many as can be alive. Past this, one that has long been silent is forgotten.
 */
#define THREADS_MAX 4096
/* How many may be passed over for having spans open, as a main thread that waits does. */
#define THREADS_SPARED 64

struct open_span {
	uint64_t begin_ns;
	bool is_shown; /* or else it was trimmed */
	bool has_thread_time;
	const char *category, *name; /* valid in this chunk only: */
	uint64_t chunk;
};

struct thread_track {
	int32_t tid;
	char *name;
	uint64_t track_id;
	bool needs_declaring;
	uint64_t last_ns;
	uint64_t cut_ns; /* spans that began by then have been closed */
	size_t depth, capacity;
	struct open_span *spans;
	struct thread_track *prev, *next;
	UT_hash_handle hh;
};

static void
declare_thread(struct assembler *assembler, struct assembled_producer *producer,
	       struct thread_track *thread, const struct record *record)
{
	struct trace_track track =
		track_for(assembler, producer, record, TRACE_TRACK_THREAD, thread->name);

	track.id = thread->track_id;
	track.tid = thread->tid;
	thread->track_id = declare_track(assembler, track);
	thread->needs_declaring = false;
}

static void
show(struct assembler *assembler, struct assembled_producer *producer, struct thread_track *thread,
     const struct record *record, enum trace_event_type type)
{
	if (thread->needs_declaring)
		declare_thread(assembler, producer, thread, record);
	if (record->ts_ns > thread->last_ns)
		thread->last_ns = record->ts_ns;
	emit_record(assembler, producer, record, type, thread->track_id);
}

static struct open_span *
insert_span(struct assembler *assembler, struct thread_track *thread, size_t index)
{
	if (thread->depth == thread->capacity) {
		size_t capacity = thread->capacity ? 2 * thread->capacity : 8;
		struct open_span *grown = reallocarray(thread->spans, capacity, sizeof(*grown));

		if (!grown) {
			assembler->error = -ENOMEM;
			return NULL;
		}
		thread->spans = grown;
		thread->capacity = capacity;
	}
	if (index < thread->depth)
		memmove(thread->spans + index + 1, thread->spans + index,
			(thread->depth - index) * sizeof(*thread->spans));
	thread->depth++;
	return &thread->spans[index];
}

/* Writes a begin that was trimmed, or that is in a missing chunk. */
static void
show_late(struct assembler *assembler, struct assembled_producer *producer,
	  struct thread_track *thread, struct open_span *span, bool was_trimmed)
{
	struct record begin = { .ts_ns = span->begin_ns,
				.category = span->category,
				.name = span->name };

	show(assembler, producer, thread, &begin, TRACE_BEGIN);
	span->is_shown = true;
	span->has_thread_time = false;
	producer->tally.kept++;
	if (was_trimmed)
		producer->tally.trimmed--;
	else
		producer->tally.restored++;
}

static void
cut_spans(struct assembler *assembler, struct assembled_producer *producer,
	  struct thread_track *thread)
{
	struct record end = { .ts_ns = thread->last_ns,
			      .args = &TRACE_BOOL(ARG_CUT, true),
			      .n_args = 1 };

	while (thread->depth > 0)
		if (thread->spans[--thread->depth].is_shown)
			show(assembler, producer, thread, &end, TRACE_END);
	thread->cut_ns = thread->last_ns;
}

static void
thread_free(struct thread_track *thread)
{
	free(thread->name);
	free(thread->spans);
	free(thread);
}

static void
move_to_back(struct assembled_producer *producer, struct thread_track *thread)
{
	DL_DELETE(producer->threads_by_rest, thread);
	DL_APPEND(producer->threads_by_rest, thread);
}

/* If it is heard of again after all, it gets a new track. */
static void
forget_a_thread(struct assembler *assembler, struct assembled_producer *producer)
{
	struct thread_track *thread;

	for (int i = 0; i < THREADS_SPARED && producer->threads_by_rest->depth > 0; i++)
		move_to_back(producer, producer->threads_by_rest);
	thread = producer->threads_by_rest;
	if (thread->depth > 0)
		cut_spans(assembler, producer, thread);
	producer->forgotten_ns = MAX(producer->forgotten_ns, thread->cut_ns);
	retire_track(assembler, thread->track_id);
	DL_DELETE(producer->threads_by_rest, thread);
	HASH_DELETE(hh, producer->threads, thread);
	thread_free(thread);
}

static struct thread_track *
add_thread(struct assembler *assembler, struct assembled_producer *producer, int32_t tid)
{
	struct thread_track *thread = assembly_allocate(assembler, sizeof(*thread), NULL);

	if (!thread)
		return NULL;
	if (HASH_COUNT(producer->threads) == THREADS_MAX)
		forget_a_thread(assembler, producer);
	thread->tid = tid;
	thread->cut_ns = producer->forgotten_ns;
	ASSEMBLY_ADD(assembler, producer->threads, thread, &thread->tid, sizeof(thread->tid));
	if (thread)
		DL_APPEND(producer->threads_by_rest, thread);
	return thread;
}

struct thread_track *
threads_find(struct assembler *assembler, struct assembled_producer *producer,
	     const struct record_thread *wanted)
{
	struct thread_track *thread;

	HASH_FIND(hh, producer->threads, &wanted->tid, sizeof(wanted->tid), thread);
	if (thread)
		move_to_back(producer, thread);
	else
		thread = add_thread(assembler, producer, wanted->tid);
	if (thread && assembly_set_text(assembler, &thread->name, wanted->name))
		thread->needs_declaring = true;
	return assembler->error ? NULL : thread;
}

static void
add_begin(struct assembler *assembler, struct assembled_producer *producer,
	  struct thread_track *thread, const struct record *record)
{
	struct open_span *span;

	/* No one thread gets deeper, so earlier holders of the tid have left these. */
	if (UNLIKELY(thread->depth == SPAN_DEPTH_MAX))
		cut_spans(assembler, producer, thread);
	span = insert_span(assembler, thread, thread->depth);
	if (!span)
		return;
	*span = (struct open_span){ .begin_ns = record->ts_ns,
				    .is_shown = record->ts_ns >= assembler->since_ns,
				    .has_thread_time = record->thread_time_ns != 0,
				    .category = record->category,
				    .name = record->name,
				    .chunk = assembler->n_chunks };
	if (span->is_shown)
		show(assembler, producer, thread, record, TRACE_BEGIN);
	*(span->is_shown ? &producer->tally.kept : &producer->tally.trimmed) += 1;
}

static void
add_end(struct assembler *assembler, struct assembled_producer *producer,
	struct thread_track *thread, const struct record *record)
{
	struct open_span span = { .begin_ns = record->ts_ns - record->duration_ns };
	bool is_far = record->type == RECORD_FAR_END;
	bool is_known = thread->depth > 0 &&
			(!is_far || thread->spans[thread->depth - 1].begin_ns == span.begin_ns);
	struct record end;

	if (is_known)
		span = thread->spans[--thread->depth];
	if (record->ts_ns < assembler->since_ns) {
		producer->tally.trimmed++;
		return;
	}
	if (!is_known && (!is_far || span.begin_ns <= thread->cut_ns)) {
		producer->tally.unmatched++;
		return;
	}
	if (is_far) {
		span.category = record->category;
		span.name = record->name;
	} else if (UNLIKELY(span.chunk != assembler->n_chunks)) {
		span.category = span.name = "";
	}
	if (!span.is_shown)
		show_late(assembler, producer, thread, &span, is_known);
	if (record->thread_time_ns && !span.has_thread_time) {
		end = *record;
		end.thread_time_ns = 0;
		record = &end;
	}
	show(assembler, producer, thread, record, TRACE_END);
	producer->tally.kept++;
}

static void
add_still_open(struct assembler *assembler, struct assembled_producer *producer,
	       struct thread_track *thread, const struct record *record)
{
	size_t index = thread->depth;
	struct open_span *span;
	bool is_known;

	if (record->ts_ns + record->duration_ns < assembler->since_ns ||
	    record->ts_ns <= thread->cut_ns)
		return;
	while (index > 0 && thread->spans[index - 1].begin_ns >= record->ts_ns)
		index--;
	is_known = index < thread->depth && thread->spans[index].begin_ns == record->ts_ns;
	if (!is_known && thread->depth == SPAN_DEPTH_MAX)
		return;
	span = is_known ? &thread->spans[index] : insert_span(assembler, thread, index);
	if (!span || (is_known && span->is_shown))
		return;
	*span = (struct open_span){ .begin_ns = record->ts_ns,
				    .category = record->category,
				    .name = record->name };
	show_late(assembler, producer, thread, span, is_known);
}

static void
add_dropped(struct assembler *assembler, struct assembled_producer *producer,
	    struct thread_track *thread, const struct record *record)
{
	struct trace_arg count;
	struct record mark = dropped_mark(record, &count);

	if (record->ts_ns >= assembler->since_ns)
		show(assembler, producer, thread, &mark, TRACE_INSTANT);
}

void
threads_add(struct assembler *assembler, struct assembled_producer *producer,
	    struct thread_track *thread, const struct record *record)
{
	if (record->type == RECORD_BEGIN) {
		add_begin(assembler, producer, thread, record);
	} else if (record->type == RECORD_END || record->type == RECORD_FAR_END) {
		add_end(assembler, producer, thread, record);
	} else if (record->type == RECORD_STILL_OPEN) {
		add_still_open(assembler, producer, thread, record);
	} else if (record->type == RECORD_DROPPED) {
		add_dropped(assembler, producer, thread, record);
	} else if (record->type == RECORD_RENAMED) {
		if (thread->track_id && thread->needs_declaring)
			declare_thread(assembler, producer, thread, record);
	} else if (record->ts_ns < assembler->since_ns) {
		producer->tally.trimmed++;
	} else {
		show(assembler, producer, thread, record, TRACE_INSTANT);
		producer->tally.kept++;
	}
}

void
threads_cut(struct assembler *assembler, struct assembled_producer *producer)
{
	for (struct thread_track *thread = producer->threads; thread; thread = thread->hh.next)
		cut_spans(assembler, producer, thread);
}

void
threads_free(struct assembled_producer *producer)
{
	for (struct thread_track *thread = ASSEMBLY_TAKE_ALL(producer->threads), *next; thread;
	     thread = next) {
		next = thread->hh.next;
		thread_free(thread);
	}
}
