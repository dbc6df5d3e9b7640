/*
 * Events that come before their track's descriptor. Perfetto reads all descriptors first; here such
 * events wait for theirs. If none comes, they get a machine-wide track without a name, as they do
 * in Perfetto.
 */
#include "trace/event_copy.h"
#include "trace/perfetto_reader_private.h"

#define MAX_HELD_SIZE ((size_t)32 << 20)

struct held {
	struct id_entry entry; /* the track's uuid */
	ARRAY_OF(struct trace_event *) events;
};

void
held_release(void *entry)
{
	struct held *held = entry;

	ARRAY_FOR_EACH (event, &held->events)
		free(*event);
	free(held->events.items);
	memset(&held->events, 0, sizeof(held->events));
}

int
held_send(struct reader *reader, struct track *track)
{
	struct held *held = id_map_find(reader->held, track->entry.id);
	int r = 0;

	if (!held)
		return 0;
	for (size_t i = 0; r == 0 && i < held->events.count; i++) {
		reader->held_size -= trace_event_size(held->events.items[i]);
		r = event_send(reader, track, held->events.items[i]);
	}
	held_release(held);
	return r;
}

int
held_send_all(struct reader *reader)
{
	int r = 0;

	for (struct id_entry *held = reader->held; r == 0 && held; held = held->hh.next) {
		struct track *track = id_map_find(reader->tracks, held->id);

		if (!track) {
			reader->skipped[SKIP_NO_DESCRIPTOR]++;
			r = track_make(reader, held->id, NULL,
				       (struct trace_track){ .kind = TRACE_TRACK_LANE }, &track);
		}
		if (r == 0)
			r = track_declare(reader, track);
		if (r == 0)
			r = held_send(reader, track);
	}
	id_map_clear(&reader->held, held_release);
	reader->held_size = 0;
	return r;
}

int
held_add(struct reader *reader, uint64_t uuid, const struct trace_event *event)
{
	struct held *held = id_map_find(reader->held, uuid);
	struct trace_event *copy;

	if (!held) {
		held = id_map_add(&reader->held, uuid, sizeof(*held));
		reader->held_size += sizeof(*held);
	}
	copy = held ? trace_event_copy(event) : NULL;
	if (!copy || ARRAY_APPEND(&held->events, copy) < 0) {
		free(copy);
		return -ENOMEM;
	}
	reader->held_size += trace_event_size(event);
	return reader->held_size > MAX_HELD_SIZE ? held_send_all(reader) : 0;
}
