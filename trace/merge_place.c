/*
 * Where each source lies on the merged timeline, which is the BOOTTIME of the first that has clock
 * snapshots. A boot is known by its moment on the wall clock. That moves only when the clock is
 * set, and the snapshots of one session all repeat the reading from the session's start.
 */
#include <string.h>

#include "base/clock.h"
#include "trace/merge_private.h"

/* Clocks are read one after the other, and the reader may lose its core in between. */
#define SAME_BOOT_NS (20 * (int64_t)NS_PER_MS)
#define LEAST_SUSPEND_NS (20 * (int64_t)NS_PER_MS)

static bool
has_clocks(const struct merge_source *source)
{
	return source->timeline->clocks.count > 0;
}

/* A difference of readings, or of such differences. Nonsense saturates, and is refused later. */
static int64_t
difference(uint64_t a, uint64_t b)
{
	return MAX(-TIMELINE_MAX_NS * 2, MIN((int64_t)(a - b), TIMELINE_MAX_NS * 2));
}

static uint64_t
boot_moment(const struct trace_clocks *clocks)
{
	return clocks->realtime_ns - clocks->boottime_ns;
}

/* The last snapshot has the best chance of a wall clock that was set. */
static uint64_t
last_boot_moment(const struct timeline *timeline)
{
	return boot_moment(&timeline->clocks.items[timeline->clocks.count - 1]);
}

static bool
differ(const char *a, const char *b)
{
	return a && b && a[0] && b[0] && strcmp(a, b) != 0;
}

static bool
has_boot_moment(const struct timeline *timeline, uint64_t moment)
{
	ARRAY_FOR_EACH (clocks, &timeline->clocks)
		if (llabs(difference(boot_moment(clocks), moment)) <= SAME_BOOT_NS)
			return true;
	return false;
}

static bool
is_same_boot(const struct timeline *a, const struct timeline *b)
{
	if (differ(a->header.kernel_version, b->header.kernel_version) ||
	    differ(a->header.machine, b->header.machine))
		return false;
	return has_boot_moment(a, boot_moment(b->clocks.items)) ||
	       has_boot_moment(a, last_boot_moment(b)) ||
	       has_boot_moment(b, boot_moment(a->clocks.items)) ||
	       has_boot_moment(b, last_boot_moment(a));
}

static void
place_like(struct merge_source *source, const struct merge_source *other)
{
	source->boot = other->boot;
	source->placement = other->placement;
	source->shift_ns = other->shift_ns;
}

static void
place_by_clocks(struct merge *merge, struct merge_source *source, const struct merge_source *first)
{
	for (const struct merge_source *other = first; other < source; other++) {
		if (has_clocks(other) && is_same_boot(other->timeline, source->timeline)) {
			place_like(source, other);
			return;
		}
	}
	source->boot = (size_t)(source - merge->sources.items);
	source->placement = source == first ? MERGE_SAME_CLOCK : MERGE_BY_WALL_CLOCK;
	source->shift_ns =
		difference(last_boot_moment(source->timeline), last_boot_moment(first->timeline));
}

/* How long the machine had slept by that time on the monotonic clock, as far as a trace knows. */
static int64_t
time_suspended(const struct timeline *timeline, int64_t monotonic_ns)
{
	const struct trace_clocks *latest = timeline->clocks.items;
	int64_t ns;

	ARRAY_FOR_EACH (clocks, &timeline->clocks)
		if ((int64_t)clocks->monotonic_ns <= monotonic_ns)
			latest = clocks;
	ns = difference(latest->boottime_ns, latest->monotonic_ns);
	return ns < LEAST_SUSPEND_NS ? 0 : ns;
}

static bool
is_in_range(const struct merge_source *source)
{
	return llabs(source->shift_ns) <= TIMELINE_MAX_NS &&
	       source->timeline->start_ns + source->shift_ns >= -TIMELINE_MAX_NS &&
	       source->timeline->end_ns + source->shift_ns <= TIMELINE_MAX_NS;
}

int64_t
merge_distance_ns(const struct merge_source *a, const struct merge_source *b)
{
	return MAX(a->timeline->start_ns + a->shift_ns, b->timeline->start_ns + b->shift_ns) -
	       MIN(a->timeline->end_ns + a->shift_ns, b->timeline->end_ns + b->shift_ns);
}

/* It is taken to be of the boot in which it comes closest to another source. */
static void
place_without_clocks(struct merge *merge, struct merge_source *source)
{
	bool is_monotonic = source->timeline->header.is_from_json && !source->is_judders;
	int64_t least_ns = INT64_MAX;

	ARRAY_FOR_EACH (other, &merge->sources) {
		struct merge_source trial = *source;
		int64_t slept_ns;

		if (!has_clocks(other) || !is_in_range(other))
			continue;
		slept_ns = is_monotonic
				   ? time_suspended(other->timeline, source->timeline->start_ns)
				   : 0;
		place_like(&trial, other);
		trial.shift_ns += slept_ns;
		if (slept_ns && trial.placement == MERGE_SAME_CLOCK)
			trial.placement = MERGE_FROM_MONOTONIC;
		if (is_in_range(&trial) && merge_distance_ns(&trial, other) < least_ns) {
			least_ns = merge_distance_ns(&trial, other);
			*source = trial;
		}
	}
}

static int
lift(struct merge *merge)
{
	ARRAY_FOR_EACH (source, &merge->sources) {
		if (!is_in_range(source))
			return -ERANGE;
		if (source->timeline->events.count > 0)
			merge->lift_ns = MAX(merge->lift_ns,
					     -(source->timeline->start_ns + source->shift_ns));
	}
	ARRAY_FOR_EACH (source, &merge->sources) {
		source->shift_ns += merge->lift_ns;
		if (!is_in_range(source))
			return -ERANGE;
	}
	return 0;
}

static int
by_boottime(const void *left, const void *right)
{
	const struct trace_clocks *a = left, *b = right;

	return COMPARE(a->boottime_ns, b->boottime_ns);
}

/* Only one boot's: another's monotonic clock would contradict them. */
static int
gather_clocks(struct merge *merge, size_t boot)
{
	size_t n_kept = 0;

	ARRAY_FOR_EACH (source, &merge->sources) {
		ARRAY_FOR_EACH (clocks, &source->timeline->clocks) {
			struct trace_clocks moved = *clocks;

			moved.boottime_ns += (uint64_t)source->shift_ns;
			if (source->boot == boot && ARRAY_APPEND(&merge->clocks, moved) < 0)
				return -ENOMEM;
		}
	}
	ARRAY_SORT(&merge->clocks, by_boottime);
	ARRAY_FOR_EACH (clocks, &merge->clocks)
		if (n_kept == 0 || by_boottime(clocks, &merge->clocks.items[n_kept - 1]) != 0)
			merge->clocks.items[n_kept++] = *clocks;
	merge->clocks.count = n_kept;
	return 0;
}

int
merge_place(struct merge *merge)
{
	const struct merge_source *first = NULL;
	int r;

	ARRAY_FOR_EACH (source, &merge->sources) {
		if (!has_clocks(source))
			continue;
		if (!first)
			first = source;
		place_by_clocks(merge, source, first);
	}
	ARRAY_FOR_EACH (source, &merge->sources)
		if (!has_clocks(source))
			place_without_clocks(merge, source);
	r = lift(merge);
	return r < 0 || !first ? r : gather_clocks(merge, first->boot);
}
