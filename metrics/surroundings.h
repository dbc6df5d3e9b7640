/*
 * What went on around the apps, for the causes of their misses: the GPUs' counters, and judder's
 * own work. Strings are copied. What memory or a limit leaves no room for is unknown.
 */
#pragma once

#include "base/cleanup.h"
#include "metrics/cause.h"

struct surroundings;

/* It keeps at least the last `keep_ns`, in bounded memory; with 0, everything. May be NULL. */
struct surroundings *surroundings_new(int64_t keep_ns);
void surroundings_free(struct surroundings *surroundings);
DEFINE_CLEANUP(struct surroundings *, surroundings_free)

/*
 * A counter of the GPU sources, whose pid is 0 if it is a device's. NULL if causes have no use for
 * it. Unless everything is kept, the result lasts only until the next of these calls.
 */
struct gpu_series *surroundings_series(struct surroundings *surroundings, int32_t pid,
				       const char *process, const char *name);

/*
 * `value` holds from `at_ns` on, and NAN is a gap. So an interval is its value at its start and a
 * gap at its end. A time before the series' last is taken for that.
 */
void surroundings_add_value(struct surroundings *surroundings, struct gpu_series *series,
			    int64_t at_ns, double value);

/* Work that goes on ends at INT64_MAX, and is added again once it has ended. */
void surroundings_add_work(struct surroundings *surroundings, const char *name, int64_t from_ns,
			   int64_t to_ns);

/* The name of some of judder's work between two times, or NULL. */
const char *surroundings_work_during(const struct surroundings *surroundings, int64_t from_ns,
				     int64_t to_ns);

struct gpu_question {
	int32_t pid;
	int64_t from_ns, to_ns;
	int64_t calm_ns; /* frames were in time until then */
};

/* NAN or NULL where it is unknown. Its strings last until the surroundings change. */
struct gpu_answer {
	struct figure clock_mhz; /* the lowest, and the highest while it was calm */
	double lowest_calm_mhz;
	bool has_clock_risen; /* between the question's two times */
	double temperature;
	bool knows_throttling, was_throttled_before;
	const char *throttled;

	/* The other client that took the most beyond its usual. */
	const char *other_client;
	int32_t other_pid;
	struct figure other_percent;
	double other_ns, other_extra_ns;
	double own_extra_ns;
};

struct gpu_answer surroundings_ask(const struct surroundings *surroundings,
				   struct gpu_question question);
