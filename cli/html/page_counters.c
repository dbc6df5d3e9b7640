/* The counters. Where there are too many samples, each stretch of time keeps its extremes. */
#include <math.h>

#include "cli/html/report_page.h"
#include "cli/report_formats.h"

#define SAMPLES_IN_ALL 300000
#define KEPT_PER_STRETCH 3

/* The most that any counter may keep. Short ones leave their share to the others. */
static size_t
samples_each(const struct report *report)
{
	size_t each = SAMPLES_IN_ALL;

	for (; each > KEPT_PER_STRETCH; each -= each / 8 + 1) {
		size_t total = 0;

		ARRAY_FOR_EACH (counter, &report->counters)
			total += MIN(counter->samples.count, each);
		if (total <= SAMPLES_IN_ALL)
			break;
	}
	return MAX(each, KEPT_PER_STRETCH);
}

/* Of each stretch, the lowest, the highest, and the last, which holds into the next. */
static void
thin_out(const counter_samples *samples, size_t n_stretches, counter_samples *kept)
{
	const struct counter_sample *end = samples->items + samples->count;
	int64_t start_ns = samples->items[0].ts_ns;
	int64_t stretch_ns = (end[-1].ts_ns - start_ns) / (int64_t)n_stretches + 1;

	for (const struct counter_sample *first = samples->items, *next; first < end;
	     first = next) {
		const struct counter_sample *low = first, *high = first;
		int64_t stretch = (first->ts_ns - start_ns) / stretch_ns;

		for (next = first; next < end && (next->ts_ns - start_ns) / stretch_ns == stretch;
		     next++) {
			low = next->value < low->value || isnan(low->value) ? next : low;
			high = next->value > high->value || isnan(high->value) ? next : high;
		}
		for (const struct counter_sample *sample = first; sample < next; sample++)
			if (sample == low || sample == high || sample == next - 1)
				kept->items[kept->count++] = *sample;
	}
}

/* Whole numbers stay exact up to 10,000; otherwise it is four digits of the largest. */
static double
step_for(const struct counter_report *counter)
{
	double largest = MAX(fabs(counter->min), fabs(counter->max));

	return largest > 1e-300 ? pow(10, floor(log10(largest)) - 3) : 1;
}

static void
add_samples(struct report_page *page, const counter_samples *samples, double step)
{
	struct column column = column_begin(&page->page, TIME_STEP);

	for (size_t i = 0; i < samples->count; i++)
		column_add(&column, i,
			   seconds_between(page->report->start_ns, samples->items[i].ts_ns));
	column_end(&column, "time");
	column = column_begin(&page->page, step);
	for (size_t i = 0; i < samples->count; i++)
		column_add(&column, i, samples->items[i].value);
	column_end(&column, "value");
	json_add_count(page->page.json, "n_samples", samples->count);
}

int
report_page_add_counters(struct report_page *page)
{
	struct json_document *json = page->page.json;
	size_t each = samples_each(page->report);
	autofree struct counter_sample *room = calloc(each, sizeof(*room));

	if (!room)
		return -ENOMEM;
	json_begin_array(json, "counters");
	ARRAY_FOR_EACH (counter, &page->report->counters) {
		bool is_thinned = counter->samples.count > each;
		counter_samples kept = { .items = room };

		if (is_thinned)
			thin_out(&counter->samples, each / KEPT_PER_STRETCH, &kept);
		json_begin_object(json, NULL);
		json_add_string(json, "name", counter->name);
		json_add_string(json, "process", counter->process ?: "");
		report_add_counter_json(json, counter);
		json_add_bool(json, "is_thinned", is_thinned);
		add_samples(page, is_thinned ? &kept : &counter->samples, step_for(counter));
		json_end_object(json);
	}
	json_end_array(json);
	return 0;
}
