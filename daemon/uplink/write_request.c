/*
 * A series' samples go together, so its labels are sent once a batch. Beside what was read, a
 * series gets a stale marker when it ends, and a zero from just before it began or started over:
 * increase() would not count what a series holds when Prometheus first sees it.
 */
#include "daemon/uplink/write_request.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/hash_table.h"
#include "daemon/uplink/remote_write.pb-c.h"
#include "ipc/telemetry_samples.h"

#define NAME_LABEL "__name__"
#define LABELS_MAX (TELEMETRY_SAMPLE_LABELS_MAX + 1)
/* An older zero could be too old for the server, which would refuse the whole batch. */
#define ZERO_LEAD_MAX_MS 60000

struct exemplar {
	Remote__Exemplar message;
	Remote__Label label, *labels[1];
};

struct series {
	ARRAY_OF(Remote__Sample) samples;
	ARRAY_OF(struct exemplar) exemplars;
	const Spool__Reading *seen_in; /* last */
	const char *incident;          /* its latest exemplar's */
	UT_hash_handle hh;
	size_t labels_size;
	char labels[]; /* names and values in turn, each with its NUL */
};

struct encoder {
	struct series *series;
	struct bytes labels; /* of the sample in hand */
	const Spool__Reading *reading, *previous;
	int64_t time_ms, previous_time_ms;
	bool is_only_looking; /* at what the server has already */
};

static void
encoder_deinit(struct encoder *encoder)
{
	struct series *series = encoder->series;

	HASH_CLEAR(hh, encoder->series);
	while (series) {
		struct series *next = series->hh.next;

		free(series->samples.items);
		free(series->exemplars.items);
		free(series);
		series = next;
	}
	bytes_deinit(&encoder->labels);
}

static int
append_label(struct bytes *labels, const char *name, const char *value)
{
	size_t count = labels->count + strlen(name) + strlen(value) + 2;

	if (ARRAY_RESERVE(labels, count) < 0)
		return -ENOMEM;
	stpcpy(stpcpy((char *)labels->items + labels->count, name) + 1, value);
	labels->count = count;
	return 0;
}

static int
gather_labels(struct bytes *labels, const struct telemetry_sample *sample)
{
	size_t i = 0;
	int r = 0;

	labels->count = 0;
	/* Capitals sort before the underscore. */
	for (; r == 0 && i < sample->n_labels && strcmp(sample->labels[i].name, NAME_LABEL) < 0;
	     i++)
		r = append_label(labels, sample->labels[i].name, sample->labels[i].value);
	if (r == 0)
		r = append_label(labels, NAME_LABEL, sample->name);
	for (; r == 0 && i < sample->n_labels; i++)
		r = append_label(labels, sample->labels[i].name, sample->labels[i].value);
	return r;
}

static struct series *
find_series(struct encoder *encoder, const struct telemetry_sample *sample)
{
	struct bytes *labels = &encoder->labels;
	struct series *series;

	if (gather_labels(labels, sample) < 0)
		return NULL;
	HASH_FIND(hh, encoder->series, labels->items, labels->count, series);
	if (series || !(series = calloc(1, sizeof(*series) + labels->count)))
		return series;
	series->labels_size = labels->count;
	memcpy(series->labels, labels->items, labels->count);
	HASH_ADD_KEYPTR(hh, encoder->series, series->labels, series->labels_size, series);
	if (!series->hh.tbl)
		free(STEAL(series));
	return series;
}

static int
add_sample(struct series *series, uint64_t value_bits, int64_t time_ms)
{
	Remote__Sample sample = REMOTE__SAMPLE__INIT;

	sample.has_value_bits = value_bits != 0;
	sample.value_bits = value_bits;
	sample.timestamp_ms = time_ms;
	return ARRAY_APPEND(&series->samples, sample);
}

/* A zero for a series that the server has counted on from would make it count twice. */
static bool
is_new(const struct encoder *encoder, const struct series *series, uint64_t created_ns)
{
	const Spool__Reading *previous = encoder->previous, *reading = encoder->reading;
	bool is_same_boot = previous && strcmp(previous->boot_id, reading->boot_id) == 0;

	if (created_ns == 0)
		return false;
	/* The readings between were refused or dropped, yet the server may have kept some. */
	if (reading->previous_ns > (is_same_boot ? previous->telemetry->taken_ns : 0))
		return created_ns > reading->previous_ns;
	if (!previous)
		return created_ns + ZERO_LEAD_MAX_MS * NS_PER_MS > reading->telemetry->taken_ns;
	if (!is_same_boot)
		return true;
	return created_ns >
	       (series->seen_in == previous ? previous->telemetry->taken_ns : previous->heard_ns);
}

static int
add_zero(const struct encoder *encoder, struct series *series, uint64_t created_ns)
{
	int64_t age_ms = reading_time_ms(encoder->reading) - (int64_t)(created_ns / NS_PER_MS);
	int64_t time_ms = encoder->time_ms - MIN(MAX(age_ms, 1), ZERO_LEAD_MAX_MS);

	time_ms = MAX(time_ms, encoder->previous_time_ms + 1);
	return time_ms < encoder->time_ms ? add_sample(series, 0, time_ms) : 0;
}

/* Its time is from the device's clock, which may be wrong, or have been set since. */
static int
add_exemplar(const struct encoder *encoder, struct series *series, const Control__Exemplar *from)
{
	uint64_t age_ns = encoder->reading->telemetry->taken_wall_ns - from->wall_ns;
	struct exemplar exemplar = { REMOTE__EXEMPLAR__INIT, REMOTE__LABEL__INIT, { NULL } };

	exemplar.label.name = (char *)TELEMETRY_EXEMPLAR_LABEL;
	exemplar.label.value = from->incident;
	exemplar.message.value = from->value;
	exemplar.message.timestamp_ms =
		encoder->time_ms - (age_ns < NS_PER_DAY ? (int64_t)(age_ns / NS_PER_MS) : 0);
	return ARRAY_APPEND(&series->exemplars, exemplar);
}

static int
take_sample(void *data, const struct telemetry_sample *sample)
{
	struct encoder *encoder = data;
	struct series *series = find_series(encoder, sample);
	const Control__Exemplar *exemplar = sample->exemplar;
	uint64_t value_bits;
	int r = 0;

	if (!series)
		return -ENOMEM;
	if (series->seen_in == encoder->reading)
		return 0;
	memcpy(&value_bits, &sample->value, sizeof(value_bits));
	if (exemplar && series->incident && strcmp(series->incident, exemplar->incident) == 0)
		exemplar = NULL;
	if (!encoder->is_only_looking) {
		if (is_new(encoder, series, sample->series->created_ns))
			r = add_zero(encoder, series, sample->series->created_ns);
		if (r == 0)
			r = add_sample(series, value_bits, encoder->time_ms);
		if (r == 0 && exemplar)
			r = add_exemplar(encoder, series, exemplar);
	}
	series->seen_in = encoder->reading;
	if (exemplar)
		series->incident = exemplar->incident;
	return r;
}

static int
take_reading(struct encoder *encoder, const Spool__Reading *reading, int64_t offset_ms)
{
	int r;

	encoder->reading = reading;
	encoder->time_ms = reading_time_ms(reading) + offset_ms;
	r = telemetry_walk(reading->telemetry, take_sample, encoder);
	for (struct series *series = encoder->series; r == 0 && series; series = series->hh.next)
		if (series->seen_in == encoder->previous)
			r = add_sample(series, STALE_MARKER_BITS, encoder->time_ms);
	encoder->previous = reading;
	encoder->previous_time_ms = encoder->time_ms;
	return r;
}

/* Requests that are joined end to end are one request. */
static int
pack_request(Remote__TimeSeries *series, struct bytes *out)
{
	Remote__WriteRequest request = REMOTE__WRITE_REQUEST__INIT;

	request.timeseries = &series;
	request.n_timeseries = 1;
	if (ARRAY_RESERVE(out, out->count + remote__write_request__get_packed_size(&request)) < 0)
		return -ENOMEM;
	out->count += remote__write_request__pack(&request, out->items + out->count);
	return 0;
}

static int
pack_series(struct series *series, struct bytes *out)
{
	autofree Remote__Sample **samples = calloc(series->samples.count, sizeof(void *));
	autofree Remote__Exemplar **exemplars = calloc(series->exemplars.count + 1, sizeof(void *));
	Remote__Label labels[LABELS_MAX], *label_pointers[LABELS_MAX];
	Remote__TimeSeries message = REMOTE__TIME_SERIES__INIT;

	if (!samples || !exemplars)
		return -ENOMEM;
	for (char *at = series->labels; at < series->labels + series->labels_size;) {
		Remote__Label *label = &labels[message.n_labels];

		remote__label__init(label);
		label->name = at;
		label->value = at + strlen(at) + 1;
		at = label->value + strlen(label->value) + 1;
		label_pointers[message.n_labels++] = label;
	}
	ARRAY_FOR_EACH (sample, &series->samples)
		samples[message.n_samples++] = sample;
	ARRAY_FOR_EACH (exemplar, &series->exemplars) {
		exemplar->labels[0] = &exemplar->label;
		exemplar->message.labels = exemplar->labels;
		exemplar->message.n_labels = 1;
		exemplars[message.n_exemplars++] = &exemplar->message;
	}
	message.labels = label_pointers;
	message.samples = samples;
	message.exemplars = exemplars;
	return pack_request(&message, out);
}

int
write_request_encode(const struct batch *batch, const struct batch *before, struct bytes *body)
{
	CLEANUP(encoder_deinit) struct encoder encoder = { .is_only_looking = true };
	CLEANUP(bytes_deinit) struct bytes packed = { 0 };
	int r = before ? take_reading(&encoder, batch_last(before), before->offset_ms) : 0;
	int n_readings = 0;

	encoder.is_only_looking = false;
	ARRAY_FOR_EACH (reading, &batch->readings) {
		if (r < 0 ||
		    reading_time_ms(*reading) + batch->offset_ms <= encoder.previous_time_ms)
			continue;
		r = take_reading(&encoder, *reading, batch->offset_ms);
		n_readings++;
	}
	for (struct series *series = encoder.series; r == 0 && series; series = series->hh.next)
		if (series->samples.count > 0)
			r = pack_series(series, &packed);
	if (r == 0 && packed.count > 0)
		r = bytes_append_compressed(body, packed.items, packed.count);
	return r < 0 ? r : n_readings;
}
