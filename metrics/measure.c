#include "metrics/measure.h"

#include "base/frame_events.h"
#include "metrics/counters.h"
#include "metrics/foreign.h"
#include "metrics/spans.h"
#include "metrics/surfaces.h"

const char **
measure_arg_names(void)
{
	static const char *const own[] = {
		"cancelled",
		"count",
		"cpu_ns",
		"estimated",
		"frame",
		"output",
		"refresh_ns",
		"sequence",
		"surface",
		"surface_id",
		"target_at_ns",
		"tid",
		"variable_refresh",
		ARG_CONTINUOUS,
		ARG_CUT,
		ARG_TOO_LATE,
		ARG_LEAD,
		ARG_RUN_QUEUE,
		ARG_DRIVER_WAIT,
		ARG_PRIOR_CPU,
		ARG_PRIOR_RUN_QUEUE,
		ARG_API,
		ARG_GPU_SOURCE,
		ARG_DISPLAY_SOURCE,
		ARG_INCIDENT_APP,
		ARG_INCIDENT_DETAIL,
		ARG_INCIDENT_KIND,
		ARG_INCIDENT_NOTE,
		ARG_INCIDENT_TRIGGER,
	};
	size_t n_foreign = 0;
	const char **names;

	while (foreign_arg_names[n_foreign])
		n_foreign++;
	names = calloc(ARRAY_SIZE(own) + n_foreign + 1, sizeof(*names));
	if (names)
		memcpy(mempcpy(names, own, sizeof(own)), foreign_arg_names,
		       n_foreign * sizeof(*names));
	return names;
}

static const char *
text_arg(const struct timeline *timeline, const struct timeline_event *event, const char *name)
{
	return timeline_string_arg(timeline, event, timeline_key(timeline, name)) ?: "";
}

static void
note_incident(struct report *report, const struct timeline *timeline,
	      const struct timeline_event *event)
{
	const char *trigger = text_arg(timeline, event, ARG_INCIDENT_TRIGGER);
	const char *app = text_arg(timeline, event, ARG_INCIDENT_APP);
	const char *detail = text_arg(timeline, event, ARG_INCIDENT_DETAIL);
	const char *note = text_arg(timeline, event, ARG_INCIDENT_NOTE);

	if (trigger[0])
		report_note(report, "the trigger '%s' fired at %.3f s%s%s%s%s", trigger,
			    (double)(event->ts_ns - timeline->start_ns) / 1e9,
			    app[0] ? " for " : "", app, detail[0] ? ": " : "", detail);
	else if (!note[0])
		report_note(report, "this is a %s snapshot%s%s",
			    text_arg(timeline, event, ARG_INCIDENT_KIND), detail[0] ? ": " : "",
			    detail);
	if (note[0])
		report_note(report, "the snapshot's note: %s", note);
}

int
measure_timeline(const struct timeline *timeline, const struct report_options *options,
		 struct report *report)
{
	CLEANUP(labelled_deinit) struct labelled trace = { 0 };
	CLEANUP(machine_deinit) struct machine machine = { 0 };
	autofree bool *is_chosen = calloc(timeline->tracks.count + 1, sizeof(bool));
	bool has_chosen_surface;

	report_set_extent(report, options, timeline->start_ns, timeline->end_ns);
	if (!is_chosen || labelled_init(&trace, timeline) < 0 || machine_init(&machine, &trace) < 0)
		return -ENOMEM;
	ARRAY_FOR_EACH (event, &machine.incidents)
		note_incident(report, timeline, *event);
	report_note_count(report, "events that were dropped while recording",
			  machine.n_lost_events);
	if (surfaces_measure(&trace, &machine, options, report, is_chosen) < 0)
		return -ENOMEM;
	has_chosen_surface = report->has_chosen;
	if (!has_chosen_surface)
		foreign_measure(timeline, options, report);
	if (report->surfaces.count > 0 && metric_find(&report->set, "frame_time"))
		report_note(report,
			    "the top-level frame times and rates are the first surface's, not %s's",
			    report->source);
	if (report->surfaces.count > 0)
		report->source = "judder";

	/* A snapshot that was cut short lacks its mark, and looks like another writer's. */
	report->has_surfaces |=
		machine.is_snapshot || (!timeline->header.is_from_json && !report->source);
	if ((report->has_surfaces || options->lists_spans) &&
	    spans_measure(&trace, &machine, options, has_chosen_surface ? is_chosen : NULL,
			  report) < 0)
		return -ENOMEM;
	if (counters_measure(timeline, &machine, options, report) < 0)
		return -ENOMEM;
	return report_status(report);
}
