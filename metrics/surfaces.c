#include "metrics/surfaces.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "metrics/surface_index.h"
#include "metrics/surface_metrics.h"

/* Any app that draws has a frame open when its recording ends. One this old is worth a word. */
#define STUCK_NS (250 * (int64_t)NS_PER_MS)
#define MAX_STUCK_NOTES 8
#define MAX_WINDOWS_IN_ALL 1000000

struct measuring {
	const struct machine *machine;
	const struct report_options *options;
	struct report *report;
	struct surface_index index;
	struct pass_cache *passes;
	struct frame_engine_counts counts;
	uint64_t n_without_fate, n_stuck, n_impossible, n_without_rate;
	int64_t windows_left; /* of fps_per_second */
	bool has_continuous;
};

static void
measuring_deinit(struct measuring *measuring)
{
	surface_index_deinit(&measuring->index);
	free(measuring->passes);
}

static int64_t
stuck_for(const struct measuring *measuring, const struct indexed_surface *surface)
{
	const struct timeline *timeline = measuring->index.trace->timeline;
	int64_t since_ns = surface->open_frame ? surface->open_frame->ts_ns : timeline->end_ns;
	int64_t open_ns = timeline->end_ns - since_ns -
			  machine_slept_ns(measuring->machine, since_ns, timeline->end_ns);

	return open_ns > STUCK_NS && report_covers(measuring->report, measuring->options, since_ns)
		       ? open_ns
		       : 0;
}

static void
add_counts(struct measuring *measuring, const struct frame_engine_counts *counts)
{
	measuring->counts.too_many += counts->too_many;
	measuring->counts.lost_gaps += counts->lost_gaps;
	measuring->counts.backward_ticks += counts->backward_ticks;
}

static int
run_engine(struct measuring *measuring, struct indexed_surface *surface, struct frame_owner *owner)
{
	CLEANUP(frame_engine_freep) struct frame_engine *engine = frame_engine_new(owner);

	owner->has_ignored_events = surface->has_ignored_events;
	if (!engine || surface_index_feed(&measuring->index, surface, engine) < 0)
		return -ENOMEM;
	add_counts(measuring, frame_engine_counts(engine));
	return 0;
}

/* With its successors. */
static int
measure_surface(struct measuring *measuring, struct indexed_surface *surface)
{
	struct report *report = measuring->report;
	CLEANUP(surface_metrics_deinit)
	struct surface_metrics metrics = {
		.options = measuring->options,
		.report = report,
		.process = (uint32_t)surface->key.process,
		.surface = (uint32_t)report->surfaces.count,
		.passes = measuring->passes,
	};
	autofree char *name = strdup(surface->key.name);
	int64_t stuck_ns = 0;

	if (!name || ARRAY_RESERVE(&report->surfaces, report->surfaces.count + 1) < 0)
		return -ENOMEM;
	report->surfaces.items[report->surfaces.count++] = (struct surface_report){
		.name = STEAL(name),
		.pid = surface->pid,
		.timing = surface->is_presented ? TIMING_PRESENTED : TIMING_SUBMIT,
	};
	recorded_owner_init(&metrics.recorded, &measuring->index, surface,
			    measuring->options->continuous);
	surface_metrics_init(&metrics);
	for (struct indexed_surface *part = surface; part; part = part->successor) {
		if (run_engine(measuring, part, &metrics.recorded.owner) < 0)
			return -ENOMEM;
		stuck_ns = stuck_for(measuring, part);
		if (part->last_closed_frame)
			report->surfaces.items[metrics.surface].sources =
				surface_index_sources(&measuring->index, part);
	}
	surface_metrics_finish(&metrics, &measuring->windows_left);
	report->surfaces.items[metrics.surface].n_without_fate = metrics.outcomes[FRAME_UNKNOWN];
	measuring->n_without_fate += metrics.outcomes[FRAME_UNKNOWN];
	measuring->n_impossible += metrics.n_impossible;
	measuring->n_without_rate += metrics.lacks_rate_per_second;
	measuring->has_continuous |=
		text_list_matches(measuring->options->continuous, surface->key.name);
	report->surfaces.items[metrics.surface].unfinished_ns = stuck_ns;
	if (stuck_ns > 0 && measuring->n_stuck++ < MAX_STUCK_NOTES)
		report_note(report,
			    "the last frame of %s began %s before the trace's end and was not "
			    "submitted, as when an app is killed, waits or hangs",
			    surface->key.name, format_duration((uint64_t)stuck_ns).text);
	return 0;
}

static int
by_frames(const void *a, const void *b, void *context)
{
	const struct surface_report *surfaces = context;
	uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;

	return COMPARE(surfaces[second].set.frames.count, surfaces[first].set.frames.count)
		       ?: COMPARE(surfaces[first].pid, surfaces[second].pid)
		       ?: strcmp(surfaces[first].name, surfaces[second].name)
				  ?: COMPARE(first, second);
}

/* Also takes out the surfaces that have no frame. */
static int
put_in_order(struct report *report)
{
	size_t count = report->surfaces.count;
	autofree struct surface_report *before = calloc(count + 1, sizeof(*before));
	autofree uint32_t *order = calloc(count + 1, sizeof(*order));
	autofree uint32_t *places = calloc(count + 1, sizeof(*places));

	if (!before || !order || !places)
		return -ENOMEM;
	for (uint32_t i = 0; i < count; i++) {
		before[i] = report->surfaces.items[i];
		order[i] = i;
	}
	qsort_r(order, count, sizeof(*order), by_frames, before);
	for (uint32_t i = 0; i < count; i++) {
		struct surface_report *surface = &before[order[i]];

		places[order[i]] = i;
		report->surfaces.items[i] = *surface;
		if (surface->set.frames.count > 0)
			continue;
		report->is_incomplete |= surface->set.is_incomplete;
		report->surfaces.count--;
		free(surface->name);
		metric_set_deinit(&surface->set);
	}
	ARRAY_FOR_EACH (missed, &report->missed)
		missed->surface = places[missed->surface];
	ARRAY_SORT(&report->missed, missed_frame_compare);
	return 0;
}

static void
add_notes(const struct measuring *measuring)
{
	const struct surface_index *index = &measuring->index;
	struct report *report = measuring->report;
	uint64_t n_estimates = 0;

	ARRAY_FOR_EACH (surface, &report->surfaces)
		n_estimates += surface->timing == TIMING_SUBMIT;
	report_note_count(report,
			  "surfaces whose frame times are estimates, taken at submit because no "
			  "time on screen was reported",
			  n_estimates);
	if (measuring->options->continuous && report->surfaces.count > 0 &&
	    !measuring->has_continuous)
		report_note(report, "--continuous=%s names none of the surfaces",
			    measuring->options->continuous);
	report_note_count(report,
			  "frames with a time far from their begin, which suggests that the app "
			  "gave no CLOCK_MONOTONIC nanoseconds",
			  measuring->n_impossible);
	report_note_count(report, "surfaces that lasted too long for fps_per_second",
			  measuring->n_without_rate);
	report_note_count(
		report,
		"presented times that are marked as estimated, since no display hardware gave them",
		index->n_estimated);
	report_note_count(report, "frames that were submitted, but neither presented nor dropped",
			  measuring->n_without_fate);
	report_note_count(report,
			  "frame events ignored for coming after " STRING_OF(
				  FRAME_WINDOW) " later frames had begun",
			  index->n_too_late);
	report_note_count(report, "frame events ignored for naming no surface or frame",
			  index->n_without_args);
	report_note_count(report, "gaps left out because frames are missing from the trace",
			  measuring->counts.lost_gaps);
	report_note_count(report, "frames with no frame time, as their times run backwards",
			  measuring->counts.backward_ticks);
	report_note_count(report, "GPU intervals and span names beyond what one frame may have",
			  measuring->counts.too_many);
	report_note_count(report, "frames with no cpu/ times, as too many overlap on one thread",
			  index->threads.n_crowded_frames);
	if (index->threads.has_used_lengths && report->surfaces.count > 0)
		report_note(report, "a cpu/ time is the span's length where it has no thread time; "
				    "JUDDER_SCOPE_CPU records that");
}

int
surfaces_measure(const struct labelled *trace, const struct machine *machine,
		 const struct report_options *options, struct report *report, bool *is_chosen)
{
	CLEANUP(measuring_deinit)
	struct measuring measuring = { .machine = machine,
				       .options = options,
				       .report = report,
				       .windows_left = MAX_WINDOWS_IN_ALL };
	int r = surface_index_init(&measuring.index, trace, machine);

	measuring.passes = calloc(trace->timeline->labels.count + 1, sizeof(*measuring.passes));
	if (r < 0 || !measuring.passes)
		return -ENOMEM;
	for (struct indexed_surface *surface = measuring.index.surfaces; surface;
	     surface = surface->hh.next) {
		report->has_surfaces = true;
		if (surface->is_successor)
			continue;
		if (options->surface) {
			if (!report_choose_surface(report, options->surface, surface->pid,
						   surface->key.name))
				continue;
			if (surface->key.process != TIMELINE_NO_TRACK)
				is_chosen[surface->key.process] = true;
		}
		if (measure_surface(&measuring, surface) < 0)
			return -ENOMEM;
	}
	if (put_in_order(report) < 0)
		return -ENOMEM;
	add_notes(&measuring);
	return 0;
}
