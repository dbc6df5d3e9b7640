/*
 * Render stages. judder's own name their lane, and the types of their args, in the vendor's field.
 * Any other becomes a span on a lane of its queue.
 */
#include "base/frame_events.h"
#include "trace/perfetto_reader_private.h"

/* Not CATEGORY_FRAME_GPU, since nothing says which frame the work was for. */
#define FOREIGN_CATEGORY "gpu"

struct stage {
	struct draft draft;
	struct gpu_queue queue;
	bool has_event_id;
	struct wire_field queue_id, label_id, name, vendor; /* one that is absent has a tag of 0 */
	size_t n_extras;
};

static int
read_extra(struct stage *stage, struct wire_message message)
{
	struct trace_arg arg = TRACE_STRING("", "");
	struct wire_field field;

	while (wire_next(&message, &field)) {
		if (field.tag == BYTES_FIELD(EXTRA_KEY))
			arg.key = reader_text(stage->draft.reader, &field);
		else if (field.tag == BYTES_FIELD(EXTRA_VALUE))
			arg.string_value = reader_text(stage->draft.reader, &field);
	}
	stage->n_extras++;
	return arg_append(&stage->draft, arg);
}

static int
read_field(struct stage *stage, const struct wire_message *message, const struct wire_field *field)
{
	struct draft *draft = &stage->draft;

	switch (field->tag) {
	case VARINT_FIELD(STAGE_EVENT_ID):
		stage->has_event_id = true;
		return 0;
	case VARINT_FIELD(STAGE_DURATION):
		draft->event.is_whole = true;
		draft->event.duration_ns = field->value;
		return 0;
	case VARINT_FIELD(STAGE_QUEUE_ID):
	case VARINT_FIELD(STAGE_OLD_QUEUE):
		if (stage->queue_id.tag != VARINT_FIELD(STAGE_QUEUE_ID))
			stage->queue_id = *field;
		return 0;
	case VARINT_FIELD(STAGE_LABEL_ID):
	case VARINT_FIELD(STAGE_OLD_LABEL):
		if (stage->label_id.tag != VARINT_FIELD(STAGE_LABEL_ID))
			stage->label_id = *field;
		return 0;
	case BYTES_FIELD(STAGE_NAME):
	case VARINT_FIELD(STAGE_NAME_ID):
		stage->name = *field;
		return 0;
	case VARINT_FIELD(STAGE_CONTEXT):
		stage->queue.context = field->value;
		return 0;
	case VARINT_FIELD(STAGE_GPU_ID):
		stage->queue.gpu_id = (int32_t)field->value;
		return 0;
	case BYTES_FIELD(STAGE_VENDOR):
		stage->vendor = *field;
		return 0;
	case BYTES_FIELD(STAGE_EXTRA):
		return read_extra(stage, wire_enter(message, field));
	case BYTES_FIELD(STAGE_OLD_LISTS):
		return queue_read_old_lists(draft->reader, wire_enter(message, field));
	case VARINT_FIELD(STAGE_SUBMISSION):
		return arg_append(draft, TRACE_UINT("submission_id", field->value));
	case VARINT_FIELD(STAGE_RENDER_TARGET):
		return arg_append(draft, TRACE_UINT("render_target", field->value));
	case VARINT_FIELD(STAGE_RENDER_PASS):
		return arg_append(draft, TRACE_UINT("render_pass", field->value));
	case VARINT_FIELD(STAGE_COMMAND_BUFFER):
		return arg_append(draft, TRACE_UINT("command_buffer", field->value));
	default:
		draft->n_details++;
		return 0;
	}
}

static const char *
name_of(const struct stage *stage)
{
	struct reader *reader = stage->draft.reader;
	struct sequence *sequence = stage->draft.sequence;

	if (stage->name.tag == BYTES_FIELD(STAGE_NAME))
		return reader_text(reader, &stage->name);
	if (stage->name.tag)
		return sequence_string(reader, sequence, STRINGS_NAMES, stage->name.value);
	if (stage->label_id.tag == VARINT_FIELD(STAGE_LABEL_ID))
		return sequence_string(reader, sequence, STRINGS_GPU_LABELS, stage->label_id.value);
	return sequence_string(reader, &reader->old_gpu_lists, STRINGS_NAMES,
			       stage->label_id.value);
}

/* False if the text is no value of that type. */
static bool
restore_type(struct trace_arg *arg, uint8_t letter)
{
	static const char letters[] = PERFETTO_ARG_LETTERS;
	const char *text = arg->string_value, *found = strchr(letters, letter);
	char *end = NULL;

	if (!found || letter == '\0')
		return false;
	arg->type = (enum trace_arg_type)(found - letters);
	switch (arg->type) {
	case TRACE_ARG_INT:
		arg->int_value = strtoll(text, &end, 10);
		break;
	case TRACE_ARG_UINT:
		arg->uint_value = strtoull(text, &end, 10);
		break;
	case TRACE_ARG_DOUBLE:
		arg->double_value = strtod(text, &end);
		break;
	case TRACE_ARG_BOOL:
		*arg = TRACE_BOOL(arg->key, strcmp(text, "true") == 0);
		return arg->bool_value || strcmp(text, "false") == 0;
	case TRACE_ARG_STRING:
		return true;
	}
	return end != text && *end == '\0';
}

static bool
restore_types(struct stage *stage, const struct wire_field *letters)
{
	struct trace_arg *args = stage->draft.reader->args.data;

	if (letters->value != stage->n_extras || stage->n_extras != stage->draft.event.n_args)
		return false;
	for (size_t i = 0; i < stage->n_extras; i++)
		if (!restore_type(&args[i], letters->data[i]))
			return false;
	return true;
}

/* Another vendor's field need not even be a message. */
static bool
is_own(const struct wire_field *vendor)
{
	bool is_broken = false;
	struct wire_message message;
	struct wire_field first;

	if (!vendor->tag)
		return false;
	message = wire_enter(&(struct wire_message){ .broken = &is_broken }, vendor);
	return wire_next(&message, &first) && first.tag == BYTES_FIELD(OWN_MARK) &&
	       wire_is_text(&first, PERFETTO_OWN_MARK);
}

static int
deliver_own(struct stage *stage, struct wire_message message)
{
	struct draft *draft = &stage->draft;
	struct wire_field field, letters = { 0 };
	struct track *lane = NULL;
	int r = 0;

	while (r == 0 && wire_next(&message, &field)) {
		if (field.tag == VARINT_FIELD(OWN_LANE))
			lane = reader_find_track(draft->reader, field.value);
		else if (field.tag == BYTES_FIELD(OWN_ARG_TYPES))
			letters = field;
		else if (field.tag == FIXED64_FIELD(OWN_FLOW) ||
			 field.tag == FIXED64_FIELD(OWN_FLOW_END))
			r = event_add_flow(draft, field.value,
					   field.tag != FIXED64_FIELD(OWN_FLOW));
	}
	draft->reader->broken |= !draft->event.is_whole || !restore_types(stage, &letters);
	if (r < 0 || draft->reader->broken)
		return r;
	if (!lane || lane->model.kind != TRACE_TRACK_LANE)
		return reader_skip(draft->reader, SKIP_NO_TRACK);
	draft->event.category = CATEGORY_FRAME_GPU;
	draft->event.gpu_queue = &lane->model;
	return event_deliver(draft, lane);
}

static int
deliver_foreign(struct stage *stage)
{
	struct draft *draft = &stage->draft;
	bool is_interned = stage->queue_id.tag == VARINT_FIELD(STAGE_QUEUE_ID);
	struct track *row;
	int r;

	stage->queue.name = sequence_string(
		draft->reader, is_interned ? draft->sequence : &draft->reader->old_gpu_lists,
		STRINGS_GPU_LABELS, stage->queue_id.value);
	draft->event.category = FOREIGN_CATEGORY;
	draft->n_details += stage->vendor.tag != 0;
	r = queue_take_row(draft, &stage->queue, &row);
	return r < 0 ? r : event_deliver(draft, row);
}

int
stage_read(struct reader *reader, struct sequence *sequence, const uint64_t *ts_ns,
	   struct wire_message message)
{
	struct stage stage = { .draft = reader->blank_draft };
	struct trace_event *event = &stage.draft.event;
	struct wire_field field;
	int r = 0;

	stage.draft.sequence = sequence;
	while (r == 0 && wire_next(&message, &field))
		r = read_field(&stage, &message, &field);
	if (r < 0 || reader->broken)
		return r;
	/* A packet may hold only the lists. */
	if (!stage.has_event_id)
		return event->is_whole ? reader_skip(reader, SKIP_OTHER_EVENT) : 0;
	if (!ts_ns)
		return reader_skip(reader, SKIP_NO_TIME);
	if (event->duration_ns > MIN((uint64_t)INT64_MAX, UINT64_MAX - *ts_ns))
		return reader_skip(reader, SKIP_MALFORMED);
	event->type = event->is_whole ? TRACE_BEGIN : TRACE_INSTANT;
	event->ts_ns = *ts_ns;
	event->name = name_of(&stage);
	if (reader->repetition_left < 0)
		return -EMSGSIZE;
	return is_own(&stage.vendor) ? deliver_own(&stage, wire_enter(&message, &stage.vendor))
				     : deliver_foreign(&stage);
}

/* perfetto_writer names the flows that come before, in their order. */
void
stage_read_correlation(struct draft *draft, struct wire_message message)
{
	const struct trace_event *event = &draft->event;
	struct wire_field field;
	size_t next = 0;

	while (wire_next(&message, &field)) {
		while (next < event->n_flows && event->flows[next].id != field.value)
			next++;
		draft->n_details +=
			field.tag != VARINT_FIELD(CORRELATION_SUBMITTED) || next == event->n_flows;
	}
}
