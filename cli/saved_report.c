#include "cli/saved_report.h"

#include "base/log.h"
#include "cli/json_walk.h"
#include "cli/saved_report_parser.h"
#include "metrics/spans.h"

struct numbered_surface {
	struct surface_name id;
	uint32_t index;
};

static int
by_pid_and_name(const void *left, const void *right)
{
	const struct surface_name *a = left, *b = right;

	return COMPARE(a->pid, b->pid) ?: strcmp(a->name, b->name);
}

static void
surface_names_free(surface_names *names)
{
	ARRAY_FOR_EACH (id, names)
		free(id->name);
	free(names->items);
}

/* Leaves out those whose surface the report does not have. */
static int
link_missed_frames(struct report *report, const surface_names *owners)
{
	size_t n_surfaces = report->surfaces.count, n_kept = 0;
	autofree struct numbered_surface *sorted = calloc(n_surfaces + 1, sizeof(*sorted));

	if (!sorted)
		return -ENOMEM;
	for (uint32_t i = 0; i < n_surfaces; i++) {
		const struct surface_report *surface = &report->surfaces.items[i];

		sorted[i] = (struct numbered_surface){ { surface->name, surface->pid }, i };
	}
	qsort(sorted, n_surfaces, sizeof(*sorted), by_pid_and_name);
	for (size_t i = 0; i < report->missed.count; i++) {
		const struct numbered_surface *found = bsearch(
			&owners->items[i], sorted, n_surfaces, sizeof(*sorted), by_pid_and_name);

		if (!found)
			continue;
		report->missed.items[n_kept] = report->missed.items[i];
		report->missed.items[n_kept++].surface = found->index;
	}
	report->missed.count = n_kept;
	return 0;
}

/* The top level repeats the first surface's metrics, which must go with that surface. */
static void
remove_repeated_metrics(struct report *report)
{
	if (report->surfaces.count == 0)
		return;
	METRICS_FOR_EACH (metric, &report->surfaces.items[0].set)
		metric_remove(&report->set, metric->name);
}

static void
keep_only_surface(struct report *report, const char *wanted)
{
	size_t n_kept = 0;

	ARRAY_FOR_EACH (surface, &report->surfaces) {
		if (report_choose_surface(report, wanted, surface->pid, surface->name)) {
			report->surfaces.items[n_kept++] = *surface;
		} else {
			free(surface->name);
			metric_set_deinit(&surface->set);
		}
	}
	report->surfaces.count = n_kept;
}

/* No error: a baseline saved with `--from 2s` is rightly compared with a trace under the same. */
static void
warn_if(bool is_given, const char *option, const struct input *input)
{
	if (is_given)
		log_warning("%s cannot apply to %s, a saved report, which is used as it is; give "
			    "that option when saving it",
			    option, input_name(input));
}

static int
explain(struct input *input, int error)
{
	if (error == -EBADMSG)
		return input_refuse(input,
				    "JSON that starts as a saved report, but has no metrics");
	if (error != -ELOOP)
		return input_failed(input, error);
	log_error("%s is nested over %d deep, or has spans over %d deep, which are the limits",
		  input_name(input), JSON_WALK_MAX_DEPTH, SPAN_TREE_MAX_DEPTH);
	return error;
}

int
saved_report_read(struct input *input, const struct report_options *options, struct report *report)
{
	CLEANUP(surface_names_free) surface_names owners = { 0 };
	int r = saved_report_parse(input_stream(input), report, &owners);

	if (r < 0)
		return explain(input, r);
	remove_repeated_metrics(report);
	warn_if(options->from_ns > 0, "--from", input);
	warn_if(options->to_ns < INT64_MAX, "--to", input);
	warn_if(options->continuous, "--continuous", input);
	warn_if(options->lists_spans, "--spans", input);
	if (report->surfaces.count == 0) {
		warn_if(options->surface, "--surface", input);
		report->has_chosen = true;
	} else if (options->surface) {
		size_t n_surfaces = report->surfaces.count;

		keep_only_surface(report, options->surface);
		if (report->surfaces.count < n_surfaces && report->spans.count > 0)
			log_warning("the spans of %s, a saved report, stay those of every process; "
				    "give --surface when saving it",
				    input_name(input));
	}
	r = link_missed_frames(report, &owners);
	return r < 0 ? input_failed(input, r) : 0;
}
