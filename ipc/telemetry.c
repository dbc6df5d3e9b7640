#include "ipc/telemetry.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"

/* Adds an empty message to a repeated field, given the field's address. */
static void *
append(void *field, size_t *count, const ProtobufCMessageDescriptor *descriptor)
{
	void **items, *message;

	memcpy(&items, field, sizeof(items));
	items = reallocarray(items, *count + 1, sizeof(*items));
	if (!items)
		return NULL;
	memcpy(field, &items, sizeof(items));
	message = malloc(descriptor->sizeof_message);
	if (!message)
		return NULL;
	protobuf_c_message_init(descriptor, message);
	return items[(*count)++] = message;
}

/* Takes back a message that could not be filled in. */
static void *
discard(ProtobufCMessage *last, size_t *count)
{
	protobuf_c_message_free_unpacked(last, NULL);
	--*count;
	return NULL;
}

static bool
copy_text(char **out, const char *text)
{
	*out = strdup(text);
	if (*out)
		text_make_utf8(*out, strlen(*out));
	return *out != NULL;
}

static bool
copy_texts(char ***out, size_t *n_out, const char *const *texts, size_t count)
{
	if (count > 0 && !(*out = calloc(count, sizeof(**out))))
		return false;
	for (; *n_out < count; ++*n_out)
		if (!copy_text(&(*out)[*n_out], texts[*n_out]))
			return false;
	return true;
}

Control__Telemetry *
telemetry_message_new(void)
{
	Control__Telemetry *telemetry = malloc(sizeof(*telemetry));

	if (!telemetry)
		return NULL;
	control__telemetry__init(telemetry);
	telemetry->taken_ns = boottime_ns();
	telemetry->taken_wall_ns = clock_ns(CLOCK_REALTIME);
	return telemetry;
}

void
telemetry_message_free(Control__Telemetry *telemetry)
{
	control__telemetry__free_unpacked(telemetry, NULL);
}

int
telemetry_add_label(Control__Telemetry *telemetry, const char *name, const char *value)
{
	Control__Label *label;

	for (size_t i = 0; i < telemetry->n_labels; i++)
		if (strcmp(telemetry->labels[i]->name, name) == 0)
			return 0;
	label = append(&telemetry->labels, &telemetry->n_labels, &control__label__descriptor);
	if (label && !(copy_text(&label->name, name) && copy_text(&label->value, value)))
		label = discard(&label->base, &telemetry->n_labels);
	return label ? 0 : -ENOMEM;
}

Control__Family *
telemetry_add_family(Control__Telemetry *telemetry, const struct telemetry_family *wanted)
{
	Control__Family *family =
		append(&telemetry->families, &telemetry->n_families, &control__family__descriptor);
	size_t n_labels = 0;

	if (!family)
		return NULL;
	while (n_labels < TELEMETRY_FAMILY_LABELS_MAX && wanted->labels[n_labels])
		n_labels++;
	family->type = wanted->type;
	if (!copy_text(&family->name, wanted->name) || !copy_text(&family->help, wanted->help) ||
	    !copy_texts(&family->label_names, &family->n_label_names, wanted->labels, n_labels) ||
	    (wanted->n_bounds > 0 && !(family->bounds = calloc(wanted->n_bounds, sizeof(double)))))
		return discard(&family->base, &telemetry->n_families);
	for (; family->n_bounds < wanted->n_bounds; family->n_bounds++)
		family->bounds[family->n_bounds] = wanted->bounds[family->n_bounds];
	return family;
}

Control__Series *
telemetry_add_series(Control__Family *family, const char *const *labels, double value)
{
	Control__Series *series =
		family ? append(&family->series, &family->n_series, &control__series__descriptor)
		       : NULL;

	if (!series)
		return NULL;
	series->value = value;
	if (!copy_texts(&series->label_values, &series->n_label_values, labels,
			labels ? family->n_label_names : 0))
		return discard(&series->base, &family->n_series);
	if (family->type == TELEMETRY_HISTOGRAM) {
		series->buckets = calloc(family->n_bounds + 1, sizeof(*series->buckets));
		if (!series->buckets)
			return discard(&series->base, &family->n_series);
		series->n_buckets = family->n_bounds + 1;
	}
	return series;
}

Control__Series *
telemetry_add_counted(Control__Family *family, const char *const *labels, double value,
		      uint64_t created_ns)
{
	Control__Series *series = telemetry_add_series(family, labels, value);

	if (series) {
		series->has_created_ns = true;
		series->created_ns = created_ns;
	}
	return series;
}

int
telemetry_add_exemplar(Control__Series *series, uint32_t bucket, const char *incident, double value,
		       uint64_t wall_ns)
{
	Control__Exemplar *exemplar = series ? append(&series->exemplars, &series->n_exemplars,
						      &control__exemplar__descriptor)
					     : NULL;

	if (!exemplar)
		return -ENOMEM;
	exemplar->bucket = bucket;
	exemplar->value = value;
	exemplar->wall_ns = wall_ns;
	if (copy_text(&exemplar->incident, incident))
		return 0;
	discard(&exemplar->base, &series->n_exemplars);
	return -ENOMEM;
}

Control__Series *
telemetry_add_single(Control__Telemetry *telemetry, const char *name, Control__Family__Type type,
		     const char *help, double value)
{
	const struct telemetry_family family = { .name = name, .type = type, .help = help };

	return telemetry_add_series(telemetry_add_family(telemetry, &family), NULL, value);
}

static void
zero_series(Control__Series *series)
{
	series->value = 0;
	for (size_t i = 0; i < series->n_buckets; i++)
		series->buckets[i] = 0;
	while (series->n_exemplars > 0)
		discard(&series->exemplars[series->n_exemplars - 1]->base, &series->n_exemplars);
}

void
telemetry_zero_new_series(Control__Telemetry *telemetry, uint64_t previous_taken_ns)
{
	for (size_t i = 0; i < telemetry->n_families; i++) {
		const Control__Family *family = telemetry->families[i];

		for (size_t j = 0; j < family->n_series; j++)
			if (family->series[j]->created_ns > previous_taken_ns)
				zero_series(family->series[j]);
	}
}
