/* JSON declares no tracks, so each is made when an event first needs it. */
#include "trace/json_reader_private.h"
#include "trace/json_writer.h"

/* Above Linux's pids, and below the tids of lanes. */
#define FIRST_MADE_UP_ID 900000000
/* A tid above those of lanes is a thread's again, as the hashes and addresses of some writers are.
 */
#define LAST_LANE_TID (JSON_FIRST_LANE_TID + 9999999)
/* It bounds what a short input can make of a counter with a long name and many series. */
#define MAX_COUNTER_NAME 1024

static bool
find(const struct json_reader *reader, const struct track_key *key, uint32_t *out)
{
	*out = text_table_find(&reader->tracks, key, sizeof(*key));
	return *out != TEXT_NOT_FOUND;
}

static struct track_key
key_in_process(const struct json_reader *reader, enum trace_track_kind kind)
{
	return (struct track_key){ .kind = kind,
				   .pid = reader->event.pid,
				   .holder = reader->event.holder };
}

static const char *
owner_name(const struct json_reader *reader, int64_t owner)
{
	if (owner < OWNER_TEXT)
		return "";
	return timeline_builder_text_at(reader->builder, (uint32_t)(owner - OWNER_TEXT));
}

/* Its pid and tid are set at the end. */
static int
declare(struct json_reader *reader, const struct track_key *key, struct trace_track model,
	uint32_t *out)
{
	const struct raw_event *event = &reader->event;

	model.kind = key->kind;
	if (event_has(event, FIELD_TS))
		model.ts_ns = (uint64_t)MIN(MAX(event->fields[FIELD_TS].ns, 0), TIMELINE_MAX_NS);
	if (text_table_add(&reader->tracks, key, sizeof(*key), out) < 0)
		return -ENOMEM;
	return timeline_builder_track(reader->builder, &model, out);
}

int
json_track_of_process(struct json_reader *reader, uint32_t *out)
{
	struct track_key key = key_in_process(reader, TRACE_TRACK_PROCESS);

	if (find(reader, &key, out))
		return 0;
	return declare(reader, &key, (struct trace_track){ .name = owner_name(reader, key.pid) },
		       out);
}

/* Only a thread needs a process; the other tracks of pid 0 are machine-wide. */
static int
declare_child(struct json_reader *reader, const struct track_key *key, const char *name,
	      const char *unit, uint32_t *out)
{
	uint32_t parent = TIMELINE_NO_TRACK;

	if ((key->kind == TRACE_TRACK_THREAD || key->pid != 0 || key->holder != 0) &&
	    json_track_of_process(reader, &parent) < 0)
		return -ENOMEM;
	return declare(reader, key,
		       (struct trace_track){ .parent_id = parent + 1U, .name = name, .unit = unit },
		       out);
}

static bool
is_lane(int64_t tid)
{
	return tid >= JSON_FIRST_LANE_TID && tid <= LAST_LANE_TID;
}

int
json_track_of_thread(struct json_reader *reader, uint32_t *out)
{
	const struct raw_event *event = &reader->event;
	struct track_key *key = &reader->last_thread_key;

	if (key->tid != event->tid || key->pid != event->pid || key->holder != event->holder ||
	    reader->last_thread == TIMELINE_NO_TRACK) {
		*key = key_in_process(reader,
				      is_lane(event->tid) ? TRACE_TRACK_LANE : TRACE_TRACK_THREAD);
		key->tid = event->tid;
		if (!find(reader, key, &reader->last_thread) &&
		    declare_child(reader, key, owner_name(reader, key->tid), "",
				  &reader->last_thread) < 0)
			return -ENOMEM;
	}
	*out = reader->last_thread;
	return 0;
}

int
json_track_of_machine(struct json_reader *reader, uint32_t *out)
{
	static const struct track_key key = { .kind = TRACE_TRACK_LANE };

	return find(reader, &key, out) ? 0 : declare_child(reader, &key, "global", "", out);
}

int
json_track_of_async(struct json_reader *reader, uint32_t name, uint32_t *out)
{
	struct track_key key = key_in_process(reader, TRACE_TRACK_LANE);

	if (is_lane(reader->event.tid))
		return json_track_of_thread(reader, out);
	key.name = name + 1;
	if (find(reader, &key, out))
		return 0;
	return declare_child(reader, &key, timeline_builder_text_at(reader->builder, name), "",
			     out);
}

static int
declare_counter(struct json_reader *reader, const struct track_key *key, uint32_t *out)
{
	const char *name = timeline_builder_text_at(reader->builder, key->name - 1);
	struct slice unit = event_field(&reader->event, FIELD_UNIT);
	char short_unit[MAX_COUNTER_NAME];
	autofree char *joined = NULL;

	text_copy_utf8(short_unit, sizeof(short_unit), event_text(&reader->event, unit));
	if (key->series &&
	    asprintf(&joined, "%.*s%s%s", (int)text_cut_length(name, MAX_COUNTER_NAME), name,
		     name[0] ? " " : "",
		     timeline_builder_text_at(reader->builder, key->series - 1)) < 0) {
		joined = NULL;
		return -ENOMEM;
	}
	return declare_child(reader, key, joined ? joined : name, short_unit, out);
}

int
json_track_of_counter(struct json_reader *reader, uint32_t name, uint32_t series, uint32_t id,
		      uint32_t *out)
{
	struct track_key key = key_in_process(reader, TRACE_TRACK_COUNTER);

	key.name = name;
	key.series = series;
	key.id = id;
	return find(reader, &key, out) ? 0 : declare_counter(reader, &key, out);
}

static struct track_key
key_of(const struct json_reader *reader, size_t track)
{
	struct track_key key;

	memcpy(&key, reader->tracks.texts.items[track], sizeof(key));
	return key;
}

static int
list_owners(const struct json_reader *reader, struct text_table *taken)
{
	uint32_t unused;

	for (size_t i = 0; i < reader->tracks.texts.count; i++) {
		struct track_key key = key_of(reader, i);

		if (text_table_add(taken, &key.pid, sizeof(key.pid), &unused) < 0 ||
		    text_table_add(taken, &key.tid, sizeof(key.tid), &unused) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int32_t
number_owner(int64_t owner, const struct text_table *taken, int64_t *next)
{
	if (owner < OWNER_TEXT)
		return (int32_t)owner;
	while (text_table_find(taken, next, sizeof(*next)) != TEXT_NOT_FOUND)
		++*next;
	return (int32_t)(*next)++;
}

int
json_tracks_finish(struct json_reader *reader)
{
	struct timeline_track *tracks = timeline_builder_peek(reader->builder)->tracks.items;
	CLEANUP(text_table_deinit) struct text_table taken = { 0 };
	int64_t next = FIRST_MADE_UP_ID;

	if (list_owners(reader, &taken) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < reader->tracks.texts.count; i++) {
		struct trace_track *model = &tracks[i].model;
		struct track_key key = key_of(reader, i);

		if (model->kind == TRACE_TRACK_PROCESS)
			model->pid = number_owner(key.pid, &taken, &next);
		else if (model->parent_id)
			model->pid = tracks[model->parent_id - 1].model.pid;
		if (model->kind == TRACE_TRACK_THREAD)
			model->tid = number_owner(key.tid, &taken, &next);
	}
	return 0;
}
