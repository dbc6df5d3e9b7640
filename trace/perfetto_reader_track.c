/*
 * Track descriptors. Perfetto lets a child come before its parent, and a thread have no process
 * track at all; the event model allows neither. So such a track waits for its first event, and a
 * process that is still missing then gets a stand-in.
 */
#include <errno.h>

#include "trace/perfetto_reader_private.h"

#define MAX_ANCESTORS 100 /* Perfetto's own limit */

/* Makes a stand-in's id out of its pid. */
#define STAND_IN_SALT UINT64_C(0x6a75646400000000)

/* The latest track of a pid or a tid. */
struct holder {
	struct id_entry entry;
	struct track *track;
};

static void
read_process(struct reader *reader, struct trace_track *model, struct wire_message message)
{
	struct wire_field field;

	model->kind = TRACE_TRACK_PROCESS;
	while (wire_next(&message, &field)) {
		if (field.tag == VARINT_FIELD(PROCESS_PID))
			model->pid = (int32_t)field.value;
		else if (field.tag == BYTES_FIELD(PROCESS_NAME))
			model->name = reader_text(reader, &field);
	}
}

static void
read_thread(struct reader *reader, struct trace_track *model, struct wire_message message)
{
	struct wire_field field;

	model->kind = TRACE_TRACK_THREAD;
	while (wire_next(&message, &field)) {
		if (field.tag == VARINT_FIELD(THREAD_PID))
			model->pid = (int32_t)field.value;
		else if (field.tag == VARINT_FIELD(THREAD_TID))
			model->tid = (int32_t)field.value;
		else if (field.tag == BYTES_FIELD(THREAD_NAME))
			model->name = reader_text(reader, &field);
	}
}

static void
read_counter(struct reader *reader, struct track *track, struct wire_message message)
{
	static const char *const units[] = PERFETTO_UNITS;
	struct wire_field field;

	track->model.kind = TRACE_TRACK_COUNTER;
	while (wire_next(&message, &field)) {
		if (field.tag == VARINT_FIELD(COUNTER_TYPE))
			track->is_thread_time = field.value == COUNTER_TYPE_THREAD_TIME;
		else if (field.tag == VARINT_FIELD(COUNTER_UNIT) && field.value > 0 &&
			 field.value < ARRAY_SIZE(units))
			track->model.unit = units[field.value];
		else if (field.tag == BYTES_FIELD(COUNTER_UNIT_NAME))
			track->model.unit = reader_text(reader, &field);
		else if (field.tag == VARINT_FIELD(COUNTER_MULTIPLIER) && (int64_t)field.value > 0)
			track->multiplier = field.value;
		else if (field.tag == VARINT_FIELD(COUNTER_IS_INCREMENTAL))
			track->is_incremental = field.value != 0;
	}
}

/* The model's name stays NULL if the descriptor has none. */
static void
read_descriptor(struct reader *reader, struct sequence *sequence, struct track *track,
		struct wire_message message)
{
	struct wire_field field;

	while (wire_next(&message, &field)) {
		switch (field.tag) {
		case VARINT_FIELD(TRACK_UUID):
			track->model.id = field.value;
			break;
		case VARINT_FIELD(TRACK_PARENT):
			track->parent_uuid = field.value;
			break;
		case BYTES_FIELD(TRACK_NAME):
		case BYTES_FIELD(TRACK_STATIC_NAME):
		case BYTES_FIELD(TRACK_ATRACE_NAME):
			if (!track->model.name)
				track->model.name = reader_text(reader, &field);
			break;
		case BYTES_FIELD(TRACK_PROCESS):
			read_process(reader, &track->model, wire_enter(&message, &field));
			break;
		case BYTES_FIELD(TRACK_THREAD):
			read_thread(reader, &track->model, wire_enter(&message, &field));
			legacy_read_thread(sequence, wire_enter(&message, &field));
			break;
		case BYTES_FIELD(TRACK_COUNTER):
			read_counter(reader, track, wire_enter(&message, &field));
			break;
		default:
			break;
		}
	}
}

static int
replace_text(struct reader *reader, char **kept, const char *text)
{
	int r = reader_charge(reader, strlen(text));
	char *copy;

	if (r < 0)
		return r;
	copy = strdup(text);
	if (!copy)
		return -ENOMEM;
	reader->memory_used -= *kept ? strlen(*kept) : 0;
	free(*kept);
	*kept = copy;
	return 0;
}

static int
set_texts(struct reader *reader, struct track *track, const struct trace_track *described)
{
	int r = replace_text(reader, &track->unit, described->unit);

	if (r == 0 && (described->name || !track->name))
		r = replace_text(reader, &track->name, described->name ? described->name : "");
	track->model.name = track->name;
	track->model.unit = track->unit;
	return r;
}

void
track_release(void *track)
{
	free(((struct track *)track)->name);
	free(((struct track *)track)->unit);
}

static int
send_track(struct reader *reader, struct track *track)
{
	int r = reader_start(reader);

	track->is_declared = true;
	if (r == 0)
		r = reader->sink->track(reader->sink, &track->model);
	return r < 0 ? r : held_send(reader, track);
}

static struct track *
holder_of(struct reader *reader, int32_t pid)
{
	struct holder *holder = id_map_find(reader->pid_holders, (uint32_t)pid);

	return holder ? holder->track : NULL;
}

static int
set_holder(struct reader *reader, struct id_entry **map, uint64_t key, struct track *track)
{
	void *holder = id_map_find(*map, key);
	int r = holder ? 0 : reader_add_entry(reader, map, key, sizeof(struct holder), &holder);

	if (r == 0)
		((struct holder *)holder)->track = track;
	return r;
}

static uint64_t
thread_key(int32_t pid, int32_t tid)
{
	return (uint64_t)(uint32_t)pid << 32 | (uint32_t)tid;
}

static int
declare_process(struct reader *reader, struct track *process)
{
	struct track *previous = holder_of(reader, process->model.pid);
	int r = set_holder(reader, &reader->pid_holders, (uint32_t)process->model.pid, process);

	if (r < 0)
		return r;
	/* To the sink, this only names the stand-in. */
	if (previous && previous->is_stand_in) {
		process->model.id = previous->model.id;
		process->model.ts_ns = previous->model.ts_ns;
	}
	return send_track(reader, process);
}

static int
add_track(struct reader *reader, const struct track *described, struct track **out)
{
	struct id_entry entry;
	void *added;
	int r = reader_add_entry(reader, &reader->tracks, described->model.id, sizeof(**out),
				 &added);

	if (r < 0)
		return r;
	*out = added;
	entry = (*out)->entry;
	**out = *described;
	(*out)->entry = entry;
	if (described->model.kind == TRACE_TRACK_THREAD)
		r = set_holder(reader, &reader->tid_holders,
			       thread_key(described->model.pid, described->model.tid), *out);
	return r < 0 ? r : set_texts(reader, *out, &described->model);
}

static int
add_stand_in(struct reader *reader, const struct trace_track *member, struct track **out)
{
	struct track described = {
		.is_stand_in = true,
		.model = { .id = STAND_IN_SALT | (uint32_t)member->pid,
			   .ts_ns = member->ts_ns,
			   .kind = TRACE_TRACK_PROCESS,
			   .pid = member->pid,
			   .unit = "" },
	};
	int r;

	while (id_map_find(reader->tracks, described.model.id))
		described.model.id = described.model.id * UINT64_C(0x9e3779b97f4a7c15) | 1;
	r = add_track(reader, &described, out);
	return r < 0 ? r : declare_process(reader, *out);
}

static int
declare_thread(struct reader *reader, struct track *thread)
{
	struct track *process = id_map_find(reader->tracks, thread->parent_uuid);
	int r = 0;

	if (!process || process->model.kind != TRACE_TRACK_PROCESS ||
	    process->model.pid != thread->model.pid)
		process = holder_of(reader, thread->model.pid);
	if (!process)
		r = add_stand_in(reader, &thread->model, &process);
	if (r < 0)
		return r;
	thread->model.parent_id = process->model.id;
	return send_track(reader, thread);
}

static int
declare_one(struct reader *reader, struct track *track)
{
	const struct track *parent = id_map_find(reader->tracks, track->parent_uuid);

	if (track->model.kind == TRACE_TRACK_PROCESS)
		return declare_process(reader, track);
	if (track->model.kind == TRACE_TRACK_THREAD)
		return declare_thread(reader, track);
	if (parent && parent->is_declared) {
		track->model.parent_id = parent->model.id;
		track->model.pid = parent->model.pid;
	} else if (track->parent_uuid) {
		reader->skipped[SKIP_NO_PARENT]++;
	}
	return send_track(reader, track);
}

int
track_declare(struct reader *reader, struct track *track)
{
	struct track *waiting[MAX_ANCESTORS];
	size_t count = 0;
	int r = 0;

	/* Parents may form a loop. */
	while (track && !track->is_declared && !track->is_thread_time && count < MAX_ANCESTORS) {
		waiting[count++] = track;
		track = id_map_find(reader->tracks, track->parent_uuid);
	}
	while (r == 0 && count-- > 0)
		if (!waiting[count]->is_declared)
			r = declare_one(reader, waiting[count]);
	return r;
}

static bool
is_same_track(const struct track *a, const struct track *b)
{
	bool has_own_pid =
		a->model.kind == TRACE_TRACK_PROCESS || a->model.kind == TRACE_TRACK_THREAD;

	return a->model.kind == b->model.kind && a->parent_uuid == b->parent_uuid &&
	       a->model.tid == b->model.tid && (!has_own_pid || a->model.pid == b->model.pid);
}

static int
rename_track(struct reader *reader, struct track *track, const struct track *described)
{
	int r;

	if (!is_same_track(track, described)) {
		reader->skipped[SKIP_TRACK_CONFLICT]++;
		return 0;
	}
	r = set_texts(reader, track, &described->model);
	return r == 0 && track->is_declared ? send_track(reader, track) : r;
}

int
track_read(struct reader *reader, struct sequence *sequence, uint64_t ts_ns,
	   struct wire_message message)
{
	struct track described = {
		.model = { .kind = TRACE_TRACK_LANE, .ts_ns = ts_ns, .unit = "" },
		.multiplier = 1,
	};
	struct track *track, *parent;
	int r;

	read_descriptor(reader, sequence, &described, message);
	/* Track 0 only says how a viewer should order the others. */
	if (reader->broken || described.model.id == 0)
		return 0;
	track = id_map_find(reader->tracks, described.model.id);
	if (track)
		return rename_track(reader, track, &described);
	r = add_track(reader, &described, &track);
	if (r < 0)
		return r;
	parent = id_map_find(reader->tracks, track->parent_uuid);
	if (track->parent_uuid && !(parent && parent->is_declared) &&
	    track->model.kind != TRACE_TRACK_PROCESS)
		return 0;
	return track_declare(reader, track);
}

int
track_make(struct reader *reader, uint64_t uuid, const struct track *parent,
	   struct trace_track model, struct track **out)
{
	struct track described = { .model = model, .multiplier = 1 };

	*out = id_map_find(reader->tracks, uuid);
	if (*out)
		return 0;
	described.model.id = uuid;
	described.model.unit = model.unit ? model.unit : "";
	described.parent_uuid = parent ? parent->entry.id : 0;
	return add_track(reader, &described, out);
}

int
track_of_thread(struct reader *reader, int32_t pid, int32_t tid, uint64_t ts_ns, struct track **out)
{
	struct trace_track model = {
		.kind = TRACE_TRACK_THREAD, .ts_ns = ts_ns, .pid = pid, .tid = tid
	};
	struct holder *holder = id_map_find(reader->tid_holders, thread_key(pid, tid));
	int r = 0;

	if (holder)
		*out = holder->track;
	else
		r = track_make(reader, id_mix(MADE_THREAD, thread_key(pid, tid)), NULL, model, out);
	return r < 0 ? r : track_declare(reader, *out);
}

int
track_of_process(struct reader *reader, int32_t pid, uint64_t ts_ns, struct track **out)
{
	*out = holder_of(reader, pid);
	return *out ? 0
		    : add_stand_in(reader, &(struct trace_track){ .ts_ns = ts_ns, .pid = pid },
				   out);
}

struct track *
track_process(struct reader *reader, const struct track *track)
{
	return track && track->model.pid ? holder_of(reader, track->model.pid) : NULL;
}

int
track_set_name(struct reader *reader, struct track *track, const char *name)
{
	int r = replace_text(reader, &track->name, name);

	track->model.name = track->name;
	return r < 0 ? r : send_track(reader, track);
}

int
track_read_old(struct reader *reader, struct sequence *sequence, uint64_t tag, uint64_t ts_ns,
	       struct wire_message message)
{
	struct trace_track model = { .ts_ns = ts_ns };
	bool is_thread = tag == BYTES_FIELD(PACKET_THREAD_DESCRIPTOR);
	struct track *track;
	int r = 0;

	(is_thread ? read_thread : read_process)(reader, &model, message);
	if (reader->broken)
		return 0;
	if (is_thread) {
		legacy_read_thread(sequence, message);
		r = track_of_thread(reader, model.pid, model.tid, ts_ns, &track);
	} else {
		r = track_of_process(reader, model.pid, ts_ns, &track);
	}
	return r < 0 || !model.name ? r : track_set_name(reader, track, model.name);
}
