#include "trace/counters_before.h"

#include <math.h>

struct counter {
	bool is_known, stays;
	double next_value;
};

int
counters_draw_before(struct timeline *timeline)
{
	autofree struct counter *counters = calloc(timeline->tracks.count + 1, sizeof(*counters));
	int n_redrawn = 0;

	if (!counters)
		return -ENOMEM;
	for (size_t i = timeline->events.count; i-- > 0;) {
		struct timeline_event *event = &timeline->events.items[i];
		struct counter *counter = &counters[event->track];
		double value;

		if (event->kind != TIMELINE_COUNTER)
			continue;
		value = event->value;
		if (!counter->is_known) {
			*counter = (struct counter){ true, isnan(value), NAN };
			n_redrawn += !counter->stays;
		}
		if (!counter->stays)
			event->value = counter->next_value;
		counter->next_value = value;
	}
	return n_redrawn;
}
