#include "metrics/pacing.h"

#include <math.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "metrics/statistics.h"

static void
add_rate(struct metric_set *set, const char *name, double frame_ms)
{
	if (frame_ms != 0 && isfinite(1000 / frame_ms))
		metric_add(set, name, METRIC_FPS, 1000 / frame_ms);
}

size_t
pacing_low_index(size_t count, size_t one_in)
{
	return count - MAX(count / one_in, 1);
}

void
pacing_add_rates(struct metric_set *set)
{
	const struct metric *frame_time = metric_find(set, "frame_time");
	size_t count = frame_time ? frame_time->values.count : 0;
	autofree double *times = NULL;
	double sum = 0;

	if (count == 0)
		return;
	times = reallocarray(NULL, count, sizeof(*times));
	if (!times) {
		set->is_incomplete = true;
		return;
	}
	for (size_t i = 0; i < count; i++)
		sum += times[i] = frame_time->values.items[i];
	add_rate(set, "fps", sum / (double)count);
	add_rate(set, "fps_low_1", select_value(times, count, pacing_low_index(count, 100)));
	add_rate(set, "fps_low_0_1", select_value(times, count, pacing_low_index(count, 1000)));
}

bool
pacing_add_rate_per_second(struct metric_set *set, const int64_t *ticks_ns, size_t count)
{
	int64_t n_windows = count ? (ticks_ns[count - 1] - ticks_ns[0]) / (int64_t)NS_PER_S : 0;
	size_t next = 0;

	if (n_windows > FPS_MAX_WINDOWS)
		return false;
	for (int64_t window = 1; window <= n_windows; window++) {
		size_t first = next;

		while (ticks_ns[next] - ticks_ns[0] < window * (int64_t)NS_PER_S)
			next++;
		metric_add(set, "fps_per_second", METRIC_FPS, (double)(next - first));
	}
	return true;
}
