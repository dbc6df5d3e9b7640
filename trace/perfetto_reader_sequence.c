/* Each writer's interned data and packet defaults. */
#include <errno.h>

#include "trace/perfetto_reader_private.h"

struct string {
	struct id_entry entry;
	size_t length;
	char text[];
};

int
sequence_get(struct reader *reader, uint64_t id, struct sequence **out)
{
	void *sequence = id_map_find(reader->sequences, id);
	int r = 0;

	if (!sequence)
		r = reader_add_entry(reader, &reader->sequences, id, sizeof(**out), &sequence);
	*out = reader->last_sequence = sequence;
	return r;
}

void
sequence_release(void *sequence)
{
	for (size_t i = 0; i < N_STRING_TABLES; i++)
		id_map_clear(&((struct sequence *)sequence)->strings[i], NULL);
	id_map_clear(&((struct sequence *)sequence)->gpu_bindings, NULL);
	id_map_clear(&((struct sequence *)sequence)->gpu_contexts, NULL);
}

void
sequence_clear(struct reader *reader, struct sequence *sequence, bool is_intact)
{
	sequence_release(sequence);
	reader->memory_used -= sequence->interned_size;
	sequence->interned_size = 0;
	sequence->generation = ++reader->n_generations;
	sequence->is_intact = is_intact;
	memset(&sequence->defaults, 0, sizeof(sequence->defaults));
	/* A lost packet may have held a step of an incremental clock. */
	if (!is_intact) {
		memset(sequence->clocks, 0, sizeof(sequence->clocks));
		memset(&sequence->thread, 0, sizeof(sequence->thread));
	}
}

static void
read_event_defaults(struct sequence *sequence, struct wire_message message)
{
	size_t *n_extra = &sequence->defaults.n_extra_tracks;
	struct wire_field field;

	while (wire_next(&message, &field)) {
		if (field.tag == VARINT_FIELD(EVENT_TRACK))
			sequence->defaults.track_uuid = field.value;
		else if (field.tag == VARINT_FIELD(EVENT_EXTRA_TRACK) &&
			 *n_extra < MAX_EXTRA_COUNTERS)
			sequence->defaults.extra_tracks[(*n_extra)++] = field.value;
	}
}

void
sequence_read_defaults(struct sequence *sequence, struct wire_message message)
{
	struct wire_field field;

	memset(&sequence->defaults, 0, sizeof(sequence->defaults));
	while (wire_next(&message, &field)) {
		if (field.tag == VARINT_FIELD(DEFAULTS_CLOCK_ID))
			sequence->defaults.clock_id = field.value;
		else if (field.tag == BYTES_FIELD(DEFAULTS_TRACK_EVENT))
			read_event_defaults(sequence, wire_enter(&message, &field));
	}
}

int
sequence_add_string(struct reader *reader, struct sequence *sequence, enum string_table table,
		    uint64_t id, const char *text)
{
	size_t used_before = reader->memory_used, size = strlen(text) + 1;
	void *string;
	int r;

	/* As in Perfetto, an id keeps its first meaning. */
	if (reader->broken || id_map_find(sequence->strings[table], id))
		return 0;
	r = reader_add_entry(reader, &sequence->strings[table], id, sizeof(struct string) + size,
			     &string);
	if (r < 0)
		return r;
	memcpy(((struct string *)string)->text, text, size);
	((struct string *)string)->length = size - 1;
	sequence->interned_size += reader->memory_used - used_before;
	return 0;
}

static int
read_string(struct reader *reader, struct sequence *sequence, enum string_table table,
	    struct wire_message message)
{
	struct wire_field field;
	const char *text = "";
	uint64_t id = 0;

	while (wire_next(&message, &field)) {
		if (field.tag == VARINT_FIELD(ENTRY_ID))
			id = field.value;
		else if (field.tag == BYTES_FIELD(ENTRY_TEXT))
			text = reader_text(reader, &field);
	}
	return sequence_add_string(reader, sequence, table, id, text);
}

int
sequence_read_interned(struct reader *reader, struct sequence *sequence,
		       struct wire_message message)
{
	static const uint64_t tags[N_STRING_TABLES] = {
		[STRINGS_CATEGORIES] = BYTES_FIELD(INTERNED_CATEGORIES),
		[STRINGS_NAMES] = BYTES_FIELD(INTERNED_NAMES),
		[STRINGS_ARG_KEYS] = BYTES_FIELD(INTERNED_ARG_KEYS),
		[STRINGS_ARG_VALUES] = BYTES_FIELD(INTERNED_ARG_STRINGS),
		[STRINGS_GPU_LABELS] = BYTES_FIELD(INTERNED_GPU_LABELS),
	};
	struct wire_field field;
	int r = 0;

	while (r == 0 && wire_next(&message, &field)) {
		if (field.tag == BYTES_FIELD(INTERNED_GPU_DESCRIPTORS))
			r = gpu_read_interned(reader, sequence, wire_enter(&message, &field));
		else if (field.tag == BYTES_FIELD(INTERNED_GPU_CONTEXTS))
			r = queue_read_context(reader, sequence, wire_enter(&message, &field));
		for (unsigned table = 0; table < N_STRING_TABLES; table++)
			if (field.tag == tags[table])
				r = read_string(reader, sequence, table,
						wire_enter(&message, &field));
	}
	return r;
}

const char *
sequence_find_string(struct reader *reader, struct sequence *sequence, enum string_table table,
		     uint64_t id)
{
	const struct string *string = id_map_find(sequence->strings[table], id);

	if (LIKELY(string)) {
		reader->recent_strings[table][id % N_RECENT] =
			(struct recent_string){ sequence, sequence->generation, id, string->text,
						string->length };
		reader->repetition_left -= (int64_t)string->length;
		return string->text;
	}
	/* Dropping a begin instead would give its end to the wrong span. */
	reader->skipped[SKIP_NO_STRING]++;
	return "(unknown)";
}
