/*
 * json_reader.c feeds yajl, and json_reader_parse.c collects the members of one event at a time,
 * since they come in any order. json_reader_event.c gives that event to the builder, on a track
 * from json_reader_track.c. Whatever returns an int fails with a negative errno.
 */
#pragma once

#include <string.h>
#include <yajl/yajl_parse.h>

#include "base/text.h"
#include "trace/json_reader.h"
#include "trace/text_table.h"
#include "trace/timeline_builder.h"

/* With those of the objects around it. It bounds what a short input can make of a long key. */
#define MAX_NESTED_KEY 256

enum json_skip {
	JSON_SKIP_NO_EVENT,
	JSON_SKIP_NO_TIME,
	JSON_SKIP_NO_LENGTH,
	/* The rest feed no metric, and are only noted if all is to be kept. */
	JSON_SKIP_PHASE,
	JSON_SKIP_METADATA,
	JSON_SKIP_ARG,
	JSON_SKIP_FIELD,
	JSON_SKIP_SECTION,
	N_JSON_SKIPS,
};

enum value_type {
	VALUE_NULL,
	VALUE_FALSE,
	VALUE_TRUE,
	VALUE_NUMBER,
	VALUE_STRING,
	VALUE_OBJECT,
	VALUE_ARRAY,
};

enum field {
	FIELD_OTHER,
	FIELD_PHASE,
	FIELD_ARGS,
	FIELD_ID2,
	FIELD_HOLDER,
	/* times */
	FIELD_TS,
	FIELD_DUR,
	FIELD_TTS,
	FIELD_TDUR,
	/* owners */
	FIELD_PID,
	FIELD_TID,
	/* flags */
	FIELD_GAP,
	FIELD_FLOW_IN,
	FIELD_FLOW_OUT,
	/* texts */
	FIELD_NAME,
	FIELD_CATEGORY,
	FIELD_ID,
	FIELD_GLOBAL_ID,
	FIELD_LOCAL_ID,
	FIELD_BIND_ID,
	FIELD_BINDING,
	FIELD_SCOPE,
	FIELD_UNIT,
	N_FIELDS,
};

/* Terminated, in the event's `bytes`, and not yet known to be UTF-8. */
struct slice {
	size_t offset, length;
};

struct raw_arg {
	struct slice key, value;
	enum value_type type;
	bool is_nested;
};

/* A pid or a tid: its number, or this plus the number of its text. */
#define OWNER_TEXT (INT64_C(1) << 32)

struct raw_event {
	uint32_t present; /* a bit for each field; a flag is present if it is true */
	char phase;
	uint32_t holder;
	int64_t pid, tid;
	union {
		int64_t ns;
		struct slice text;
	} fields[N_FIELDS];
	ARRAY_OF(struct raw_arg) args;
	ARRAY_OF(char) bytes;
	uint64_t n_lost_args, n_other_fields;
};

/* What the parser is directly inside of. */
enum json_context {
	IN_NOTHING,
	IN_DOCUMENT,
	IN_OTHER_DATA,
	IN_CLOCK_LIST,
	IN_CLOCKS,
	IN_EVENTS,
	IN_EVENT,
	IN_ID2,
	IN_ARGS,
};

enum json_section {
	SECTION_OTHER,
	SECTION_EVENTS,
	SECTION_CLOCKS,
	SECTION_OTHER_DATA,
	SECTION_ORIGIN, /* within otherData */
};

/* An object or an array within `args`. */
struct arg_level {
	struct slice key;
	size_t n_items;
	bool is_array;
};

/* What tells a track from all others. It has no padding. */
struct track_key {
	int64_t pid, tid;
	uint32_t kind, holder;
	uint32_t name, series, id; /* numbers of texts, plus one */
	uint32_t unused;
};

struct json_reader {
	struct timeline_builder *builder;
	bool keeps_all;
	int error; /* of a callback */
	uint64_t skipped[N_JSON_SKIPS];

	enum json_context context;
	enum json_section section; /* of the last key outside the events */
	enum field field;          /* of the last key of an event */
	bool has_new_token;
	unsigned depth, n_skipped_levels;
	bool is_object, has_event_list, has_phase;
	char first_key[64];
	struct trace_clocks clocks; /* the snapshot at hand */
	uint64_t *clock;            /* the one of them that the last key names, or NULL */

	struct raw_event event;
	struct slice arg_key;
	struct arg_level arg_levels[MAX_NESTED_KEY + 1];
	size_t n_arg_levels;

	struct text_table tracks; /* by track_key; a number here is the track's index */
	struct track_key last_thread_key;
	uint32_t last_thread;
	struct text_table groups, flow_ids;
	ARRAY_OF(char) group_key;
};

extern const yajl_callbacks json_reader_callbacks;

static inline bool
event_has(const struct raw_event *event, enum field field)
{
	return event->present & 1U << field;
}

static inline char *
event_text(const struct raw_event *event, struct slice slice)
{
	return event->bytes.items + slice.offset;
}

static inline bool
event_text_is(const struct raw_event *event, struct slice slice, const char *text)
{
	return slice.length == strlen(text) &&
	       memcmp(event_text(event, slice), text, strlen(text)) == 0;
}

/* An absent one is empty. */
static inline struct slice
event_field(const struct raw_event *event, enum field field)
{
	return event_has(event, field) ? event->fields[field].text : (struct slice){ 0, 0 };
}

/* Gives the number of the builder's copy. */
static inline int
json_keep_text(struct json_reader *reader, struct slice slice, uint32_t *out)
{
	char *text = event_text(&reader->event, slice);

	/* The builder has only good texts, so one that it knows needs no check. */
	*out = timeline_builder_find_text(reader->builder, text, slice.length);
	if (LIKELY(*out != TEXT_NOT_FOUND))
		return 0;
	text_make_utf8(text, slice.length);
	return timeline_builder_text(reader->builder, text, slice.length, out) < 0 ? -ENOMEM : 0;
}

int json_event_add(struct json_reader *reader);

/* These give a track for the event at hand, and make it if need be. */
int json_track_of_process(struct json_reader *reader, uint32_t *out);
int json_track_of_thread(struct json_reader *reader, uint32_t *out);
int json_track_of_machine(struct json_reader *reader, uint32_t *out);
int json_track_of_async(struct json_reader *reader, uint32_t name, uint32_t *out);
/* The last three are numbers of texts, plus one; the series and the id may be 0 for none. */
int json_track_of_counter(struct json_reader *reader, uint32_t name, uint32_t series, uint32_t id,
			  uint32_t *out);

/* Gives numbers to the pids and tids that are none. */
int json_tracks_finish(struct json_reader *reader);
