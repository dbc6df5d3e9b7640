/*
 * A frame is a slice on each of Perfetto's two frame timelines, which have no place for a cause.
 * That goes on a lane. All of it is marked as derived, so that no reader of judder's takes it in.
 */
#include "base/clock.h"
#include "trace/judged_frame.h"
#include "trace/perfetto_writer_private.h"

#define ESTIMATE_SUFFIX " (estimated)"
#define LANE_SUFFIX " missed"
#define CATEGORY_MISSED "judder.missed"
/* Far above the ids that count up from 1. */
#define FIRST_LANE_ID (UINT64_C(1) << 48)

static uint8_t *
put_surface_name(uint8_t *out, unsigned field, const struct judged_frame *frame, const char *suffix)
{
	uint8_t *text = wire_open(out, field);
	char *end = stpcpy(stpcpy((char *)text, frame->surface), suffix);

	return wire_close(text, (uint8_t *)stpcpy(end, frame->is_estimate ? ESTIMATE_SUFFIX : ""));
}

static unsigned
jank_type(const struct judged_frame *frame)
{
	static const unsigned types[] = {
		[FAULT_UNKNOWN] = JANK_UNKNOWN,
		[FAULT_APP] = JANK_APP_DEADLINE_MISSED,
		[FAULT_COMPOSITOR] = JANK_COMPOSITOR_SCHEDULING,
	};

	if (frame->showing == SHOWN_ON_TIME)
		return JANK_NONE;
	if (frame->showing == SHOWN_LATE)
		return types[frame->fault];
	return JANK_DROPPED | (frame->fault == FAULT_UNKNOWN ? 0 : types[frame->fault]);
}

static uint8_t *
put_verdict(uint8_t *at, const struct judged_frame *frame)
{
	static const unsigned presents[] = {
		[SHOWN_ON_TIME] = PRESENT_ON_TIME,
		[SHOWN_LATE] = PRESENT_LATE,
		[SHOWN_NEVER] = PRESENT_DROPPED,
	};

	at = wire_put_varint(at, SURFACE_FRAME_PRESENT, presents[frame->showing]);
	at = wire_put_varint(at, SURFACE_FRAME_FINISHED_ON_TIME,
			     frame->showing == SHOWN_ON_TIME || frame->fault == FAULT_COMPOSITOR);
	at = wire_put_varint(at, SURFACE_FRAME_JANK, jank_type(frame));
	if (frame->showing == SHOWN_LATE)
		at = wire_put_float(at, SURFACE_FRAME_DELAY_MS,
				    (float)frame->late_by_ns / (float)NS_PER_MS);
	return wire_put_varint(at, SURFACE_FRAME_PREDICTION,
			       frame->is_estimate ? PREDICTION_UNKNOWN : PREDICTION_VALID);
}

/* Its packet has no sequence, which tells it from Android's. */
static void
put_edge(struct writer *writer, unsigned kind, uint64_t ts_ns, const struct judged_frame *frame)
{
	uint8_t *packet = packet_open(writer);
	uint8_t *at = wire_put_varint(packet, PACKET_TIMESTAMP, ts_ns);
	uint8_t *event = wire_open(at, PACKET_FRAME_TIMELINE), *edge = wire_open(event, kind);

	at = wire_put_varint(edge, SURFACE_FRAME_COOKIE, writer->n_frame_slices);
	if (kind != FRAME_TIMELINE_END) {
		at = wire_put_varint(at, SURFACE_FRAME_TOKEN, frame->token);
		at = wire_put_varint(at, SURFACE_FRAME_DISPLAY_TOKEN, 0);
		at = wire_put_varint(at, SURFACE_FRAME_PID, (uint64_t)frame->pid);
		at = put_surface_name(at, SURFACE_FRAME_LAYER, frame, "");
	}
	if (kind == FRAME_TIMELINE_ACTUAL)
		at = put_verdict(at, frame);
	at = wire_close(packet, wire_close(event, wire_close(edge, at)));
	writer->used = (size_t)(at - writer->buffer);
}

static void
put_slice(struct writer *writer, unsigned kind, struct frame_stretch stretch,
	  const struct judged_frame *frame)
{
	writer->n_frame_slices++;
	put_edge(writer, kind, stretch.start_ns, frame);
	put_edge(writer, FRAME_TIMELINE_END, stretch.end_ns, frame);
}

static void
declare_lane(struct writer *writer, const struct judged_frame *frame)
{
	uint8_t *packet = packet_open(writer);
	uint8_t *at = wire_put_varint(packet, PACKET_TIMESTAMP, frame->overrun.start_ns);
	uint8_t *descriptor = wire_open(at, PACKET_TRACK_DESCRIPTOR);

	*frame->lane_id = FIRST_LANE_ID + writer->n_frame_lanes++;
	at = wire_put_varint(descriptor, TRACK_UUID, *frame->lane_id);
	if (frame->process_track_id)
		at = wire_put_varint(at, TRACK_PARENT, frame->process_track_id);
	at = put_surface_name(at, TRACK_NAME, frame, LANE_SUFFIX);
	packet_close(writer, packet, wire_close(descriptor, at), PERFETTO_DERIVED_SEQUENCE);
}

static uint8_t *
put_count(uint8_t *out, const char *key, uint64_t count)
{
	uint8_t *arg = wire_open(out, EVENT_ARG);

	return wire_close(arg,
			  wire_put_varint(wire_put_string(arg, ARG_KEY, key), ARG_UINT, count));
}

static uint8_t *
put_explanation(uint8_t *at, const struct judged_frame *frame)
{
	uint8_t *arg;

	at = wire_put_string(at, EVENT_CATEGORY, CATEGORY_MISSED);
	at = wire_put_string(at, EVENT_NAME, frame->cause);
	at = put_count(at, "frame", frame->number);
	at = put_count(at, "refreshes", frame->missed_refreshes);
	arg = wire_open(at, EVENT_ARG);
	at = wire_put_string(arg, ARG_KEY, "explanation");
	return wire_close(arg, wire_put_string(at, ARG_STRING, frame->explanation));
}

static void
put_cause_edge(struct writer *writer, unsigned type, uint64_t ts_ns,
	       const struct judged_frame *frame)
{
	uint8_t *packet = packet_open(writer);
	uint8_t *at = wire_put_varint(packet, PACKET_TIMESTAMP, ts_ns);
	uint8_t *event = wire_open(at, PACKET_TRACK_EVENT);

	at = wire_put_varint(event, EVENT_TYPE, type);
	at = wire_put_varint(at, EVENT_TRACK, *frame->lane_id);
	if (type == EVENT_TYPE_BEGIN)
		at = put_explanation(at, frame);
	packet_close(writer, packet, wire_close(event, at), PERFETTO_DERIVED_SEQUENCE);
}

static int
write_cause(struct writer *writer, const struct judged_frame *frame)
{
	int r = reserve(writer, 2 * PACKET_OVERHEAD + strlen(frame->surface) +
					strlen(frame->cause) + strlen(frame->explanation));

	if (r < 0)
		return r;
	if (!*frame->lane_id)
		declare_lane(writer, frame);
	put_cause_edge(writer, EVENT_TYPE_BEGIN, frame->overrun.start_ns, frame);
	put_cause_edge(writer, EVENT_TYPE_END, frame->overrun.end_ns, frame);
	return 0;
}

int
frame_write(struct trace_sink *sink, const struct judged_frame *frame)
{
	struct writer *writer = CONTAINER_OF(sink, struct writer, sink);
	int r = reserve(writer, PACKET_OVERHEAD + 2 * strlen(frame->surface));

	if (r < 0)
		return r;
	put_slice(writer, FRAME_TIMELINE_EXPECTED, frame->expected, frame);
	put_slice(writer, FRAME_TIMELINE_ACTUAL, frame->actual, frame);
	return frame->showing == SHOWN_ON_TIME ? 0 : write_cause(writer, frame);
}
