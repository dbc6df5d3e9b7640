/* Tracks and their processes, and the small things that every part of the assembler needs. */
#include "base/macros.h"
#include "trace/ring/assembly.h"

/* Each name takes memory until the trace ends. Past the total, only apps with few get more. */
#define NAMED_TRACKS_PER_APP 4096
#define NAMED_TRACKS_IN_ALL 16384
#define NAMED_TRACKS_FEW 64

/* The latest holder of a pid. */
struct process_track {
	int32_t pid;
	uint64_t track_id;
	bool has_producer;
	char *name;
	UT_hash_handle hh;
};

void
key_init(struct key *key, uint64_t number, const char *first, const char *second)
{
	const size_t room = (sizeof(key->bytes) - sizeof(number)) / 2 - 1;
	const char *parts[] = { first, second };

	memcpy(key->bytes, &number, sizeof(number));
	key->length = sizeof(number);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		size_t length = strnlen(parts[i], room);

		memcpy(key->bytes + key->length, parts[i], length);
		key->length += length;
		key->bytes[key->length++] = '\0';
	}
}

void *
assembly_allocate(struct assembler *assembler, size_t size, const struct key *key)
{
	char *memory = calloc(1, size + (key ? key->length : 0));

	if (!memory)
		assembler->error = -ENOMEM;
	else if (key)
		memcpy(memory + size, key->bytes, key->length);
	return memory;
}

bool
assembly_set_text(struct assembler *assembler, char **text, const char *value)
{
	char *copy;

	if (*text && strcmp(*text, value) == 0)
		return false;
	copy = strdup(value);
	if (!copy) {
		assembler->error = -ENOMEM;
		return false;
	}
	free(*text);
	*text = copy;
	return true;
}

uint64_t
declare_track(struct assembler *assembler, struct trace_track track)
{
	if (track.id == 0)
		track.id = ++assembler->n_tracks;
	if (!track.unit)
		track.unit = "";
	if (assembler->error == 0)
		assembler->error = assembler->sink->track(assembler->sink, &track);
	return track.id;
}

void
retire_track(struct assembler *assembler, uint64_t id)
{
	if (assembler->error == 0 && assembler->sink->retire_track)
		assembler->sink->retire_track(assembler->sink, id);
}

/*
 * A second producer with one pid is a new process: the first has called exec, or is long gone.
 * What a source says about a pid goes to its latest holder.
 */
static uint64_t
process_track_id(struct assembler *assembler, int32_t pid, const char *name, bool is_producer,
		 uint64_t ts_ns)
{
	struct process_track *process;

	HASH_FIND(hh, assembler->processes, &pid, sizeof(pid), process);
	if (!process && (process = assembly_allocate(assembler, sizeof(*process), NULL))) {
		process->pid = pid;
		ASSEMBLY_ADD(assembler, assembler->processes, process, &process->pid, sizeof(pid));
	}
	if (!process)
		return 0;
	if (process->has_producer && !is_producer)
		return process->track_id;
	if (process->has_producer)
		process->track_id = 0;
	process->has_producer = is_producer;
	if (assembly_set_text(assembler, &process->name, name) || !process->track_id)
		process->track_id = declare_track(assembler, (struct trace_track){
								     .id = process->track_id,
								     .kind = TRACE_TRACK_PROCESS,
								     .ts_ns = ts_ns,
								     .pid = pid,
								     .name = name,
							     });
	return process->track_id;
}

struct trace_track
track_for(struct assembler *assembler, struct assembled_producer *producer,
	  const struct record *record, enum trace_track_kind kind, const char *name)
{
	struct trace_track track = { .kind = kind, .ts_ns = record->ts_ns, .name = name };

	if (producer->pid) {
		if (!producer->process_track_id)
			producer->process_track_id = process_track_id(
				assembler, producer->pid, producer->name, true, record->ts_ns);
		track.pid = producer->pid;
		track.parent_id = producer->process_track_id;
	} else if (record->subject_pid) {
		track.pid = record->subject_pid;
		track.parent_id = process_track_id(assembler, record->subject_pid,
						   record->subject_name, false, record->ts_ns);
	}
	return track;
}

bool
tracks_admit_name(struct assembler *assembler, struct assembled_producer *producer)
{
	bool is_crowded = assembler->n_named_tracks >= NAMED_TRACKS_IN_ALL;

	if (!producer->pid)
		return true;
	if (producer->n_named_tracks >= (is_crowded ? NAMED_TRACKS_FEW : NAMED_TRACKS_PER_APP))
		return false;
	producer->n_named_tracks++;
	assembler->n_named_tracks++;
	return true;
}

void
tracks_free(struct assembler *assembler)
{
	for (struct process_track *process = ASSEMBLY_TAKE_ALL(assembler->processes), *next;
	     process; process = next) {
		next = process->hh.next;
		free(process->name);
		free(process);
	}
}

static ALWAYS_INLINE void
emit_as(struct assembler *assembler, const struct assembled_producer *producer,
	const struct record *record, enum trace_event_type type, uint64_t track_id,
	const struct trace_track *queue)
{
	bool is_end = type == TRACE_END;
	struct trace_flow flows[RECORD_ARGS_MAX];
	struct trace_event event = {
		.type = type,
		.ts_ns = record->ts_ns,
		.track_id = track_id,
		.category = is_end ? "" : record->category,
		.name = is_end ? "" : record->name,
		.args = record->args,
		.n_args = record->n_args,
		.flows = flows,
		.n_flows = is_end ? 0 : record->n_flows,
		.has_thread_time = record->thread_time_ns != 0,
		.thread_time_ns = record->thread_time_ns,
		.is_whole = queue != NULL,
		.duration_ns = queue ? record->duration_ns : 0,
		.gpu_queue = queue,
	};

	/* A flow's id is the process's own, but in a trace ids are global. */
	for (size_t i = 0; i < event.n_flows; i++)
		flows[i] = (struct trace_flow){ record->flows[i].id +
							producer->id * 0x9e3779b97f4a7c15U,
						record->flows[i].ends };
	emit(assembler, &event);
}

void
emit_record(struct assembler *assembler, const struct assembled_producer *producer,
	    const struct record *record, enum trace_event_type type, uint64_t track_id)
{
	emit_as(assembler, producer, record, type, track_id, NULL);
}

void
emit_stage(struct assembler *assembler, const struct assembled_producer *producer,
	   const struct record *record, const struct trace_track *queue, uint64_t track_id)
{
	emit_as(assembler, producer, record, TRACE_BEGIN, track_id, queue);
}

struct record
dropped_mark(const struct record *record, struct trace_arg *count)
{
	*count = TRACE_UINT("count", record->id);
	return (struct record){ .ts_ns = record->ts_ns,
				.category = CATEGORY_JUDDER,
				.name = "events dropped",
				.args = count,
				.n_args = 1 };
}
