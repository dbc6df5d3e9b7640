#include "metrics/report.h"

#include <inttypes.h>

struct report *
report_new(void)
{
	return calloc(1, sizeof(struct report));
}

void
report_free(struct report *report)
{
	if (!report)
		return;
	metric_set_deinit(&report->set);
	ARRAY_FOR_EACH (surface, &report->surfaces) {
		free(surface->name);
		metric_set_deinit(&surface->set);
	}
	ARRAY_FOR_EACH (counter, &report->counters) {
		free(counter->name);
		free(counter->unit);
		free(counter->process);
		free(counter->samples.items);
	}
	ARRAY_FOR_EACH (span, &report->spans)
		free(span->name);
	free(report->surfaces.items);
	free(report->missed.items);
	free(report->counters.items);
	free(report->spans.items);
	text_list_free(&report->notes);
	text_list_free(&report->choices);
	text_table_deinit(&report->texts);
	free(report);
}

const char *
report_keep_text(struct report *report, const char *text)
{
	uint32_t number;

	if (!text)
		return NULL;
	if (text_table_add(&report->texts, text, strlen(text), &number) >= 0)
		return report->texts.texts.items[number];
	report->is_incomplete = true;
	return NULL;
}

static PRINTF_LIKE(2, 0) int add_text(text_list *list, const char *format, va_list args)
{
	char *text;

	if (ARRAY_RESERVE(list, list->count + 1) < 0 || vasprintf(&text, format, args) < 0)
		return -ENOMEM;
	list->items[list->count++] = text;
	return 0;
}

int
text_list_add(text_list *list, const char *format, ...)
{
	va_list args;
	int r;

	va_start(args, format);
	r = add_text(list, format, args);
	va_end(args);
	return r;
}

void
text_list_free(text_list *list)
{
	ARRAY_FOR_EACH (text, list)
		free(*text);
	free(list->items);
}

void
report_note(struct report *report, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report->is_incomplete |= add_text(&report->notes, format, args) < 0;
	va_end(args);
}

void
report_add_choice(struct report *report, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report->is_incomplete |= add_text(&report->choices, format, args) < 0;
	va_end(args);
}

bool
report_choose_surface(struct report *report, const char *wanted, int32_t pid, const char *name)
{
	char number[16];
	size_t length = (size_t)snprintf(number, sizeof(number), "%" PRId32, pid);
	bool is_chosen = strcmp(wanted, name) == 0 || strcmp(wanted, number) == 0 ||
			 (strncmp(wanted, number, length) == 0 && wanted[length] == ':' &&
			  strcmp(wanted + length + 1, name) == 0);

	report_add_choice(report, "%s:%s", number, name);
	report->has_chosen |= is_chosen;
	return is_chosen;
}

void
report_note_count(struct report *report, const char *text, uint64_t count)
{
	if (count > 0)
		report_note(report, "%s: %" PRIu64, text, count);
}

static void
add_note(void *report, const char *text)
{
	report_note(report, "%s", text);
}

struct trace_notes
report_notes(struct report *report)
{
	return (struct trace_notes){ add_note, report };
}

int
report_status(const struct report *report)
{
	bool is_incomplete = report->is_incomplete || report->set.is_incomplete;

	ARRAY_FOR_EACH (surface, &report->surfaces)
		is_incomplete |= surface->set.is_incomplete;
	return is_incomplete ? -ENOMEM : 0;
}

const struct metric_set *
report_main_set(const struct report *report)
{
	return report->surfaces.count > 0 ? &report->surfaces.items[0].set : &report->set;
}

const struct metric *
report_next_metric(const struct report *report, const struct metric *previous)
{
	const struct metric_set *first = report_main_set(report);
	const struct metric *next = previous ? previous->hh.next : first->metrics;

	if (first == &report->set)
		return next;
	if (!previous || metric_find(first, previous->name) == previous) {
		if (next)
			return next;
		next = report->set.metrics;
	}
	while (next && metric_find(first, next->name))
		next = next->hh.next;
	return next;
}

void
report_set_extent(struct report *report, const struct report_options *options, int64_t start_ns,
		  int64_t end_ns)
{
	report->start_ns = start_ns;
	report->duration_ns = MAX(MIN(end_ns - start_ns, options->to_ns) - options->from_ns, 0);
}

int
missed_frame_compare(const void *a, const void *b)
{
	const struct missed_frame *first = a, *second = b;

	return COMPARE(first->ts_ns, second->ts_ns)
		       ?: COMPARE(first->surface, second->surface)
				  ?: COMPARE(first->frame, second->frame);
}

const struct missed_frame *
report_miss_of_row(const struct report *report, size_t surface, const struct frame_row *row)
{
	struct missed_frame wanted;

	if (report->missed.count == 0 ||
	    (row->outcome != FRAME_DELAYED && row->outcome != FRAME_DROPPED))
		return NULL;
	wanted = (struct missed_frame){ .surface = (uint32_t)surface,
					.frame = row->number,
					.ts_ns = row->ts_ns };
	return bsearch(&wanted, report->missed.items, report->missed.count, sizeof(wanted),
		       missed_frame_compare);
}
