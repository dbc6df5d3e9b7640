#include "cli/html/html.h"
#include "cli/html/report_page.h"
#include "cli/report_formats.h"

static const unsigned char frame[] = {
#include "cli/html/report_frame.inc"
};

static void
report_page_deinit(struct report_page *page)
{
	page_deinit(&page->page);
	ARRAY_FOR_EACH (view, &page->views)
		free(view->is_explained);
	free(page->views.items);
}

static int
add_view(struct report_page *page, const struct surface_report *surface,
	 const struct metric_set *set)
{
	struct view view = { surface, set, metric_find(set, "frame_time"), set->frames.count,
			     NULL };

	if (view.n_rows == 0 && view.frame_time)
		view.n_rows = view.frame_time->values.count;
	if (!surface && view.n_rows == 0)
		return 0;
	if (ARRAY_RESERVE(&page->views, page->views.count + 1) < 0)
		return -ENOMEM;
	view.is_explained = calloc(view.n_rows + 1, sizeof(bool));
	page->views.items[page->views.count++] = view;
	return view.is_explained ? 0 : -ENOMEM;
}

static void
add_spans(struct json_document *json, const struct report *report)
{
	json_begin_array(json, "spans");
	ARRAY_FOR_EACH (span, &report->spans) {
		json_begin_object(json, NULL);
		report_add_span_json(json, span);
		json_add_count(json, "depth", span->depth);
		json_end_object(json);
	}
	json_end_array(json);
}

int
report_write_html(const struct report *report, const struct report_options *options,
		  const char *path, FILE *out)
{
	CLEANUP(report_page_deinit) struct report_page page = { .report = report };
	struct json_document *json;

	ARRAY_FOR_EACH (surface, &report->surfaces)
		if (add_view(&page, surface, &surface->set) < 0)
			return -ENOMEM;
	if (add_view(&page, NULL, &report->set) < 0 || page_init(&page.page) < 0 ||
	    report_write_text(report, page.page.text.stream) < 0)
		return -ENOMEM;
	json = page.page.json;
	json_add_string(json, "title", strcmp(path, "-") == 0 ? "standard input" : basename(path));
	json_add_string(json, "source", report->source ?: "");
	json_add_number(json, "from_s", seconds_between(0, options->from_ns));
	json_add_number(json, "duration_ms", ns_to_ms(report->duration_ns));
	json_add_strings(json, "notes", (const char *const *)report->notes.items,
			 report->notes.count);
	add_spans(json, report);
	report_page_add_views(&page);
	if (report_page_add_misses(&page) < 0 || report_page_add_counters(&page) < 0 ||
	    report_page_add_metrics(&page) < 0)
		return -ENOMEM;
	return page_write(&page.page, (const char *)frame, out);
}
