/*
 * Builds a Telemetry message, or adds to one that was received. Everything is copied, and
 * allocated as unpacking would, so a message is freed in one way wherever its parts came from.
 * A call that gives a pointer gives NULL without memory, and passes on a NULL family or series.
 */
#pragma once

#include <stdbool.h>

#include "base/cleanup.h"
#include "ipc/control.pb-c.h"

#define TELEMETRY_DEVICE_LABELS_MAX 16
#define TELEMETRY_FAMILY_LABELS_MAX 8

#define TELEMETRY_COUNTER CONTROL__FAMILY__TYPE__COUNTER
#define TELEMETRY_GAUGE CONTROL__FAMILY__TYPE__GAUGE
#define TELEMETRY_HISTOGRAM CONTROL__FAMILY__TYPE__HISTOGRAM

struct telemetry_family {
	const char *name; /* a counter's ends in _total */
	Control__Family__Type type;
	const char *help;
	const char *labels[TELEMETRY_FAMILY_LABELS_MAX]; /* up to the first NULL */
	const double *bounds;
	size_t n_bounds;
};

/* An empty one, taken now. */
Control__Telemetry *telemetry_message_new(void);
void telemetry_message_free(Control__Telemetry *telemetry);
DEFINE_CLEANUP(Control__Telemetry *, telemetry_message_free)

/* Gives every series a label, unless they have one of that name. */
int telemetry_add_label(Control__Telemetry *telemetry, const char *name, const char *value);

Control__Family *telemetry_add_family(Control__Telemetry *telemetry,
				      const struct telemetry_family *wanted);

/* `labels` has a value for each of the family's. A histogram's buckets start as zeros. */
Control__Series *telemetry_add_series(Control__Family *family, const char *const *labels,
				      double value);

/* The same for a counter or a histogram, which was 0 at `created_ns` on CLOCK_BOOTTIME. */
Control__Series *telemetry_add_counted(Control__Family *family, const char *const *labels,
				       double value, uint64_t created_ns);

int telemetry_add_exemplar(Control__Series *series, uint32_t bucket, const char *incident,
			   double value, uint64_t wall_ns);

/* A family of one series, without labels of its own. */
Control__Series *telemetry_add_single(Control__Telemetry *telemetry, const char *name,
				      Control__Family__Type type, const char *help, double value);

/*
 * increase() does not count what a series holds when Prometheus first sees it. This sets to 0 the
 * series that were created after `previous_taken_ns`, the taken_ns of what this reader was last
 * given. Their counts follow at its next reading. Never use it on a series that the reader may have
 * seen: that would look like a restart, and count twice.
 */
void telemetry_zero_new_series(Control__Telemetry *telemetry, uint64_t previous_taken_ns);
