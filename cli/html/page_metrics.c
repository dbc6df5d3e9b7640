/* Every metric's statistics, and its values by frame as far as there is room for them. */
#include "cli/html/report_page.h"
#include "metrics/metric_json.h"

/* Of all the page's columns. As base64 they take a third more, if deflate saves nothing. */
#define WHOLE_COLUMNS_UP_TO 6800000
#define PARTIAL_COLUMNS_UP_TO 7400000
#define BYTES_PER_VALUE 2

struct entry {
	const struct view *view; /* NULL for a metric of no view */
	const struct metric *metric;
	size_t order;
	struct statistics statistics;
};

typedef ARRAY_OF(struct entry) entry_list;

static int
rank_of(const struct metric *metric)
{
	if (strcmp(metric->name, "frame_time") == 0)
		return 0;
	if (strcmp(metric->name, "cpu_time") == 0 || strcmp(metric->name, "gpu_time") == 0)
		return 1;
	return strchr(metric->name, '/') ? 3 : 2;
}

/* Of the named passes, those with the highest peaks come first. */
static int
by_claim_to_room(const void *a, const void *b)
{
	const struct entry *first = a, *second = b;
	int rank = rank_of(first->metric);

	return COMPARE(rank, rank_of(second->metric))
		       ?: (rank == 3 ? COMPARE(second->statistics.max, first->statistics.max) : 0)
				  ?: COMPARE(first->order, second->order);
}

static void
add_values(struct page *page, const struct view *view, const struct metric *metric)
{
	struct column column = column_begin(page, LENGTH_STEP);
	bool is_partial =
		metric != view->frame_time &&
		column.start + BYTES_PER_VALUE * metric->values.count > WHOLE_COLUMNS_UP_TO;

	json_add_bool(page->json, "is_partial", is_partial);
	if (is_partial && column.start > PARTIAL_COLUMNS_UP_TO)
		return;
	for (size_t i = 0; i < metric->values.count; i++)
		if (!is_partial || view->is_explained[row_of_value(metric, i)])
			column_add(&column, row_of_value(metric, i), metric->values.items[i]);
	column_end(&column, "column");
}

static void
add_metric(struct report_page *page, const struct entry *entry)
{
	struct json_document *json = page->page.json;
	const struct metric *metric = entry->metric;
	const struct view *view = entry->view;

	json_begin_object(json, NULL);
	json_add_string(json, "name", metric->name);
	json_add_statistics(json, metric->unit, &entry->statistics);
	if (view)
		json_add_count(json, "view", (size_t)(view - page->views.items));
	if (view && (metric->frames.count > 0 || metric == view->frame_time))
		add_values(&page->page, view, metric);
	json_end_object(json);
}

static int
list_metrics(entry_list *entries, const struct view *view, const struct metric_set *set)
{
	METRICS_FOR_EACH (metric, set) {
		struct entry entry = { .view = view, .metric = metric, .order = entries->count };
		int r = statistics_of(metric->values.items, metric->values.count,
				      &entry.statistics);

		if (r < 0 || ARRAY_APPEND(entries, entry) < 0)
			return -ENOMEM;
	}
	return 0;
}

int
report_page_add_metrics(struct report_page *page)
{
	entry_list entries = { 0 };
	int r = 0;

	ARRAY_FOR_EACH (view, &page->views)
		r = r ?: list_metrics(&entries, view, view->set);
	if (page->views.count == page->report->surfaces.count)
		r = r ?: list_metrics(&entries, NULL, &page->report->set);
	ARRAY_SORT(&entries, by_claim_to_room);
	json_begin_array(page->page.json, "metrics");
	ARRAY_FOR_EACH (entry, &entries)
		add_metric(page, entry);
	json_end_array(page->page.json);
	free(entries.items);
	return r;
}
