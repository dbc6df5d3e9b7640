#include "ipc/telemetry_samples.h"

#include <math.h>
#include <string.h>

#include "base/decimal.h"

#define NAME_SIZE 128
#define BOUND_SIZE (DECIMAL_SIZE + 2)
/* OpenMetrics allows 128 characters, and Prometheus drops an exemplar with more. */
#define EXEMPLAR_LENGTH_MAX (128 - strlen(TELEMETRY_EXEMPLAR_LABEL))

struct walk {
	const Control__Telemetry *telemetry;
	telemetry_visitor *visit;
	void *data;
	struct telemetry_sample sample;
	struct telemetry_label labels[TELEMETRY_SAMPLE_LABELS_MAX];
	char bound[BOUND_SIZE]; /* the value of `le` */
};

/* Of two with one name, the first stays. */
static void
insert_label(struct walk *walk, const char *name, const char *value)
{
	struct telemetry_label *labels = walk->labels;
	size_t at = 0, count = walk->sample.n_labels;

	while (at < count && strcmp(labels[at].name, name) < 0)
		at++;
	if (!*value || (at < count && strcmp(labels[at].name, name) == 0))
		return;
	memmove(&labels[at + 1], &labels[at], (count - at) * sizeof(*labels));
	labels[at] = (struct telemetry_label){ name, value };
	walk->sample.n_labels++;
}

static void
gather_labels(struct walk *walk)
{
	const Control__Series *series = walk->sample.series;

	walk->sample.n_labels = 0;
	for (size_t i = 0; i < series->n_label_values; i++)
		insert_label(walk, walk->sample.family->label_names[i], series->label_values[i]);
	for (size_t i = 0; i < walk->telemetry->n_labels; i++)
		insert_label(walk, walk->telemetry->labels[i]->name,
			     walk->telemetry->labels[i]->value);
}

static const Control__Exemplar *
find_exemplar(const Control__Series *series, size_t bucket)
{
	for (size_t i = 0; i < series->n_exemplars; i++)
		if (series->exemplars[i]->bucket == bucket &&
		    strlen(series->exemplars[i]->incident) <= EXEMPLAR_LENGTH_MAX)
			return series->exemplars[i];
	return NULL;
}

static int
emit(struct walk *walk, const char *suffix, double value, const Control__Exemplar *exemplar)
{
	struct telemetry_sample sample = walk->sample;
	char name[NAME_SIZE];

	if (snprintf(name, sizeof(name), "%s%s", sample.family->name, suffix) >= NAME_SIZE)
		return -EBADMSG;
	sample.name = name;
	sample.labels = walk->labels;
	sample.value = value;
	sample.exemplar = exemplar;
	return walk->visit(walk->data, &sample);
}

/* A whole number gets ".0", as in OpenMetrics, so that every route gives the same series. */
static void
format_bound(char text[BOUND_SIZE], const Control__Family *family, size_t bucket)
{
	size_t length;

	if (bucket == family->n_bounds || !isfinite(family->bounds[bucket])) {
		memcpy(text, "+Inf", sizeof("+Inf"));
		return;
	}
	length = decimal_from_double(text, family->bounds[bucket]);
	if (!strpbrk(text, ".e"))
		memcpy(text + length, ".0", sizeof(".0"));
}

static int
walk_histogram(struct walk *walk)
{
	const Control__Series *series = walk->sample.series;
	uint64_t count = 0;
	int r = 0;

	if (series->n_buckets != walk->sample.family->n_bounds + 1)
		return -EBADMSG;
	insert_label(walk, "le", walk->bound);
	for (size_t i = 0; r >= 0 && i < series->n_buckets; i++) {
		format_bound(walk->bound, walk->sample.family, i);
		count += series->buckets[i];
		r = emit(walk, "_bucket", (double)count, find_exemplar(series, i));
	}
	gather_labels(walk);
	if (r >= 0)
		r = emit(walk, "_sum", series->value, NULL);
	return r < 0 ? r : emit(walk, "_count", (double)count, NULL);
}

static int
walk_series(struct walk *walk, const Control__Family *family, const Control__Series *series)
{
	if (series->n_label_values != family->n_label_names ||
	    family->n_label_names + walk->telemetry->n_labels >= TELEMETRY_SAMPLE_LABELS_MAX)
		return -EBADMSG;
	walk->sample.family = family;
	walk->sample.series = series;
	gather_labels(walk);
	if (family->type == TELEMETRY_HISTOGRAM)
		return walk_histogram(walk);
	return emit(walk, "", series->value,
		    family->type == TELEMETRY_COUNTER ? find_exemplar(series, 0) : NULL);
}

int
telemetry_walk(const Control__Telemetry *telemetry, telemetry_visitor *visit, void *data)
{
	struct walk walk = { .telemetry = telemetry, .visit = visit, .data = data, .bound = "0" };

	for (size_t i = 0; i < telemetry->n_families; i++) {
		const Control__Family *family = telemetry->families[i];

		for (size_t j = 0; j < family->n_series; j++) {
			int r = walk_series(&walk, family, family->series[j]);

			if (r < 0)
				return r;
		}
	}
	return 0;
}
