/* Levels and intervals, as counters that hold forward. */
#include <math.h>

#include "trace/ring/assembly.h"

struct counter_track {
	uint64_t track_id;
	char *category, *name, *unit, *subject_name;
	int32_t subject_pid;
	uint64_t covered_until_ns; /* by intervals; 0 if there was none */
	/* The last level that was trimmed, which still holds when the trace starts. */
	uint64_t earlier_ns;
	double earlier_value;
	UT_hash_handle hh;
};

static struct counter_track *
find_counter(struct assembler *assembler, struct assembled_producer *producer,
	     const struct record *record)
{
	struct counter_track *counter;
	struct key key;

	key_init(&key, (uint64_t)record->subject_pid, record->category, record->name);
	HASH_FIND(hh, producer->counters, key.bytes, key.length, counter);
	if (counter)
		return counter;
	if (!tracks_admit_name(assembler, producer)) {
		producer->tally.unmatched++;
		return NULL;
	}
	counter = assembly_allocate(assembler, sizeof(*counter), &key);
	if (counter)
		ASSEMBLY_ADD(assembler, producer->counters, counter, counter + 1, key.length);
	if (!counter)
		return NULL;
	counter->subject_pid = record->subject_pid;
	assembly_set_text(assembler, &counter->category, record->category);
	assembly_set_text(assembler, &counter->name, record->name);
	assembly_set_text(assembler, &counter->unit, record->unit);
	assembly_set_text(assembler, &counter->subject_name, record->subject_name);
	return assembler->error ? NULL : counter;
}

static void
show(struct assembler *assembler, struct assembled_producer *producer,
     struct counter_track *counter, uint64_t ts_ns, double value)
{
	if (!counter->track_id) {
		struct record about = { .ts_ns = ts_ns,
					.subject_pid = counter->subject_pid,
					.subject_name = counter->subject_name };
		struct trace_track track =
			track_for(assembler, producer, &about, TRACE_TRACK_COUNTER, counter->name);

		track.unit = counter->unit;
		counter->track_id = declare_track(assembler, track);
	}
	emit(assembler, &(struct trace_event){ .type = TRACE_COUNTER,
					       .ts_ns = ts_ns,
					       .track_id = counter->track_id,
					       .category = counter->category,
					       .name = "",
					       .value = isfinite(value) ? value : 0,
					       .is_gap = !isfinite(value) });
}

void
counters_add(struct assembler *assembler, struct assembled_producer *producer,
	     const struct record *record)
{
	struct counter_track *counter = find_counter(assembler, producer, record);
	uint64_t end_ns = record->ts_ns + record->duration_ns;

	if (!counter)
		return;
	if (end_ns < assembler->since_ns) {
		if (record->type == RECORD_LEVEL && record->ts_ns >= counter->earlier_ns) {
			counter->earlier_ns = record->ts_ns;
			counter->earlier_value = record->value;
		}
		producer->tally.trimmed++;
		return;
	}
	if (record->type == RECORD_INTERVAL) {
		/* If another thread's interval fills this gap later, its row comes second and wins.
		 */
		if (counter->covered_until_ns && counter->covered_until_ns < record->ts_ns)
			show(assembler, producer, counter, counter->covered_until_ns, NAN);
		if (end_ns > counter->covered_until_ns)
			counter->covered_until_ns = end_ns;
	}
	show(assembler, producer, counter, record->ts_ns, record->value);
	producer->tally.kept++;
	producer->tally.gpu_samples += producer->pid == 0;
}

void
counters_end_all(struct assembler *assembler, struct assembled_producer *producer)
{
	for (struct counter_track *counter = ASSEMBLY_TAKE_ALL(producer->counters), *next; counter;
	     counter = next) {
		next = counter->hh.next;
		if (counter->earlier_ns && isfinite(counter->earlier_value) && producer->tally.kept)
			show(assembler, producer, counter, assembler->since_ns - 1,
			     counter->earlier_value);
		if (counter->covered_until_ns)
			show(assembler, producer, counter, counter->covered_until_ns, NAN);
		free(counter->category);
		free(counter->name);
		free(counter->unit);
		free(counter->subject_name);
		free(counter);
	}
}
