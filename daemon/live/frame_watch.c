/* The conditions on frames. */
#include <utlist.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/live/live_private.h"

#define MISSES_MAX 4096
/* The rate's window moves in steps of this part of its length. */
#define RATE_STEPS 16
/* The producers are polled at least this often, unless they are left to a beat. */
#define POLL_MAX_NS ((int64_t)NS_PER_S)

struct rate_step {
	int64_t length_ns, n_frames;
	int64_t n_selected, n_other; /* refreshes that were missed, by the watch's causes */
};

/* What one watch remembers of one surface. */
struct tally {
	struct watch *watch;
	bool is_covered;        /* by the watch's filters */
	uint64_t last_reported; /* frame */
	ARRAY_OF(int64_t) misses;
	struct rate_step steps[RATE_STEPS + 1];
	size_t step; /* the one being filled */
	struct tally *next;
};

static struct tally *
tally_for(struct live_surface *surface, struct watch *watch)
{
	const char *surfaces = watch->config.surfaces;
	struct tally *tally;

	LL_SEARCH_SCALAR(surface->tallies, tally, watch, watch);
	if (!tally && (tally = calloc(1, sizeof(*tally)))) {
		tally->watch = watch;
		tally->is_covered = watch_covers_app(watch, surface->producer->identity.name) &&
				    (!surfaces[0] || text_list_matches(surfaces, surface->name));
		LL_PREPEND(surface->tallies, tally);
	}
	return tally && tally->is_covered ? tally : NULL;
}

/* A watch that selects by cause has to wait until a frame has settled. */
enum moment {
	AT_ONCE,
	ONCE_SETTLED,
};

/* The next tally, after `last` or from the start, of a watch of this kind. */
static struct tally *
next_tally(struct live_surface *surface, const struct tally *last, enum condition_kind kind,
	   enum moment moment)
{
	struct watch *watch = last ? last->watch->next : surface->producer->daemon->live->watches;
	struct tally *tally = NULL;

	for (; watch && !tally; watch = watch->next)
		if (watch->config.when.kind == kind &&
		    (watch->config.cause_set != 0) == (moment == ONCE_SETTLED))
			tally = tally_for(surface, watch);
	return tally;
}

#define FOR_EACH_TALLY(tally, surface, kind, moment) \
	for (struct tally * (tally) = NULL; ((tally) = next_tally(surface, tally, kind, moment));)

void
frame_watch_forget(struct live_surface *surface, const struct watch *watch)
{
	struct tally *tally, *next;

	LL_FOREACH_SAFE (surface->tallies, tally, next) {
		if (watch && tally->watch != watch)
			continue;
		LL_DELETE(surface->tallies, tally);
		free(tally->misses.items);
		free(tally);
	}
}

static struct sighting
sighting_on(const struct live_surface *surface, const struct tally *tally, int64_t since_ns,
	    int64_t at_ns, double value)
{
	return (struct sighting){ .since_ns = (uint64_t)MAX(since_ns, 0),
				  .at_ns = (uint64_t)MAX(at_ns, 0),
				  .severity = watch_severity(tally->watch, value),
				  .producer = surface->producer,
				  .pid = surface->producer->identity.pid,
				  .app = surface->producer->identity.name,
				  .surface = surface->name };
}

struct stretch {
	int64_t length_ns, end_ns;
};

static struct stretch
stretch_of(const struct frame *frame, enum frame_length length)
{
	struct frame_latencies latencies = frame_latencies(frame);

	switch (length) {
	case LENGTH_FRAME_TIME:
		return (struct stretch){ frame->frame_time_ns, frame->tick_ns };
	case LENGTH_CPU_TIME:
		return (struct stretch){ frame->cpu_time_ns, frame->submit_ns };
	case LENGTH_GPU_TIME:
		return (struct stretch){ frame->gpu_time_ns, frame->gpu_end_ns };
	case LENGTH_UNACCOUNTED:
		return (struct stretch){ latencies.unaccounted, frame->gpu_start_ns };
	case LENGTH_SUBMIT_TO_GPU_FINISH:
		return (struct stretch){ latencies.submit_to_gpu_finish, frame->gpu_end_ns };
	case LENGTH_DISPLAY_LATENCY:
		return (struct stretch){ latencies.display_latency, frame->presented_ns };
	case LENGTH_TARGET_TO_DISPLAY:
		return (struct stretch){ latencies.target_to_display, frame->presented_ns };
	case LENGTH_SUBMIT_TO_LATCH:
		return (struct stretch){ latencies.submit_to_latch, frame->latched_ns };
	case LENGTH_LATCH_TO_DISPLAY:
		return (struct stretch){ latencies.latch_to_display, frame->presented_ns };
	}
	return (struct stretch){ UNKNOWN_NS, UNKNOWN_NS };
}

static void
check_length(struct live_surface *surface, struct tally *tally, const struct frame *frame)
{
	const struct condition *when = &tally->watch->config.when;
	struct stretch stretch = stretch_of(frame, when->length);

	/* A frame changes with each thing that is reported about it, and counts once. */
	if (!condition_is_met(when, (double)stretch.length_ns) ||
	    (when->length != LENGTH_FRAME_TIME && frame->number <= tally->last_reported))
		return;
	tally->last_reported = frame->number;
	watch_report(tally->watch,
		     sighting_on(surface, tally, stretch.end_ns - stretch.length_ns, stretch.end_ns,
				 (double)stretch.length_ns),
		     "%s %s", frame_length_name(when->length),
		     format_duration((uint64_t)stretch.length_ns).text);
}

static void
count_miss(struct live_surface *surface, struct tally *tally, int64_t at_ns)
{
	const struct condition *when = &tally->watch->config.when;
	size_t n_old = tally->misses.count == MISSES_MAX ? MISSES_MAX / 2 : 0;
	struct sighting sighting;

	while (n_old < tally->misses.count &&
	       at_ns - tally->misses.items[n_old] > (int64_t)when->period_ns)
		n_old++;
	tally->misses.count -= n_old;
	if (n_old > 0)
		memmove(tally->misses.items, tally->misses.items + n_old,
			tally->misses.count * sizeof(at_ns));
	if (ARRAY_APPEND(&tally->misses, at_ns) < 0 ||
	    !condition_is_met(when, (double)tally->misses.count))
		return;
	/* From before the first, which is one of those behind the incident. */
	sighting = sighting_on(surface, tally, tally->misses.items[0] - 1, at_ns,
			       (double)tally->misses.count);
	if (when->limit == 0)
		sighting.severity = (double)tally->misses.count;
	watch_report(tally->watch, sighting, "%zu missed frame%s in %s", tally->misses.count,
		     text_plural(tally->misses.count), format_duration(when->period_ns).text);
}

/* Of the fewest latest steps that cover the period, or of all. */
static struct rate_step
sum_steps(const struct tally *tally, int64_t period_ns)
{
	struct rate_step sum = { 0 };

	for (size_t age = 0; age < ARRAY_SIZE(tally->steps) && sum.length_ns < period_ns; age++) {
		const struct rate_step *step =
			&tally->steps[(tally->step + ARRAY_SIZE(tally->steps) - age) %
				      ARRAY_SIZE(tally->steps)];

		sum.length_ns += step->length_ns;
		sum.n_frames += step->n_frames;
		sum.n_selected += step->n_selected;
		sum.n_other += step->n_other;
	}
	return sum;
}

static void
check_rate(struct live_surface *surface, struct tally *tally, const struct frame *frame,
	   uint32_t cause)
{
	uint32_t causes = tally->watch->config.cause_set;
	const struct condition *when = &tally->watch->config.when;
	int64_t period_ns = (int64_t)when->period_ns;
	struct rate_step sum;
	double rate;

	/* What came before a long rest would not be in the snapshot. */
	if (frame->idle_ns > period_ns)
		memset(tally->steps, 0, sizeof(tally->steps));
	if (cause) {
		struct rate_step *step = &tally->steps[tally->step];

		*(causes & cause ? &step->n_selected : &step->n_other) +=
			(int64_t)MIN(MAX(frame->missed_refreshes, 1), UINT16_MAX);
	}
	if (!is_known(frame->frame_time_ns))
		return;
	if (tally->steps[tally->step].length_ns > period_ns / RATE_STEPS) {
		tally->step = (tally->step + 1) % ARRAY_SIZE(tally->steps);
		tally->steps[tally->step] = (struct rate_step){ 0 };
	}
	tally->steps[tally->step].length_ns += frame->frame_time_ns;
	tally->steps[tally->step].n_frames++;
	sum = sum_steps(tally, period_ns);
	if (sum.length_ns < period_ns || (causes && sum.n_selected < MAX(sum.n_other, 1)))
		return;
	rate = (double)sum.n_frames * NS_PER_S / (double)sum.length_ns;
	if (condition_is_met(when, rate))
		watch_report(tally->watch,
			     sighting_on(surface, tally, frame->tick_ns - sum.length_ns,
					 frame->tick_ns, rate),
			     "%.1f fps for %s", rate,
			     format_duration((uint64_t)sum.length_ns).text);
}

static void
take_miss(struct live_surface *surface, struct live_miss miss)
{
	FOR_EACH_TALLY (tally, surface, CONDITION_MISSED_FRAMES,
			miss.cause ? ONCE_SETTLED : AT_ONCE)
		if (!miss.cause || tally->watch->config.cause_set & miss.cause)
			count_miss(surface, tally, miss.at_ns);
}

void
frame_watch_take_verdict(struct live_surface *surface, const struct frame *frame)
{
	FOR_EACH_TALLY (tally, surface, CONDITION_FRAME_LENGTH, AT_ONCE)
		if (tally->watch->config.when.length == LENGTH_FRAME_TIME)
			check_length(surface, tally, frame);
	FOR_EACH_TALLY (tally, surface, CONDITION_FPS, AT_ONCE)
		check_rate(surface, tally, frame, 0);
	misses_find(surface, &surface->history, frame, 0, take_miss);
}

void
frame_watch_take_settled(struct live_surface *surface, const struct frame *frame,
			 const struct evidence *evidence)
{
	uint32_t cause = evidence ? UINT32_C(1) << evidence->cause : 0;

	FOR_EACH_TALLY (tally, surface, CONDITION_FRAME_LENGTH, ONCE_SETTLED)
		if (tally->watch->config.cause_set & cause)
			check_length(surface, tally, frame);
	FOR_EACH_TALLY (tally, surface, CONDITION_FPS, ONCE_SETTLED)
		check_rate(surface, tally, frame, cause);
	misses_find(surface, &surface->settled_history, frame, cause, take_miss);
}

void
frame_watch_take_change(struct live_surface *surface, const struct frame *frame)
{
	FOR_EACH_TALLY (tally, surface, CONDITION_FRAME_LENGTH, AT_ONCE)
		if (tally->watch->config.when.length != LENGTH_FRAME_TIME)
			check_length(surface, tally, frame);
}

struct unfinished_frame
frame_watch_unfinished(const struct live_surface *surface, int64_t now_ns)
{
	struct live *live = surface->producer->daemon->live;
	const struct frame *open =
		frame_engine_unfinished(surface->engine, surface->doubtful_until);
	struct open_frame frame = open ? (struct open_frame){ open->number, open->begin_ns }
				       : surface->last_submitted;
	int64_t open_ns = now_ns - frame.begin_ns - live_slept_ns(live, frame.begin_ns, now_ns);

	if (frame.number <= surface->doubtful_until ||
	    (!open && !frame_records_is_in_swap(surface)))
		return (struct unfinished_frame){ 0 };
	return (struct unfinished_frame){ frame, !open, open_ns };
}

void
frame_watch_check_unfinished(struct live_surface *surface, int64_t now_ns)
{
	struct live *live = surface->producer->daemon->live;
	struct unfinished_frame unfinished = frame_watch_unfinished(surface, now_ns);
	struct open_frame frame = unfinished.frame;
	int64_t open_ns = unfinished.age_ns, beat_ns = (int64_t)surface->producer->daemon->beat_ns;

	if (frame.number == 0)
		return;
	FOR_EACH_TALLY (tally, surface, CONDITION_UNFINISHED_FRAME, AT_ONCE) {
		const struct condition *when = &tally->watch->config.when;

		if (frame.number == tally->last_reported)
			continue;
		if (condition_is_met(when, (double)open_ns)) {
			tally->last_reported = frame.number;
			watch_report(tally->watch,
				     sighting_on(surface, tally, frame.begin_ns, now_ns,
						 (double)open_ns),
				     "frame %llu %s after %s", (unsigned long long)frame.number,
				     unfinished.is_submitted ? "still in its swap"
							     : "not submitted",
				     format_duration((uint64_t)open_ns).text);
			continue;
		}
		if (condition_is_met(when, (double)(open_ns + POLL_MAX_NS)))
			live->busy_until_ns =
				MAX(live->busy_until_ns, (uint64_t)(now_ns + FRAME_PATIENCE_NS));
		if (condition_is_met(when, (double)(open_ns + POLL_MAX_NS + beat_ns)))
			live->holds_off_beat = true;
	}
}
