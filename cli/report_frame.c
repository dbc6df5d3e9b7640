#include "cli/report_frame.h"

#include <inttypes.h>
#include <math.h>

#include "base/log.h"
#include "cli/miss_text.h"
#include "cli/report_formats.h"
#include "cli/verdict.h"

/* A saved report has its misses and no rows. */
struct found_frame {
	const struct surface_report *surface;
	const struct frame_row *row;
	const struct missed_frame *missed;
};

/* Numbers start again in a surface that replaces another, so one surface can have several. */
struct frame_search {
	const struct report *report;
	uint64_t number;
	size_t surface, next_row, next_miss;
};

static bool
find_next(struct frame_search *search, struct found_frame *out)
{
	const struct report *report = search->report;

	for (; search->surface < report->surfaces.count; search->surface++, search->next_row = 0) {
		const struct surface_report *surface = &report->surfaces.items[search->surface];

		while (search->next_row < surface->set.frames.count) {
			const struct frame_row *row =
				&surface->set.frames.items[search->next_row++];

			if (row->number != search->number)
				continue;
			*out = (struct found_frame){
				surface, row, report_miss_of_row(report, search->surface, row)
			};
			return true;
		}
	}
	while (search->next_miss < report->missed.count) {
		const struct missed_frame *missed = &report->missed.items[search->next_miss++];

		*out = (struct found_frame){ &report->surfaces.items[missed->surface], NULL,
					     missed };
		if (missed->frame == search->number && out->surface->set.frames.count == 0)
			return true;
	}
	return false;
}

bool
report_has_frame(const struct report *report, uint64_t number)
{
	const struct metric_set *set = report_main_set(report);
	struct frame_search search = { .report = report, .number = number };
	uint64_t lowest = UINT64_MAX, highest = 0;
	struct found_frame found;

	if (find_next(&search, &found))
		return true;
	ARRAY_FOR_EACH (row, &set->frames) {
		lowest = MIN(lowest, row->number);
		highest = MAX(highest, row->number);
	}
	if (report->surfaces.count == 0)
		log_error("--frame needs frames that judder recorded, and there are none here");
	else if (set->frames.count == 0)
		log_error("frame %" PRIu64 " was not missed, and a saved report keeps no others: "
			  "use the trace",
			  number);
	else
		log_error("there is no frame %" PRIu64 ": those of %s run from %" PRIu64
			  " to %" PRIu64 ", less any that were cancelled or lost",
			  number, shown_name(report->surfaces.items[0].name).text, lowest, highest);
	return false;
}

/* NAN if the frame has none. */
static double
value_of(const struct metric *metric, const struct found_frame *found)
{
	size_t row =
		found->row ? (size_t)(found->row - found->surface->set.frames.items) : SIZE_MAX;
	size_t place = ARRAY_COUNT_BEFORE(&metric->frames, item, *item < row);

	return place < metric->frames.count && metric->frames.items[place] == row
		       ? metric->values.items[place]
		       : NAN;
}

static int64_t
start_of(const struct found_frame *found)
{
	return found->missed ? found->missed->ts_ns : found->row->ts_ns;
}

static enum frame_outcome
outcome_of(const struct found_frame *found)
{
	if (!found->missed)
		return found->row->outcome;
	return found->missed->is_dropped ? FRAME_DROPPED : FRAME_DELAYED;
}

static void
print_stage(const char *what, struct figure figure, FILE *out)
{
	if (isnan(figure.value))
		return;
	print_figure_cell(figure.value, out);
	print_figure_cell(figure.usual, out);
	fprintf(out, "  %s\n", what);
}

static void
print_stages(const struct missed_frame *missed, FILE *out)
{
	const struct evidence *evidence = &missed->evidence;

	fprintf(out, "\nWhere the time of frame %" PRIu64 " went, in ms\n %8s %8s\n",
		evidence->earlier_frame ?: missed->frame, "then", "usually");
	print_stage("waiting in the swap or the driver", evidence->swap_wait, out);
	print_stage("asleep before the frame", evidence->asleep_before, out);
	print_stage("running between frames", evidence->cpu_outside, out);
	print_stage("running in the frame", evidence->cpu_time, out);
	print_stage("asleep in the frame", evidence->blocked, out);
	print_stage("waiting for a core", evidence->run_queue, out);
	print_stage("GPU work", evidence->gpu_time, out);
	print_stage("from submit until the GPU was done", evidence->gpu_wait, out);
	print_stage("from ready to the screen", evidence->display_wait, out);
}

static void
print_frame(const struct report *report, const struct found_frame *found, FILE *out)
{
	static const char *const outcomes[] = {
		[FRAME_UNKNOWN] = "was neither presented nor dropped",
		[FRAME_DRAWN] = "was not missed",
		[FRAME_SUPERSEDED] = "gave way to a newer one, which is no miss",
	};
	size_t n_values = 0;

	if (found->missed)
		miss_print(report, found->missed, out);
	else
		fprintf(out, "frame %" PRIu64 " of %s %s\n", found->row->number,
			shown_name(found->surface->name).text, outcomes[found->row->outcome]);
	fprintf(out, "\nIt began at %.3f s, in pid %" PRId32,
		((double)start_of(found) - (double)report->start_ns) / 1e9, found->surface->pid);
	if (found->missed && found->missed->state)
		fprintf(out, ", in state \"%s\"", shown_name(found->missed->state).text);
	fputs(found->surface->timing == TIMING_SUBMIT
		      ? ". Its frame time is an estimate, from submit times.\n"
		      : ".\n",
	      out);
	if (found->missed)
		print_stages(found->missed, out);
	METRICS_FOR_EACH (metric, &found->surface->set) {
		if (isnan(value_of(metric, found)))
			continue;
		if (n_values++ == 0)
			fprintf(out, "\nMetrics of frame %" PRIu64 ", in ms\n", found->row->number);
		print_figure_cell(value_of(metric, found), out);
		fprintf(out, "  %s\n", shown_name(metric->name).text);
	}
}

int
report_write_frame_text(const struct report *report, uint64_t number, FILE *out)
{
	struct found_frame found;
	size_t n_printed = 0;

	for (int is_missed = 1; is_missed >= 0; is_missed--) {
		struct frame_search search = { .report = report, .number = number };

		while (find_next(&search, &found)) {
			if (!!found.missed != is_missed)
				continue;
			if (n_printed++ > 0)
				fputc('\n', out);
			print_frame(report, &found, out);
		}
	}
	return 0;
}

static void
put_frame(struct json_document *json, uint64_t number, const struct found_frame *found)
{
	json_begin_object(json, NULL);
	json_add_string(json, "surface", found->surface->name);
	json_add_integer(json, "pid", found->surface->pid);
	json_add_string(json, "timing", report_timing_name(found->surface->timing));
	json_add_count(json, "frame", number);
	json_add_integer(json, "ts", start_of(found));
	json_add_string_or_null(json, "outcome", frame_outcome_name(outcome_of(found)));
	if (found->missed)
		report_add_miss_json(json, found->missed);
	json_begin_object(json, "values");
	METRICS_FOR_EACH (metric, &found->surface->set)
		if (!isnan(value_of(metric, found)))
			json_add_number(json, metric->name, value_of(metric, found));
	json_end_object(json);
	json_end_object(json);
}

int
report_write_frame_json(const struct report *report, uint64_t number, FILE *out)
{
	CLEANUP(json_document_freep) struct json_document *json = json_document_new(out);
	struct frame_search search = { .report = report, .number = number };
	struct found_frame found;

	if (!json)
		return -ENOMEM;
	json_begin_object(json, NULL);
	json_begin_array(json, "frames");
	while (find_next(&search, &found))
		put_frame(json, number, &found);
	json_end_array(json);
	json_end_object(json);
	return json_document_status(json);
}
