#include "metrics/gpu_series.h"

#include <math.h>
#include <string.h>

#include "base/real.h"
#include "base/text.h"

#define MAX_POINTS_KEPT 2048
/* A range over more points looks at evenly spread ones, which keeps a report's work linear. */
#define MAX_POINTS_SEEN 64

/* These work beside drawing, and take no turns with it. */
#define OTHER_ENGINES "*dec*,*enc*,video*,jpeg*,vcn*,vpe*,vcs*,vecs*,copy*,bcs*,*dma*,npu*,cpu"

static bool
parse_quantity(struct gpu_series *series, int32_t pid, const char *word)
{
	bool is_main = !series->part[0];

	if (pid != 0) {
		series->quantity = QUANTITY_CLIENT_BUSY;
		return strcmp(word, "busy") == 0 && !is_main &&
		       !text_list_matches(OTHER_ENGINES, series->part);
	}
	if (strcmp(word, "throttled") == 0) {
		series->quantity = QUANTITY_THROTTLED;
		return true;
	}
	series->quantity = strcmp(word, "clock") == 0 ? QUANTITY_CLOCK : QUANTITY_TEMPERATURE;
	return is_main && (series->quantity == QUANTITY_CLOCK || strcmp(word, "temperature") == 0);
}

bool
gpu_name_split(const char *name, struct gpu_name *out)
{
	char *device;

	if (strncmp(name, "GPU ", strlen("GPU ")) != 0)
		return false;
	text_copy(out->words, sizeof(out->words), name + strlen("GPU "));
	device = strstr(out->words, " (");
	if (!device)
		return false;
	*device = '\0';
	device += strlen(" (");
	*(strstr(device, " #") ?: strchrnul(device, ')')) = '\0';
	out->device = device;
	return true;
}

bool
gpu_series_parse_name(struct gpu_series *series, int32_t pid, const char *name)
{
	struct gpu_name split;
	char *words = split.words, *space;

	if (!gpu_name_split(name, &split))
		return false;
	text_copy(series->device, sizeof(series->device), split.device);
	space = strrchr(words, ' ');
	if (space)
		*space = '\0';
	text_copy(series->part, sizeof(series->part), space ? words : "");
	return parse_quantity(series, pid, space ? space + 1 : words);
}

static size_t
count_until(const struct gpu_series *series, int64_t at_ns)
{
	return ARRAY_COUNT_BEFORE(&series->points, point, point->at_ns <= at_ns);
}

static double
sum_from_point(const struct series_point *point, int64_t at_ns)
{
	return point->sum +
	       (isnan(point->value) ? 0 : point->value * ((double)at_ns - (double)point->at_ns));
}

/* The last of the old points stays, since its value still holds. */
static void
drop_old_points(struct gpu_series *series, int64_t before_ns)
{
	size_t n_old = MAX(count_until(series, before_ns), 1) - 1;

	if (series->points.count >= MAX_POINTS_KEPT)
		n_old = MAX(n_old, MAX_POINTS_KEPT / 4);
	series->points.count -= n_old;
	memmove(series->points.items, series->points.items + n_old,
		series->points.count * sizeof(*series->points.items));
}

void
gpu_series_add(struct gpu_series *series, int64_t at_ns, double value, int64_t keep_ns)
{
	struct series_point point = { at_ns, isfinite(value) ? value : NAN, 0 };

	if (series->points.count > 0) {
		struct series_point *last = &series->points.items[series->points.count - 1];

		if (at_ns <= last->at_ns) {
			last->value = point.value;
			return;
		}
		point.sum = sum_from_point(last, at_ns);
		if (keep_ns && series->points.count == series->points.capacity)
			drop_old_points(series, at_ns - keep_ns);
	}
	(void)ARRAY_APPEND(&series->points, point);
}

struct value_range
gpu_series_range(const struct gpu_series *series, int64_t from_ns, int64_t to_ns)
{
	size_t first = MAX(count_until(series, from_ns), 1) - 1, end = count_until(series, to_ns);
	struct value_range range = { NAN, NAN, NAN };

	for (size_t i = first; i < end; i += 1 + (end - first) / MAX_POINTS_SEEN) {
		double value = series->points.items[i].value;

		range.min = real_min(range.min, value);
		range.max = real_max(range.max, value);
		if (value > 0)
			range.min_above_zero = real_min(range.min_above_zero, value);
	}
	return range;
}

static double
sum_until(const struct gpu_series *series, int64_t at_ns)
{
	size_t count = count_until(series, at_ns);

	if (count == 0)
		return series->points.count > 0 ? series->points.items[0].sum : 0;
	return sum_from_point(&series->points.items[count - 1], at_ns);
}

double
gpu_series_sum(const struct gpu_series *series, int64_t from_ns, int64_t to_ns)
{
	return sum_until(series, to_ns) - sum_until(series, from_ns);
}

void
gpu_series_widen(const struct gpu_series *series, int64_t *from_ns, int64_t *to_ns,
		 int64_t limit_ns)
{
	size_t n_before = count_until(series, *from_ns), next = count_until(series, *to_ns - 1);

	if (n_before > 0)
		*from_ns = MAX(series->points.items[n_before - 1].at_ns, *from_ns - limit_ns);
	if (next < series->points.count)
		*to_ns = MIN(series->points.items[next].at_ns, *to_ns + limit_ns);
}
