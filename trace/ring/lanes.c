/* Events that belong to no thread. Spans that overlap go on sibling tracks of one name. */
#include <utlist.h>

#include "trace/ring/assembly.h"

#define SHARED_LANE "(too many tracks)"
/* Of one producer. Past this, a new one takes the place of a busy one, which is not used again. */
#define SIBLINGS_MAX 8192

struct sibling {
	uint64_t track_id;
	uint64_t busy_until_ns;
	struct sibling *prev, *next;
};

struct lane {
	uint64_t instants_track_id;
	struct sibling *siblings; /* the one that has waited longest is first */
	bool is_shared;           /* by the names that got none of their own */
	UT_hash_handle hh;
};

static const char *
lane_name(const struct record *record)
{
	return record->lane ? record->lane : record->name;
}

static struct lane *
find_lane(struct assembler *assembler, struct assembled_producer *producer,
	  const struct record *record)
{
	bool is_shared;
	struct lane *lane;
	struct key key;

	key_init(&key, (uint64_t)record->subject_pid, lane_name(record), "");
	HASH_FIND(hh, producer->lanes, key.bytes, key.length, lane);
	is_shared = !lane && !tracks_admit_name(assembler, producer);
	if (is_shared) {
		key_init(&key, 0, "", SHARED_LANE);
		HASH_FIND(hh, producer->lanes, key.bytes, key.length, lane);
	}
	if (!lane && (lane = assembly_allocate(assembler, sizeof(*lane), &key))) {
		lane->is_shared = is_shared;
		ASSEMBLY_ADD(assembler, producer->lanes, lane, lane + 1, key.length);
	}
	return lane;
}

static const char *
shown_name(const struct lane *lane, const struct record *record)
{
	return lane->is_shared ? SHARED_LANE : lane_name(record);
}

static uint64_t
declare_lane(struct assembler *assembler, struct assembled_producer *producer,
	     const struct lane *lane, const struct record *record)
{
	return declare_track(assembler, track_for(assembler, producer, record, TRACE_TRACK_LANE,
						  shown_name(lane, record)));
}

void
lanes_add_instant(struct assembler *assembler, struct assembled_producer *producer,
		  const struct record *record)
{
	struct lane *lane = find_lane(assembler, producer, record);

	if (!lane)
		return;
	if (!lane->instants_track_id)
		lane->instants_track_id = declare_lane(assembler, producer, lane, record);
	emit_record(assembler, producer, record, TRACE_INSTANT, lane->instants_track_id);
}

static void
forget_sibling(struct assembler *assembler, struct assembled_producer *producer,
	       struct sibling *sibling)
{
	retire_track(assembler, sibling->track_id);
	producer->n_siblings--;
	free(sibling);
}

/*
 * Gives a sibling that is on no list. Spans arrive in about the order of their ends, so if the
 * first is busy, all are.
 */
static struct sibling *
take_sibling(struct assembler *assembler, struct assembled_producer *producer, struct lane *lane,
	     const struct record *begin)
{
	struct sibling *sibling = lane->siblings;

	if (sibling) {
		DL_DELETE(lane->siblings, sibling);
		if (sibling->busy_until_ns <= begin->ts_ns)
			return sibling;
		if (producer->n_siblings < SIBLINGS_MAX)
			DL_APPEND(lane->siblings, sibling);
		else
			forget_sibling(assembler, producer, sibling);
	}
	sibling = assembly_allocate(assembler, sizeof(*sibling), NULL);
	if (!sibling)
		return NULL;
	producer->n_siblings++;
	sibling->track_id = declare_lane(assembler, producer, lane, begin);
	return sibling;
}

void
lanes_add_span(struct assembler *assembler, struct assembled_producer *producer,
	       const struct record *begin, const struct record *end)
{
	struct lane *lane = find_lane(assembler, producer, begin);
	struct sibling *sibling = lane ? take_sibling(assembler, producer, lane, begin) : NULL;

	if (!sibling)
		return;
	emit_record(assembler, producer, begin, TRACE_BEGIN, sibling->track_id);
	if (!end) {
		forget_sibling(assembler, producer, sibling);
		return;
	}
	emit_record(assembler, producer, end, TRACE_END, sibling->track_id);
	sibling->busy_until_ns = end->ts_ns;
	DL_APPEND(lane->siblings, sibling);
}

void
lanes_add_stage(struct assembler *assembler, struct assembled_producer *producer,
		const struct record *record)
{
	struct lane *lane = find_lane(assembler, producer, record);
	struct sibling *sibling = lane ? take_sibling(assembler, producer, lane, record) : NULL;
	struct trace_track queue = { .pid = producer->pid };

	if (!sibling)
		return;
	queue.name = shown_name(lane, record);
	emit_stage(assembler, producer, record, &queue, sibling->track_id);
	sibling->busy_until_ns = record->ts_ns + record->duration_ns;
	DL_APPEND(lane->siblings, sibling);
}

void
lanes_free(struct assembled_producer *producer)
{
	for (struct lane *lane = ASSEMBLY_TAKE_ALL(producer->lanes), *next; lane; lane = next) {
		struct sibling *sibling, *next_sibling;

		next = lane->hh.next;
		DL_FOREACH_SAFE (lane->siblings, sibling, next_sibling)
			free(sibling);
		free(lane);
	}
}
