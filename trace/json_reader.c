/* Feeds the input to yajl, and judges what came of it. */
#include <inttypes.h>

#include "trace/json_chunks.h"
#include "trace/json_reader_private.h"

#define MAX_TOKEN_SIZE ((size_t)JSON_READER_MAX_STRING_MIB << 20)

static const char *const skip_notes[N_JSON_SKIPS] = {
	[JSON_SKIP_NO_EVENT] = "items of the event list skipped for being no object with a \"ph\"",
	[JSON_SKIP_NO_TIME] = "events skipped for having no numeric \"ts\"",
	[JSON_SKIP_NO_LENGTH] = "\"X\" events skipped for a missing or negative \"dur\"",
	[JSON_SKIP_PHASE] = "events of other kinds, such as samples and objects, left out",
	[JSON_SKIP_METADATA] = "metadata events left out that name no process or thread",
	[JSON_SKIP_ARG] = "args left out, such as nulls and counter values that are no numbers",
	[JSON_SKIP_FIELD] = "other fields of events, such as colours and stacks, left out",
	[JSON_SKIP_SECTION] = "sections left out that stand beside \"traceEvents\"",
};

struct stream {
	struct json_chunks chunks;
	yajl_handle parser;
	uint64_t offset; /* of the chunk's start; afterwards, of where parsing ended */
	enum {
		WHOLE,
		CUT_SHORT,
		BROKEN
	} outcome;
	char complaint[128]; /* yajl's, if it is broken */
};

static void
stream_deinit(struct stream *stream)
{
	if (stream->parser)
		yajl_free(stream->parser);
	json_chunks_deinit(&stream->chunks);
}

static void
record_breakage(struct stream *stream)
{
	unsigned char *message = yajl_get_error(stream->parser, 0, NULL, 0);
	const char *text = message ? (const char *)message : "";
	const char *colon = strstr(text, ": ");

	text = colon ? colon + 2 : text;
	snprintf(stream->complaint, sizeof(stream->complaint), "%.*s", (int)strcspn(text, ".\n"),
		 text);
	yajl_free_error(stream->parser, message);
	stream->offset += yajl_get_bytes_consumed(stream->parser);
	stream->outcome = BROKEN;
}

static int
parse_stream(struct json_reader *reader, struct stream *stream)
{
	struct json_chunks *chunks = &stream->chunks;
	size_t n_pending = 0; /* bytes of whole chunks since the last token */

	while (!chunks->has_ended) {
		/* yajl scans an unfinished token afresh for each chunk, so those must grow. */
		size_t size = MAX(JSON_CHUNK_SIZE, MIN(n_pending, MAX_TOKEN_SIZE - n_pending));
		int r = json_chunks_next(chunks, size);
		yajl_status status;

		if (r < 0)
			return r;
		reader->has_new_token = false;
		status = yajl_parse(stream->parser, chunks->chunk.items, chunks->chunk.count);
		if (status == yajl_status_error)
			record_breakage(stream);
		if (status != yajl_status_ok)
			return reader->error;
		stream->offset += chunks->chunk.count;
		n_pending = reader->has_new_token ? 0 : n_pending + chunks->chunk.count;
		if (n_pending > MAX_TOKEN_SIZE)
			return -EMSGSIZE;
	}
	if (yajl_complete_parse(stream->parser) != yajl_status_ok)
		stream->outcome = CUT_SHORT;
	return reader->error;
}

static PRINTF_LIKE(2, 3) int refuse(struct json_refusal *refusal, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(refusal->found, sizeof(refusal->found), format, args);
	va_end(args);
	return -EBADMSG;
}

static int
check_is_trace(const struct json_reader *reader, const struct stream *stream,
	       struct json_refusal *refusal)
{
	if (reader->is_object ? reader->has_event_list : reader->has_phase)
		return 0;
	if (reader->is_object && stream->outcome == CUT_SHORT)
		return refuse(refusal, "JSON that is cut short before any \"traceEvents\" array");
	if (reader->is_object && reader->depth == 0 && stream->outcome == BROKEN)
		return refuse(refusal,
			      "a series of JSON objects (a trace has its events in an array)");
	if (stream->outcome == BROKEN)
		return refuse(refusal,
			      "JSON that is broken at byte %" PRIu64 " (%s), before any event",
			      stream->offset, stream->complaint);
	if (reader->is_object && reader->first_key[0])
		return refuse(refusal,
			      "a JSON object with no \"traceEvents\" array (its first key is "
			      "\"%s\"), nor a saved report, which starts with \"metrics\"",
			      reader->first_key);
	if (reader->is_object)
		return refuse(refusal, "a JSON object with no \"traceEvents\" array");
	if (!reader->has_event_list)
		return refuse(refusal, "neither a JSON array nor a JSON object");
	if (reader->skipped[JSON_SKIP_NO_EVENT] > 0)
		return refuse(refusal,
			      "a JSON array with no trace event (an object with a \"ph\")");
	return 0;
}

static void
add_notes(const struct json_reader *reader, const struct stream *stream, struct trace_notes notes)
{
	if (stream->outcome == CUT_SHORT)
		trace_note(notes, "the trace is cut short; its whole events were read");
	if (stream->outcome == BROKEN)
		trace_note(notes,
			   "the JSON is broken at byte %" PRIu64
			   " (%s); the whole events before that were read",
			   stream->offset, stream->complaint);
	for (size_t i = 0; i < (reader->keeps_all ? N_JSON_SKIPS : JSON_SKIP_PHASE); i++)
		if (reader->skipped[i])
			trace_note(notes, "%s: %" PRIu64, skip_notes[i], reader->skipped[i]);
}

static int
read_events(struct json_reader *reader, struct trace_input input, struct trace_notes notes,
	    struct json_refusal *refusal)
{
	CLEANUP(stream_deinit) struct stream stream = { .chunks.input = input };
	int r;

	stream.parser = yajl_alloc(&json_reader_callbacks, NULL, reader);
	if (!stream.parser)
		return -ENOMEM;
	/* A bad byte in a name is no reason to lose the rest, and this is much quicker. */
	yajl_config(stream.parser, yajl_dont_validate_strings, 1);
	r = parse_stream(reader, &stream);
	if (r == 0)
		r = check_is_trace(reader, &stream, refusal);
	if (r < 0)
		return r;
	add_notes(reader, &stream, notes);
	return json_tracks_finish(reader);
}

static void
reader_deinit(struct json_reader *reader)
{
	free(reader->event.args.items);
	free(reader->event.bytes.items);
	free(reader->group_key.items);
	text_table_deinit(&reader->tracks);
	text_table_deinit(&reader->groups);
	text_table_deinit(&reader->flow_ids);
}

int
json_read(struct trace_input input, const char *const *arg_names, struct trace_notes notes,
	  struct json_refusal *refusal, struct timeline **out)
{
	CLEANUP(timeline_builder_freep) struct timeline_builder *builder = NULL;
	struct json_reader reader = { .keeps_all = !arg_names, .last_thread = TIMELINE_NO_TRACK };
	int r = timeline_builder_new(arg_names, notes, &builder);

	/* The first byte is the empty text. */
	if (r < 0 || ARRAY_APPEND(&reader.event.bytes, '\0') < 0)
		return -ENOMEM;
	reader.builder = builder;
	timeline_builder_peek(builder)->header.is_from_json = true;
	r = read_events(&reader, input, notes, refusal);
	reader_deinit(&reader);
	return r < 0 ? r : timeline_builder_finish(builder, out);
}
