/*
 * Pairs the begins and ends of async spans and frames. Threads are drained one after another, so
 * edges arrive out of order. They wait until a RECORD_DRAINED says that nothing older can come, and
 * are then paired in order of time.
 *
 * GPU stages wait with them, so that a submit's work goes out before the passes that it holds.
 */
#include <utlist.h>

#include "base/array.h"
#include "base/units.h"
#include "trace/ring/assembly.h"
#include "trace/ring/record_copy.h"

/* Past both of these, the begin that has been open longest is written as it is. */
#define OPEN_BYTES_MAX (4 * MIB)
#define PRODUCER_OPEN_BYTES_MAX (16 * KIB)
/* Arrivals are one drain's worth. This holds six full buffers; past it, they are paired early. */
#define ARRIVED_BYTES_MAX (32 * MIB)

struct async_edge {
	struct record record; /* what it points to follows */
	size_t size;
	uint64_t cut_ns; /* of an open begin: events were lost from here, and perhaps its end */
	struct async_key *key;
	struct async_edge *prev, *next; /* among the producer's arrivals, or its open edges */
	struct async_edge *key_prev, *key_next;
};

struct async_key {
	struct async_edge *begins; /* newest first */
	UT_hash_handle hh;
};

static struct async_edge *
copy_edge(struct assembler *assembler, const struct record *record)
{
	size_t size = sizeof(struct async_edge) + record_room_size(record);
	struct async_edge *edge = assembly_allocate(assembler, size, NULL);

	if (edge) {
		edge->size = size;
		edge->record = record_copy(record, edge + 1);
	}
	return edge;
}

static void
free_edge(struct assembler *assembler, struct assembled_producer *producer, struct async_edge *edge)
{
	struct async_key *key = edge->key;

	if (key) {
		DL_DELETE(producer->open_edges, edge);
		DL_DELETE2(key->begins, edge, key_prev, key_next);
		producer->open_bytes -= edge->size;
		assembler->open_bytes -= edge->size;
	}
	if (key && !key->begins) {
		HASH_DELETE(hh, producer->async_keys, key);
		free(key);
	}
	free(edge);
}

static bool
is_stage(const struct async_edge *edge)
{
	return edge->record.type == RECORD_LANE_SPAN;
}

static uint64_t
time_of(const struct async_edge *edge)
{
	return edge->record.ts_ns + (is_stage(edge) ? 0 : edge->record.duration_ns);
}

static void
give_up_oldest(struct assembler *assembler, struct assembled_producer *producer)
{
	struct async_edge *begin = producer->open_edges;
	struct record cut = { .ts_ns = begin->cut_ns,
			      .args = &TRACE_BOOL(ARG_CUT, true),
			      .n_args = 1 };

	if (begin->cut_ns && begin->cut_ns < assembler->since_ns) {
		producer->tally.trimmed++;
	} else {
		lanes_add_span(assembler, producer, &begin->record, begin->cut_ns ? &cut : NULL);
		producer->tally.kept++;
	}
	free_edge(assembler, producer, begin);
}

/* `begin` may be NULL. An end that knows its duration is shown whole all the same. */
static void
add_end(struct assembler *assembler, struct assembled_producer *producer,
	const struct async_edge *begin, const struct async_edge *edge)
{
	struct record end = edge->record, restored = edge->record;
	struct trace_arg args[RECORD_ARGS_MAX + 1];
	unsigned n_events = begin ? 2 : 1;

	/* With a reused id, the real end and a second begin may both be among the lost. */
	if (begin && begin->cut_ns && !end.duration_ns) {
		end.args = memcpy(args, end.args, end.n_args * sizeof(*args));
		args[end.n_args++] = TRACE_BOOL(ARG_UNCERTAIN, true);
	}
	end.ts_ns = time_of(edge);
	restored.args = &TRACE_BOOL(ARG_RESTORED, true);
	restored.n_args = 1;
	if (end.ts_ns < assembler->since_ns) {
		producer->tally.trimmed += n_events;
	} else if (!begin && !end.duration_ns) {
		producer->tally.unmatched++;
	} else {
		lanes_add_span(assembler, producer, begin ? &begin->record : &restored, &end);
		producer->tally.kept += n_events;
		producer->tally.frames += record_is_submitted_frame(&end);
	}
}

/* Takes over the edge. */
static void
pair(struct assembler *assembler, struct assembled_producer *producer, struct async_edge *edge)
{
	struct async_key *open;
	struct key key;

	key_init(&key, edge->record.id, edge->record.category, edge->record.name);
	HASH_FIND(hh, producer->async_keys, key.bytes, key.length, open);
	if (edge->record.type == RECORD_ASYNC_END) {
		/* Only when memory was short can an end come this late. */
		struct async_edge *begin =
			open && open->begins->record.ts_ns <= time_of(edge) ? open->begins : NULL;

		add_end(assembler, producer, begin, edge);
		if (begin)
			free_edge(assembler, producer, begin);
		free_edge(assembler, producer, edge);
		return;
	}
	if (!open && (open = assembly_allocate(assembler, sizeof(*open), &key)))
		ASSEMBLY_ADD(assembler, producer->async_keys, open, open + 1, key.length);
	if (!open) {
		free_edge(assembler, producer, edge);
		return;
	}
	edge->key = open;
	DL_PREPEND2(open->begins, edge, key_prev, key_next);
	DL_APPEND(producer->open_edges, edge);
	producer->open_bytes += edge->size;
	assembler->open_bytes += edge->size;
	while (producer->open_edges && assembler->open_bytes > OPEN_BYTES_MAX &&
	       producer->open_bytes > PRODUCER_OPEN_BYTES_MAX)
		give_up_oldest(assembler, producer);
}

static void
mark_loss(struct assembled_producer *producer, uint64_t from_ns)
{
	/* The list is circular backwards, and those before a marked one are marked. */
	for (struct async_edge *begin = producer->open_edges ? producer->open_edges->prev : NULL;
	     begin && !begin->cut_ns; begin = begin->prev)
		begin->cut_ns = MAX(from_ns, begin->record.ts_ns + 1);
}

/* Of stages that start together, the longest is first. */
static int
by_time(const struct async_edge *a, const struct async_edge *b)
{
	if (time_of(a) != time_of(b))
		return COMPARE(time_of(a), time_of(b));
	return COMPARE(is_stage(b) ? b->record.duration_ns : 0,
		       is_stage(a) ? a->record.duration_ns : 0);
}

void
async_settle(struct assembler *assembler, struct assembled_producer *producer, uint64_t until_ns)
{
	DL_SORT(producer->arrivals, by_time);
	while (producer->arrivals && time_of(producer->arrivals) <= until_ns) {
		struct async_edge *edge = producer->arrivals;

		DL_DELETE(producer->arrivals, edge);
		assembler->arrived_bytes -= edge->size;
		if (edge->record.type == RECORD_ASYNC_BEGIN ||
		    edge->record.type == RECORD_ASYNC_END) {
			pair(assembler, producer, edge);
			continue;
		}
		if (is_stage(edge))
			lanes_add_stage(assembler, producer, &edge->record);
		else
			mark_loss(producer, edge->record.ts_ns);
		free_edge(assembler, producer, edge);
	}
}

void
async_add(struct assembler *assembler, struct assembled_producer *producer,
	  const struct record *record)
{
	struct async_edge *edge = copy_edge(assembler, record);

	if (!edge)
		return;
	DL_APPEND(producer->arrivals, edge);
	assembler->arrived_bytes += edge->size;
	if (assembler->arrived_bytes > ARRIVED_BYTES_MAX)
		async_settle(assembler, producer, UINT64_MAX);
}

void
async_end_all(struct assembler *assembler, struct assembled_producer *producer)
{
	async_settle(assembler, producer, UINT64_MAX);
	while (producer->open_edges)
		give_up_oldest(assembler, producer);
}
