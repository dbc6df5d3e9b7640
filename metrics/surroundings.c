#include "metrics/surroundings.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/real.h"
#include "base/text.h"
#include "metrics/gpu_series.h"

#define MAX_SERIES 256
#define MAX_WORKS_KEPT 64
#define MAX_WORKS_AT_ONCE 16
/* A sample this soon after a frame still tells of it. A live engine has waited for as long. */
#define SAMPLE_LAG_NS (150 * (int64_t)NS_PER_MS)
#define CALM_NS ((int64_t)NS_PER_S)
#define CALM_PARTS 5

struct work {
	int64_t from_ns, to_ns;
	char name[64];
};

struct surroundings {
	int64_t keep_ns;
	int64_t first_busy_ns; /* of any client: one that comes later was idle until then */
	int64_t latest_ns;     /* of any value */
	ARRAY_OF(struct gpu_series *) series;
	ARRAY_OF(struct work) works; /* by start */
};

struct surroundings *
surroundings_new(int64_t keep_ns)
{
	struct surroundings *surroundings = malloc(sizeof(*surroundings));

	if (surroundings)
		*surroundings =
			(struct surroundings){ .keep_ns = keep_ns, .first_busy_ns = INT64_MAX };
	return surroundings;
}

void
surroundings_free(struct surroundings *surroundings)
{
	if (!surroundings)
		return;
	ARRAY_FOR_EACH (series, &surroundings->series) {
		free((*series)->points.items);
		free(*series);
	}
	free(surroundings->series.items);
	free(surroundings->works.items);
	free(surroundings);
}

/* Idle clients give samples too, so an idle one ranks with one that has been gone for `keep_ns`. */
static int64_t
last_use(const struct surroundings *surroundings, const struct gpu_series *series)
{
	size_t count = series->points.count;

	return count ? MAX(series->last_busy_ns,
			   series->points.items[count - 1].at_ns - surroundings->keep_ns)
		     : INT64_MIN;
}

static bool
is_long_gone(const struct surroundings *surroundings, const struct gpu_series *series)
{
	size_t count = series->points.count;
	const struct series_point *last = count ? &series->points.items[count - 1] : NULL;

	return series->pid != 0 && last && isnan(last->value) &&
	       last->at_ns < surroundings->latest_ns - surroundings->keep_ns;
}

/* That of a client that is long gone, or a new one, or that of the client that matters least. */
static struct gpu_series *
spare_series(struct surroundings *surroundings)
{
	struct gpu_series *spare = NULL;
	size_t count = surroundings->series.count;

	for (size_t i = 0; surroundings->keep_ns && i < count; i++)
		if (is_long_gone(surroundings, surroundings->series.items[i]))
			return surroundings->series.items[i];
	if (count < (surroundings->keep_ns ? MAX_SERIES : 16 * MAX_SERIES)) {
		if (ARRAY_RESERVE(&surroundings->series, count + 1) == 0 &&
		    (spare = calloc(1, sizeof(*spare))))
			surroundings->series.items[surroundings->series.count++] = spare;
		return spare;
	}
	ARRAY_FOR_EACH (series, &surroundings->series)
		if (surroundings->keep_ns && (*series)->pid != 0 &&
		    (!spare || last_use(surroundings, *series) < last_use(surroundings, spare)))
			spare = *series;
	return spare;
}

struct gpu_series *
surroundings_series(struct surroundings *surroundings, int32_t pid, const char *process,
		    const char *name)
{
	struct gpu_series *series = NULL;

	ARRAY_FOR_EACH (known, &surroundings->series)
		if ((*known)->pid == pid &&
		    strncmp((*known)->name, name, SERIES_NAME_BYTES - 1) == 0)
			series = *known;
	if (!series) {
		struct gpu_series parsed = { .pid = pid, .last_busy_ns = INT64_MIN };

		if (!gpu_series_parse_name(&parsed, pid, name))
			return NULL;
		series = spare_series(surroundings);
		if (!series)
			return NULL;
		free(series->points.items);
		*series = parsed;
		text_copy(series->name, sizeof(series->name), name);
	}
	text_copy(series->process, sizeof(series->process), process);
	return series;
}

void
surroundings_add_value(struct surroundings *surroundings, struct gpu_series *series, int64_t at_ns,
		       double value)
{
	if (!series)
		return;
	if (series->quantity == QUANTITY_CLIENT_BUSY)
		surroundings->first_busy_ns = MIN(surroundings->first_busy_ns, at_ns);
	if (value > 0)
		series->last_busy_ns = at_ns;
	surroundings->latest_ns = MAX(surroundings->latest_ns, at_ns);
	gpu_series_add(series, at_ns, value, surroundings->keep_ns);
}

void
surroundings_add_work(struct surroundings *surroundings, const char *name, int64_t from_ns,
		      int64_t to_ns)
{
	struct work work = { .from_ns = from_ns, .to_ns = to_ns }, *works;
	size_t place = ARRAY_COUNT_BEFORE(&surroundings->works, item, item->from_ns <= from_ns);

	text_copy(work.name, sizeof(work.name), name);
	works = surroundings->works.items;
	for (size_t i = place; i > 0 && place - i < MAX_WORKS_AT_ONCE; i--) {
		if (works[i - 1].from_ns == from_ns && strcmp(works[i - 1].name, work.name) == 0) {
			works[i - 1] = work;
			return;
		}
	}
	if (ARRAY_APPEND(&surroundings->works, work) < 0)
		return;
	works = surroundings->works.items;
	memmove(works + place + 1, works + place,
		(surroundings->works.count - 1 - place) * sizeof(work));
	works[place] = work;
	if (surroundings->keep_ns && surroundings->works.count > MAX_WORKS_KEPT)
		memmove(works, works + 1, --surroundings->works.count * sizeof(work));
}

const char *
surroundings_work_during(const struct surroundings *surroundings, int64_t from_ns, int64_t to_ns)
{
	size_t end = ARRAY_COUNT_BEFORE(&surroundings->works, item, item->from_ns < to_ns);

	for (size_t i = end; i > 0 && end - i < MAX_WORKS_AT_ONCE; i--)
		if (surroundings->works.items[i - 1].to_ns > from_ns)
			return surroundings->works.items[i - 1].name;
	return NULL;
}

/* The median of its parts' means, so that one burst of work does not hide the next. */
static double
usual_between(const struct gpu_series *series, int64_t from_ns, int64_t to_ns)
{
	int64_t part_ns = (to_ns - from_ns) / CALM_PARTS;
	double sorted[CALM_PARTS];

	for (int count = 0; count < CALM_PARTS; count++, from_ns += part_ns) {
		double mean = gpu_series_sum(series, from_ns, from_ns + part_ns) / (double)part_ns;
		int place = count;

		for (; place > 0 && sorted[place - 1] > mean; place--)
			sorted[place] = sorted[place - 1];
		sorted[place] = mean;
	}
	return sorted[CALM_PARTS / 2];
}

struct client_work {
	struct figure percent;
	double ns, extra_ns;
};

static struct client_work
measure_client(const struct surroundings *surroundings, const struct gpu_series *series,
	       struct gpu_question question)
{
	int64_t from_ns = question.from_ns, to_ns = question.to_ns;
	int64_t calm_to_ns = MIN(question.calm_ns, from_ns), calm_from_ns, unused_ns = to_ns;
	struct client_work work = { .percent.usual = NAN };
	double length_ns, steady_ns, longest_ns = (double)(to_ns - from_ns);

	/* A sample's work may have been done anywhere in its interval. */
	gpu_series_widen(series, &from_ns, &to_ns, SAMPLE_LAG_NS);
	gpu_series_widen(series, &calm_to_ns, &unused_ns, SAMPLE_LAG_NS);
	calm_from_ns = MAX(calm_to_ns - CALM_NS, surroundings->first_busy_ns);
	if (calm_from_ns < calm_to_ns - CALM_PARTS)
		work.percent.usual = usual_between(series, calm_from_ns, calm_to_ns);
	length_ns = (double)(to_ns - from_ns);
	work.ns = gpu_series_sum(series, from_ns, to_ns) / 100;
	steady_ns = real_max(work.percent.usual, 0) / 100 * length_ns;
	work.extra_ns = real_min(work.ns - steady_ns, longest_ns);
	/* Its steady work is spread evenly, so only a part of that fell in the time asked about. */
	work.ns -= real_min(steady_ns, work.ns) * (1 - longest_ns / length_ns);
	work.ns = real_min(work.ns, longest_ns);
	work.percent.value = gpu_series_range(series, question.from_ns, question.to_ns - 1).max;
	return work;
}

/* Where the app is a known client: the one on which it works most. NULL otherwise. */
static const char *
ask_own(const struct surroundings *surroundings, struct gpu_question question,
	struct gpu_answer *answer)
{
	const char *device = NULL;
	double most_ns = -1;

	ARRAY_FOR_EACH (series, &surroundings->series) {
		struct client_work work;

		if ((*series)->quantity != QUANTITY_CLIENT_BUSY || (*series)->pid != question.pid)
			continue;
		work = measure_client(surroundings, *series, question);
		if (!isnan(work.percent.value))
			answer->own_extra_ns = real_max(answer->own_extra_ns, work.extra_ns);
		if (work.ns > most_ns) {
			most_ns = work.ns;
			device = (*series)->device;
		}
	}
	return device;
}

static void
ask_other(const struct surroundings *surroundings, const struct gpu_series *series,
	  struct gpu_question question, struct gpu_answer *answer)
{
	struct client_work work = measure_client(surroundings, series, question);

	/* Among steady clients, the busiest. */
	if (!(work.percent.value > 0) ||
	    (answer->other_client &&
	     4 * work.extra_ns + work.ns <= 4 * answer->other_extra_ns + answer->other_ns))
		return;
	answer->other_client = series->process;
	answer->other_pid = series->pid;
	answer->other_percent = work.percent;
	answer->other_ns = work.ns;
	answer->other_extra_ns = work.extra_ns;
}

static double
clock_at(const struct gpu_series *series, int64_t at_ns)
{
	return gpu_series_range(series, at_ns, at_ns).min_above_zero;
}

static void
ask_device(const struct gpu_series *series, struct gpu_question question, struct gpu_answer *answer)
{
	int64_t from_ns = question.from_ns, to_ns = question.to_ns;
	int64_t calm_ns = MIN(question.calm_ns, question.from_ns);
	struct value_range now, before = gpu_series_range(series, calm_ns - CALM_NS, calm_ns);

	/* A level changes at some time before the reading that shows it. */
	gpu_series_widen(series, &from_ns, &to_ns, SAMPLE_LAG_NS);
	now = gpu_series_range(series, question.from_ns, to_ns);
	if (series->quantity == QUANTITY_TEMPERATURE) {
		answer->temperature = real_max(answer->temperature, now.max);
	} else if (series->quantity == QUANTITY_CLOCK) {
		/* At 0 a GPU is parked, not slow. */
		double mhz = now.min_above_zero;

		if (mhz > 0 &&
		    (isnan(answer->clock_mhz.value) ||
		     mhz / before.max < answer->clock_mhz.value / answer->clock_mhz.usual)) {
			answer->clock_mhz = (struct figure){ mhz, before.max };
			answer->lowest_calm_mhz = before.min_above_zero;
			answer->has_clock_risen = clock_at(series, question.to_ns) >
						  1.25 * clock_at(series, question.from_ns);
		}
	} else {
		answer->knows_throttling |= !isnan(now.max);
		if (now.max > 0 && (!answer->throttled || series->part[0])) {
			answer->throttled = series->part[0] ? series->part : "yes";
			answer->was_throttled_before = before.min > 0;
		}
	}
}

struct gpu_answer
surroundings_ask(const struct surroundings *surroundings, struct gpu_question question)
{
	struct gpu_answer answer = { .clock_mhz = { NAN, NAN },
				     .lowest_calm_mhz = NAN,
				     .temperature = NAN,
				     .other_percent = { NAN, NAN },
				     .other_ns = NAN,
				     .other_extra_ns = NAN,
				     .own_extra_ns = NAN };
	const char *device;

	if (!surroundings || question.to_ns <= question.from_ns)
		return answer;
	device = ask_own(surroundings, question, &answer);
	ARRAY_FOR_EACH (series, &surroundings->series) {
		if (device && strcmp((*series)->device, device) != 0)
			continue;
		if ((*series)->quantity != QUANTITY_CLIENT_BUSY)
			ask_device(*series, question, &answer);
		else if ((*series)->pid != question.pid)
			ask_other(surroundings, *series, question, &answer);
	}
	return answer;
}
