/*
 * GPU counter packets. Unless its descriptor says otherwise, a sample is about the time since the
 * one before. The model's counters hold forward, so each value is sent with the previous sample's
 * time, the first has no interval, and a gap follows the last.
 */
#include <math.h>

#include "base/cleanup.h"
#include "trace/perfetto_reader_private.h"

#define GPU_CATEGORY "gpu"

/* What a counter's id stands for, under one descriptor. */
struct binding {
	struct id_entry entry;
	struct track *track;
	bool looks_forward;
};

struct spec {
	uint64_t id;
	const char *name;
	char unit[64];
	bool has_id, looks_forward;
};

/* A descriptor, or the samples that use one. */
struct scope {
	struct id_entry **bindings;
	uint64_t key; /* an interned descriptor's id, or else the GPU's */
	int32_t gpu_id;
};

/* Where Perfetto looks up every id that is not interned, whatever its GPU. */
#define ANY_GPU UINT64_MAX

static void
append_unit(char *text, size_t size, uint64_t unit, char separator)
{
	static const char *const names[] = PERFETTO_GPU_UNITS;
	size_t length = strlen(text);

	if (unit == 0 || unit >= ARRAY_SIZE(names))
		return;
	snprintf(text + length, size - length, "%.*s%s", length > 0 || separator == '/', &separator,
		 names[unit]);
}

static void
read_spec(struct reader *reader, struct wire_message message, struct spec *spec)
{
	struct wire_message again = message;
	struct wire_field field;

	while (wire_next(&message, &field)) {
		if (field.tag == VARINT_FIELD(SPEC_ID)) {
			spec->id = field.value;
			spec->has_id = true;
		} else if (field.tag == BYTES_FIELD(SPEC_NAME)) {
			spec->name = reader_text(reader, &field);
		} else if (field.tag == VARINT_FIELD(SPEC_NUMERATOR)) {
			append_unit(spec->unit, sizeof(spec->unit), field.value, '*');
		} else if (field.tag == VARINT_FIELD(SPEC_DIRECTION)) {
			spec->looks_forward = field.value == DIRECTION_FORWARD;
		}
	}
	while (wire_next(&again, &field))
		if (field.tag == VARINT_FIELD(SPEC_DENOMINATOR))
			append_unit(spec->unit, sizeof(spec->unit), field.value, '/');
}

/* An id keeps its first meaning. Writers repeat their descriptors. */
static int
bind(struct reader *reader, struct id_entry **bindings, uint64_t key, const struct spec *spec,
     struct track *track)
{
	struct binding *binding;
	void *added;
	int r;

	if (id_map_find(*bindings, id_mix(key, spec->id)))
		return 0;
	r = reader_add_entry(reader, bindings, id_mix(key, spec->id), sizeof(*binding), &added);
	if (r < 0)
		return r;
	binding = added;
	binding->track = track;
	binding->looks_forward = spec->looks_forward;
	return 0;
}

static int
add_spec(struct reader *reader, struct scope scope, const struct spec *spec)
{
	autofree char *name = NULL;
	struct track *track;
	int r;

	if (!spec->has_id || !spec->name)
		return reader_skip(reader, SKIP_MALFORMED);
	if (scope.gpu_id != 0 && asprintf(&name, "%s (GPU %d)", spec->name, scope.gpu_id) < 0) {
		name = NULL;
		return -ENOMEM;
	}
	r = track_make(reader, id_mix_text(MADE_GPU_COUNTER, name ? name : spec->name), NULL,
		       (struct trace_track){ .kind = TRACE_TRACK_COUNTER,
					     .name = name ? name : spec->name,
					     .unit = spec->unit },
		       &track);
	if (r == 0)
		r = bind(reader, scope.bindings, scope.key, spec, track);
	if (r == 0 && scope.bindings == &reader->gpu_bindings)
		r = bind(reader, scope.bindings, ANY_GPU, spec, track);
	return r;
}

static int
read_descriptor(struct reader *reader, struct scope scope, struct wire_message message)
{
	struct wire_field field;
	int r = 0;

	while (r == 0 && wire_next(&message, &field)) {
		struct spec spec = { 0 };

		if (field.tag != BYTES_FIELD(GPU_DESCRIPTOR_SPEC))
			continue;
		read_spec(reader, wire_enter(&message, &field), &spec);
		if (!reader->broken)
			r = add_spec(reader, scope, &spec);
	}
	return r;
}

int
gpu_read_interned(struct reader *reader, struct sequence *sequence, struct wire_message message)
{
	struct scope scope = { .bindings = &sequence->gpu_bindings };
	struct wire_message descriptor = { .broken = message.broken };
	struct wire_field field;
	size_t n_before = HASH_COUNT(sequence->gpu_bindings);
	int r;

	while (wire_next(&message, &field)) {
		if (field.tag == VARINT_FIELD(ENTRY_ID))
			scope.key = field.value;
		else if (field.tag == BYTES_FIELD(ENTRY_GPU_DESCRIPTOR))
			descriptor = wire_enter(&message, &field);
		else if (field.tag == VARINT_FIELD(ENTRY_GPU_ID))
			scope.gpu_id = (int32_t)field.value;
	}
	r = read_descriptor(reader, scope, descriptor);
	sequence->interned_size +=
		(HASH_COUNT(sequence->gpu_bindings) - n_before) * sizeof(struct binding);
	return r;
}

static int
send_value(struct reader *reader, struct track *track, uint64_t ts_ns, double value)
{
	return event_send(reader, track,
			  &(struct trace_event){ .type = TRACE_COUNTER,
						 .ts_ns = ts_ns,
						 .category = GPU_CATEGORY,
						 .name = "",
						 .value = isfinite(value) ? value : 0,
						 .is_gap = !isfinite(value) });
}

static int
add_sample(struct reader *reader, const struct binding *binding, uint64_t ts_ns, double value)
{
	struct track *track = binding->track;
	uint64_t start_ns = track->sampled_ns;
	bool has_interval = track->is_sampled;

	if (binding->looks_forward)
		return send_value(reader, track, ts_ns, value);
	if (has_interval && ts_ns < start_ns)
		return reader_skip(reader, SKIP_GPU_ORDER);
	track->is_sampled = true;
	track->sampled_ns = ts_ns;
	return has_interval ? send_value(reader, track, start_ns, value) : 0;
}

static int
read_sample(struct reader *reader, struct scope scope, const uint64_t *ts_ns,
	    struct wire_message message)
{
	const struct binding *binding;
	struct wire_field field;
	double value = NAN;
	uint64_t id = 0;

	while (wire_next(&message, &field)) {
		if (field.tag == VARINT_FIELD(SAMPLE_ID))
			id = field.value;
		else if (field.tag == VARINT_FIELD(SAMPLE_INT))
			value = (double)(int64_t)field.value;
		else if (field.tag == FIXED64_FIELD(SAMPLE_DOUBLE))
			value = wire_double(&field);
	}
	binding = id_map_find(*scope.bindings, id_mix(scope.key, id));
	if (!binding)
		binding = id_map_find(*scope.bindings, id_mix(ANY_GPU, id));
	if (reader->broken)
		return 0;
	if (!binding || !ts_ns)
		return reader_skip(reader, binding ? SKIP_NO_TIME : SKIP_NO_TRACK);
	return add_sample(reader, binding, *ts_ns, value);
}

int
gpu_read_event(struct reader *reader, struct sequence *sequence, const uint64_t *ts_ns,
	       struct wire_message message)
{
	struct wire_message samples = message, descriptor = { .broken = message.broken };
	struct scope scope = { .bindings = &reader->gpu_bindings };
	struct wire_field field;
	int r = 0;

	while (wire_next(&message, &field)) {
		if (field.tag == BYTES_FIELD(GPU_EVENT_DESCRIPTOR)) {
			descriptor = wire_enter(&message, &field);
		} else if (field.tag == VARINT_FIELD(GPU_EVENT_GPU_ID)) {
			scope.gpu_id = (int32_t)field.value;
		} else if (field.tag == VARINT_FIELD(GPU_EVENT_DESCRIPTOR_ID)) {
			scope.bindings = &sequence->gpu_bindings;
			scope.key = field.value;
		}
	}
	if (scope.bindings == &reader->gpu_bindings) {
		scope.key = (uint32_t)scope.gpu_id;
		r = read_descriptor(reader, scope, descriptor);
	}
	while (r == 0 && !reader->broken && wire_next(&samples, &field))
		if (field.tag == BYTES_FIELD(GPU_EVENT_SAMPLE))
			r = read_sample(reader, scope, ts_ns, wire_enter(&samples, &field));
	return r;
}

int
gpu_finish(struct reader *reader)
{
	int r = 0;

	for (struct id_entry *entry = reader->tracks; r == 0 && entry; entry = entry->hh.next) {
		struct track *track = (struct track *)entry;

		if (track->is_sampled)
			r = send_value(reader, track, track->sampled_ns, NAN);
	}
	return r;
}
