/*
 * Chrome's legacy events: those of its JSON format, wrapped in track events. They have a phase
 * in place of a type, and may be placed by pid, tid and id in place of a track.
 */
#include <math.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "trace/perfetto_reader_private.h"

struct legacy {
	uint64_t phase, duration_us, thread_duration_us, id, instant_scope;
	uint64_t bind_id, flow_direction;
	const char *id_scope;
	int32_t pid, tid; /* 0 unless they override the writer's */
	bool has_duration, has_thread_duration, has_id, is_local_id;
};

void
legacy_read_thread(struct sequence *sequence, struct wire_message message)
{
	struct wire_field field;

	memset(&sequence->thread, 0, sizeof(sequence->thread));
	sequence->thread.is_known = true;
	while (wire_next(&message, &field)) {
		if (field.tag == VARINT_FIELD(THREAD_PID))
			sequence->thread.pid = (int32_t)field.value;
		else if (field.tag == VARINT_FIELD(THREAD_TID))
			sequence->thread.tid = (int32_t)field.value;
		else if (field.tag == VARINT_FIELD(THREAD_REFERENCE_US))
			sequence->thread.ts_us = field.value;
		else if (field.tag == VARINT_FIELD(THREAD_REFERENCE_THREAD_TIME_US))
			sequence->thread.thread_time_us = field.value;
	}
}

static void
read_legacy(struct draft *draft, struct legacy *legacy)
{
	struct wire_message message = draft->legacy;
	struct wire_field field;

	while (wire_next(&message, &field)) {
		switch (field.tag) {
		case VARINT_FIELD(LEGACY_NAME_ID):
			draft->event.name = sequence_string(draft->reader, draft->sequence,
							    STRINGS_NAMES, field.value);
			break;
		case VARINT_FIELD(LEGACY_PHASE):
			legacy->phase = field.value;
			break;
		case VARINT_FIELD(LEGACY_DURATION_US):
			legacy->duration_us = field.value;
			legacy->has_duration = field.value <= INT64_MAX / NS_PER_US;
			break;
		case VARINT_FIELD(LEGACY_THREAD_DURATION_US):
			legacy->thread_duration_us = field.value;
			legacy->has_thread_duration = field.value <= INT64_MAX / NS_PER_US;
			break;
		case VARINT_FIELD(LEGACY_ID):
		case VARINT_FIELD(LEGACY_LOCAL_ID):
		case VARINT_FIELD(LEGACY_GLOBAL_ID):
			legacy->id = field.value;
			legacy->has_id = true;
			legacy->is_local_id = field.tag == VARINT_FIELD(LEGACY_LOCAL_ID);
			break;
		case BYTES_FIELD(LEGACY_ID_SCOPE):
			legacy->id_scope = reader_text(draft->reader, &field);
			break;
		case VARINT_FIELD(LEGACY_BIND_ID):
			legacy->bind_id = field.value;
			break;
		case VARINT_FIELD(LEGACY_FLOW_DIRECTION):
			legacy->flow_direction = field.value;
			break;
		case VARINT_FIELD(LEGACY_INSTANT_SCOPE):
			legacy->instant_scope = field.value;
			break;
		case VARINT_FIELD(LEGACY_PID):
			legacy->pid = (int32_t)field.value;
			break;
		case VARINT_FIELD(LEGACY_TID):
			legacy->tid = (int32_t)field.value;
			break;
		default:
			break;
		}
	}
}

/* The track that the event names, or else its writer's thread. NULL if neither is described. */
static int
find_origin(struct draft *draft, const struct legacy *legacy, struct track **out)
{
	const struct sequence *sequence = draft->sequence;
	int32_t pid = legacy->pid ? legacy->pid : sequence->thread.pid;
	int32_t tid = legacy->pid ? legacy->pid : sequence->thread.tid;

	*out = NULL;
	if (draft->track_uuid) {
		*out = id_map_find(draft->reader->tracks, draft->track_uuid);
		return *out ? track_declare(draft->reader, *out) : 0;
	}
	if (!legacy->pid && !sequence->thread.is_known)
		return 0;
	return track_of_thread(draft->reader, pid, legacy->tid ? legacy->tid : tid,
			       draft->event.ts_ns, out);
}

static int
send_on(struct draft *draft, enum trace_event_type type, struct track *track)
{
	draft->event.type = type;
	return event_deliver(draft, track);
}

/* As in Perfetto, nestable events of one category and id share a track, and others of one name. */
static int
send_async(struct draft *draft, const struct legacy *legacy, enum trace_event_type type,
	   const struct track *origin)
{
	const struct trace_event *event = &draft->event;
	bool is_nestable = legacy->phase >= 'a' && legacy->phase != 'p';
	struct track *process = track_process(draft->reader, origin), *lane;
	uint64_t uuid = id_mix(MADE_ASYNC, legacy->id);
	int r;

	if (!legacy->has_id)
		return reader_skip(draft->reader, SKIP_OTHER_EVENT);
	uuid = id_mix_text(uuid, is_nestable ? event->category : event->name);
	uuid = id_mix_text(uuid, legacy->id_scope);
	uuid = id_mix(uuid, legacy->is_local_id && process ? process->model.id : 0);
	r = track_make(draft->reader, uuid, process,
		       (struct trace_track){ .kind = TRACE_TRACK_LANE,
					     .ts_ns = event->ts_ns,
					     .name = event->name },
		       &lane);
	return r < 0 ? r : send_on(draft, type, lane);
}

static double
number_of(const struct trace_arg *arg)
{
	if (arg->type == TRACE_ARG_INT)
		return (double)arg->int_value;
	if (arg->type == TRACE_ARG_UINT)
		return (double)arg->uint_value;
	return arg->type == TRACE_ARG_DOUBLE ? arg->double_value : NAN;
}

/* Each arg is a series. */
static int
send_series(struct draft *draft, const struct legacy *legacy, struct track *process,
	    const struct trace_arg *arg)
{
	bool is_only = strcmp(arg->key, "value") == 0;
	double value = number_of(arg);
	struct trace_event sample = { .type = TRACE_COUNTER,
				      .ts_ns = draft->event.ts_ns,
				      .category = draft->event.category,
				      .name = "",
				      .value = value };
	uint64_t uuid = id_mix(id_mix(MADE_COUNTER, process ? process->model.id : 0), legacy->id);
	struct track *counter;
	char name[512];
	int r;

	if (!isfinite(value))
		return reader_skip(draft->reader, SKIP_DETAIL);
	snprintf(name, sizeof(name), "%.*s%s%.*s", (int)text_cut_length(draft->event.name, 250),
		 draft->event.name, is_only ? "" : " ",
		 is_only ? 0 : (int)text_cut_length(arg->key, 250), arg->key);
	r = track_make(draft->reader, id_mix_text(uuid, name), process,
		       (struct trace_track){
			       .kind = TRACE_TRACK_COUNTER, .ts_ns = sample.ts_ns, .name = name },
		       &counter);
	return r < 0 ? r : event_send(draft->reader, counter, &sample);
}

static int
send_counters(struct draft *draft, const struct legacy *legacy, const struct track *origin)
{
	struct track *process = track_process(draft->reader, origin);
	int r = 0;

	for (size_t i = 0; r == 0 && i < draft->event.n_args; i++)
		r = send_series(draft, legacy, process, &draft->event.args[i]);
	return r;
}

static int
read_metadata(struct draft *draft, struct track *origin)
{
	const struct trace_event *event = &draft->event;
	struct track *named = NULL;

	if (strcmp(event->name, "process_name") == 0)
		named = track_process(draft->reader, origin);
	else if (strcmp(event->name, "thread_name") == 0 && origin &&
		 origin->model.kind == TRACE_TRACK_THREAD)
		named = origin;
	if (!named || event->n_args == 0 || event->args[0].type != TRACE_ARG_STRING)
		return reader_skip(draft->reader, SKIP_OTHER_EVENT);
	return track_set_name(draft->reader, named, event->args[0].string_value);
}

static int
send_whole_span(struct draft *draft, const struct legacy *legacy, struct track *origin)
{
	if (!legacy->has_duration)
		return reader_skip(draft->reader, SKIP_OTHER_EVENT);
	draft->event.is_whole = true;
	draft->event.duration_ns = legacy->duration_us * NS_PER_US;
	draft->event.has_thread_time = legacy->has_thread_duration;
	draft->event.thread_time_ns = legacy->thread_duration_us * NS_PER_US;
	return send_on(draft, TRACE_BEGIN, origin);
}

static int
send_instant(struct draft *draft, const struct legacy *legacy, struct track *origin)
{
	if (legacy->instant_scope == INSTANT_SCOPE_GLOBAL) {
		draft->track_uuid = 0;
		origin = NULL;
	} else if (legacy->instant_scope == INSTANT_SCOPE_PROCESS) {
		origin = track_process(draft->reader, origin);
	}
	return send_on(draft, TRACE_INSTANT, origin);
}

static int
send_by_phase(struct draft *draft, const struct legacy *legacy, struct track *origin)
{
	switch (legacy->phase) {
	case 'B':
		return send_on(draft, TRACE_BEGIN, origin);
	case 'E':
		return send_on(draft, TRACE_END, origin);
	case 'X':
		return send_whole_span(draft, legacy, origin);
	case 'i':
	case 'I':
	case 'R':
		return send_instant(draft, legacy, origin);
	case 'b':
	case 'S':
		return send_async(draft, legacy, TRACE_BEGIN, origin);
	case 'e':
	case 'F':
		return send_async(draft, legacy, TRACE_END, origin);
	case 'n':
		return send_async(draft, legacy, TRACE_INSTANT, origin);
	case 'C':
		return send_counters(draft, legacy, origin);
	case 'M':
		return read_metadata(draft, origin);
	default:
		return reader_skip(draft->reader, SKIP_OTHER_EVENT);
	}
}

int
legacy_deliver(struct draft *draft)
{
	static const char phases[] = {
		[EVENT_TYPE_BEGIN] = 'B', [EVENT_TYPE_END] = 'E', [EVENT_TYPE_INSTANT] = 'i'
	};
	struct legacy legacy = { .id_scope = "" };
	struct track *origin;
	int r = 0;

	read_legacy(draft, &legacy);
	if (draft->reader->broken)
		return 0;
	if (legacy.phase == 0 && draft->type < sizeof(phases))
		legacy.phase = (uint64_t)phases[draft->type];
	if (legacy.flow_direction)
		r = event_add_flow(draft, legacy.bind_id,
				   legacy.flow_direction == FLOW_DIRECTION_IN);
	if (r >= 0)
		r = find_origin(draft, &legacy, &origin);
	return r < 0 ? r : send_by_phase(draft, &legacy, origin);
}
