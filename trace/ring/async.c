/*
 * Pairs the begins and ends of async spans and frames. Threads are drained one after another, so
 * an end may come before its begin, and a reused id may have several of either waiting.
 */
#include <utlist.h>

#include "trace/ring/assembly.h"

/* Past this, the edge that has waited longest is given up. */
#define WAITING_MAX 65536

struct waiting_edge {
	struct record record; /* what it points to follows */
	struct waiting_key *key;
	struct waiting_edge *prev, *next; /* in the producer */
	struct waiting_edge *key_prev, *key_next;
};

struct waiting_key {
	struct waiting_edge *begins, *ends;
	UT_hash_handle hh;
};

static struct waiting_edge **
edges_like(struct waiting_key *key, const struct record *record)
{
	return record->type == RECORD_ASYNC_BEGIN ? &key->begins : &key->ends;
}

static const char *
copy_text(char **room, const char *text)
{
	char *copy = *room;

	*room = stpcpy(copy, text) + 1;
	return copy;
}

static struct waiting_edge *
copy_edge(struct assembler *assembler, const struct record *record)
{
	size_t size = sizeof(struct waiting_edge) + record->n_args * sizeof(struct trace_arg) +
		      record->n_flows * sizeof(struct trace_flow) + strlen(record->category) + 1 +
		      strlen(record->name) + 1 + (record->lane ? strlen(record->lane) + 1 : 0);
	struct waiting_edge *edge;
	struct trace_flow *flows;
	struct trace_arg *args;
	char *room;

	for (const struct trace_arg *arg = record->args; arg < record->args + record->n_args; arg++)
		size += strlen(arg->key) + 1 +
			(arg->type == TRACE_ARG_STRING ? strlen(arg->string_value) + 1 : 0);
	edge = assembly_allocate(assembler, size, NULL);
	if (!edge)
		return NULL;
	args = (struct trace_arg *)(edge + 1);
	flows = (struct trace_flow *)(args + record->n_args);
	room = mempcpy(flows, record->flows, record->n_flows * sizeof(*flows));

	edge->record = (struct record){ .type = record->type,
					.ts_ns = record->ts_ns,
					.args = args,
					.n_args = record->n_args,
					.flows = flows,
					.n_flows = record->n_flows };
	edge->record.category = copy_text(&room, record->category);
	edge->record.name = copy_text(&room, record->name);
	edge->record.lane = record->lane ? copy_text(&room, record->lane) : NULL;
	for (size_t i = 0; i < record->n_args; i++) {
		args[i] = record->args[i];
		args[i].key = copy_text(&room, args[i].key);
		if (args[i].type == TRACE_ARG_STRING)
			args[i].string_value = copy_text(&room, args[i].string_value);
	}
	return edge;
}

static void
remove_edge(struct assembled_producer *producer, struct waiting_edge *edge)
{
	struct waiting_key *key = edge->key;

	DL_DELETE(producer->waiting_edges, edge);
	DL_DELETE2(*edges_like(key, &edge->record), edge, key_prev, key_next);
	producer->n_waiting_edges--;
	free(edge);
	if (!key->begins && !key->ends) {
		HASH_DELETE(hh, producer->waiting_keys, key);
		free(key);
	}
}

static void
give_up_oldest(struct assembler *assembler, struct assembled_producer *producer)
{
	struct waiting_edge *edge = producer->waiting_edges;

	if (edge->record.type == RECORD_ASYNC_BEGIN) {
		lanes_add_span(assembler, producer, &edge->record, NULL);
		producer->tally.kept++;
	} else if (edge->record.ts_ns < assembler->since_ns) {
		producer->tally.trimmed++;
	} else {
		producer->tally.unmatched++;
	}
	remove_edge(producer, edge);
}

static void
count_frame(struct tally *tally, uint64_t submit_ns)
{
	if (tally->frames++ == 0 || submit_ns < tally->first_submit_ns)
		tally->first_submit_ns = submit_ns;
	if (submit_ns > tally->last_submit_ns)
		tally->last_submit_ns = submit_ns;
}

static void
add_pair(struct assembler *assembler, struct assembled_producer *producer,
	 const struct record *begin, const struct record *end)
{
	if (end->ts_ns < assembler->since_ns) {
		producer->tally.trimmed += 2;
		return;
	}
	lanes_add_span(assembler, producer, begin, end);
	producer->tally.kept += 2;
	if (record_is_submitted_frame(end))
		count_frame(&producer->tally, end->ts_ns);
}

/* The nearest in time among the edges of the other kind that lie on the right side. */
static struct waiting_edge *
find_partner(const struct waiting_key *key, const struct record *record)
{
	bool is_begin = record->type == RECORD_ASYNC_BEGIN;
	struct waiting_edge *best = NULL, *edge;
	uint64_t best_distance = INT64_MAX;

	DL_FOREACH2 (is_begin ? key->ends : key->begins, edge, key_next) {
		uint64_t distance = is_begin ? edge->record.ts_ns - record->ts_ns
					     : record->ts_ns - edge->record.ts_ns;

		if (distance < best_distance) {
			best = edge;
			best_distance = distance;
		}
	}
	return best;
}

void
async_add(struct assembler *assembler, struct assembled_producer *producer,
	  const struct record *record)
{
	struct waiting_edge *edge;
	struct waiting_key *waiting;
	struct key key;

	key_init(&key, record->id, record->category, record->name);
	HASH_FIND(hh, producer->waiting_keys, key.bytes, key.length, waiting);
	edge = waiting ? find_partner(waiting, record) : NULL;
	if (edge) {
		if (record->type == RECORD_ASYNC_BEGIN)
			add_pair(assembler, producer, record, &edge->record);
		else
			add_pair(assembler, producer, &edge->record, record);
		remove_edge(producer, edge);
		return;
	}

	edge = copy_edge(assembler, record);
	if (edge && !waiting && (waiting = assembly_allocate(assembler, sizeof(*waiting), &key)))
		ASSEMBLY_ADD(assembler, producer->waiting_keys, waiting, waiting + 1, key.length);
	if (!edge || !waiting) {
		free(edge);
		return;
	}
	edge->key = waiting;
	DL_APPEND2(*edges_like(waiting, record), edge, key_prev, key_next);
	DL_APPEND(producer->waiting_edges, edge);
	if (++producer->n_waiting_edges > WAITING_MAX)
		give_up_oldest(assembler, producer);
}

void
async_end_all(struct assembler *assembler, struct assembled_producer *producer)
{
	while (producer->waiting_edges)
		give_up_oldest(assembler, producer);
}
