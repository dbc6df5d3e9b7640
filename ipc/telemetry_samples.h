/* A Telemetry message as Prometheus stores it: a histogram is its _bucket, _sum and _count. */
#pragma once

#include "ipc/telemetry.h"

/* With room for a few that a sender adds to the device's, and for `le`. */
#define TELEMETRY_SAMPLE_LABELS_MAX (TELEMETRY_DEVICE_LABELS_MAX + TELEMETRY_FAMILY_LABELS_MAX + 8)

struct telemetry_label {
	const char *name, *value;
};

/* Valid during the visit only. */
struct telemetry_sample {
	const Control__Family *family;
	const Control__Series *series; /* its created_ns says when the sample was 0 */
	const char *name;
	/* The device's, the series' and `le`: sorted by name, none empty, and without __name__. */
	const struct telemetry_label *labels;
	size_t n_labels;
	double value;
	const Control__Exemplar *exemplar; /* or NULL */
};

#define TELEMETRY_EXEMPLAR_LABEL "incident"

/* A negative result ends the walk. */
typedef int telemetry_visitor(void *data, const struct telemetry_sample *sample);

/* Gives 0, the visitor's error, or -EBADMSG if the message's counts do not agree. */
int telemetry_walk(const Control__Telemetry *telemetry, telemetry_visitor *visit, void *data);
