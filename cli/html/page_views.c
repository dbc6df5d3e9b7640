/* Each view: what the verdict says of it, and its frames' numbers, starts and outcomes. */
#include "cli/html/report_page.h"

static void
add_frames(struct report_page *page, const struct metric_set *set)
{
	const struct frame_row *rows = set->frames.items;
	struct column column = column_begin(&page->page, 1);

	for (size_t i = 0; i < set->frames.count; i++)
		column_add(&column, i, (double)rows[i].number);
	column_end(&column, "number");
	column = column_begin(&page->page, 1);
	for (size_t i = 0; i < set->frames.count; i++)
		column_add(&column, i, rows[i].outcome);
	column_end(&column, "outcome");
	column = column_begin(&page->page, TIME_STEP);
	for (size_t i = 0; i < set->frames.count; i++)
		column_add(&column, i, seconds_between(page->report->start_ns, rows[i].ts_ns));
	column_end(&column, "start");
}

static void
add_summed_starts(struct report_page *page, const struct view *view)
{
	struct column column = column_begin(&page->page, TIME_STEP);
	double seconds = 0;

	for (size_t i = 0; i < view->n_rows; i++) {
		column_add(&column, i, seconds);
		seconds += view->frame_time->values.items[i] / 1000;
	}
	column_end(&column, "start");
}

static void
add_surface(struct json_document *json, const struct surface_report *surface)
{
	json_add_string(json, "name", surface->name);
	json_add_integer(json, "pid", surface->pid);
	json_add_bool(json, "is_estimate", surface->timing == TIMING_SUBMIT);
	json_add_number(json, "unfinished_ms", ns_to_ms(surface->unfinished_ns));
	json_add_count(json, "n_without_fate", surface->n_without_fate);
	if (surface->sources.api != API_UNKNOWN)
		json_add_string(json, "sources", frame_sources_describe(surface->sources).text);
}

void
report_page_add_views(struct report_page *page)
{
	struct json_document *json = page->page.json;

	json_begin_array(json, "views");
	ARRAY_FOR_EACH (view, &page->views) {
		bool has_times = view->set->frames.count > 0;

		json_begin_object(json, NULL);
		if (view->surface)
			add_surface(json, view->surface);
		else
			json_add_string(json, "name",
					page->report->surfaces.count == 0 && page->report->source
						? page->report->source
						: "other frames");
		json_add_bool(json, "has_causes", view->surface);
		json_add_bool(json, "has_times", has_times);
		json_add_count(json, "n_rows", view->n_rows);
		if (has_times)
			add_frames(page, view->set);
		else
			add_summed_starts(page, view);
		json_end_object(json);
	}
	json_end_array(json);
}
