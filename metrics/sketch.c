#include "metrics/sketch.h"

#include <math.h>

#include "metrics/statistics.h"

#define POINTS_PER_NINE 25.0

double
sketch_share(size_t point)
{
	return 1 - pow(10, -(double)point / POINTS_PER_NINE);
}

static int
add_frame_times(const struct metric *metric, struct sketch *sketch)
{
	size_t count = metric->values.count, done = 0;
	autofree double *values = calloc(count, sizeof(*values));

	if (!values)
		return -ENOMEM;
	memcpy(values, metric->values.items, count * sizeof(*values));
	do {
		/* The margin keeps 0.99 of 100 from rounding down to 98. */
		size_t index = (size_t)(sketch_share(sketch->n_frame_times) * (double)count + 1e-6);

		sketch->frame_times[sketch->n_frame_times++] =
			select_value(values + done, count - done, index - done);
		done = index;
	} while (sketch->n_frame_times < SKETCH_POINTS && done < count - 1);
	return 0;
}

int
sketch_of(const struct report *report, struct sketch *out)
{
	const struct metric *frame_time = metric_find(report_main_set(report), "frame_time");

	*out = (struct sketch){ .has_causes = report->surfaces.count > 0 };
	ARRAY_FOR_EACH (missed, &report->missed)
		out->n_missed[missed->evidence.cause] += missed->surface == 0;
	return frame_time ? add_frame_times(frame_time, out) : 0;
}
