/* The frames that a page marks: every miss, and another program's slow, late or dropped frames. */
#include <math.h>

#include "cli/html/report_page.h"
#include "cli/verdict.h"
#include "metrics/miss_groups.h"
#include "metrics/statistics.h"

#define MOST_EXPLAINED 5000
#define NO_ROW SIZE_MAX

enum field {
	VIEW,
	ROW,
	FRAME,
	START,
	GROUP,
	REFRESHES,
	SEVERITY,
	N_FIELDS
};

struct mark {
	double fields[N_FIELDS]; /* NAN if unknown */
	bool is_explained;
};

/* The first marks are the report's misses, in their order. */
struct marking {
	struct report_page *page;
	miss_groups groups;
	ARRAY_OF(struct mark) marks;
};

/* These groups follow the report's own. */
enum foreign_group {
	SLOW,
	LATE,
	DROPPED
};

static const char *const foreign_groups[][2] = {
	[SLOW] = { "slow", "over 1.5 times the median frame time" },
	[LATE] = { "late", "shown after its target" },
	[DROPPED] = { "dropped", "never shown" },
};

static void
marking_deinit(struct marking *marking)
{
	free(marking->groups.items);
	free(marking->marks.items);
}

static bool
is_row_of(const struct view *view, size_t row, const struct missed_frame *missed)
{
	return row < view->n_rows && view->set->frames.items[row].number == missed->frame &&
	       view->set->frames.items[row].ts_ns == missed->ts_ns;
}

/*
 * Misses come nearly in the order of their rows, so this looks outward from `*near`. In a saved
 * report, all that ties the two together is the frame time.
 */
static size_t
find_row(const struct view *view, const struct missed_frame *missed, size_t *near)
{
	double frame_time = missed->evidence.frame_time.value;

	if (view->set->frames.count == 0) {
		for (size_t row = *near; row < view->n_rows && !isnan(frame_time); row++)
			if (view->frame_time->values.items[row] == frame_time)
				return (*near = row + 1) - 1;
		return NO_ROW;
	}
	for (size_t distance = 0; distance < view->n_rows; distance++) {
		if (is_row_of(view, *near + distance, missed))
			return *near += distance;
		if (distance <= *near && is_row_of(view, *near - distance, missed))
			return *near -= distance;
	}
	return NO_ROW;
}

static int
by_cause_and_state(const void *a, const void *b)
{
	return miss_group_compare(*(struct miss_group *const *)a, *(struct miss_group *const *)b);
}

/* In the order of missed_frame_is_worse(). */
static double
severity_of(const struct missed_frame *missed)
{
	double ms = missed->evidence.frame_time.value;

	return (double)missed_frame_cost(missed) + (ms > 0 ? ms / (ms + 1000) : 0);
}

static int
mark_misses(struct marking *marking)
{
	const struct report *report = marking->page->report;
	size_t n_groups = marking->groups.count;
	autofree size_t *near = calloc(report->surfaces.count + 1, sizeof(*near));
	autofree struct miss_group **sorted = calloc(n_groups + 1, sizeof(struct miss_group *));

	if (!near || !sorted || ARRAY_RESERVE(&marking->marks, report->missed.count) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < n_groups; i++)
		sorted[i] = &marking->groups.items[i];
	qsort(sorted, n_groups, sizeof(struct miss_group *), by_cause_and_state);
	ARRAY_FOR_EACH (missed, &report->missed) {
		struct miss_group *key = &(struct miss_group){ .cause = missed->evidence.cause,
							       .state = missed->state };
		struct miss_group **group = bsearch(
			&key, sorted, n_groups, sizeof(struct miss_group *), by_cause_and_state);
		size_t row = find_row(&marking->page->views.items[missed->surface], missed,
				      &near[missed->surface]);

		marking->marks.items[marking->marks.count++] = (struct mark){
			.fields = {
				[VIEW] = missed->surface,
				[ROW] = row == NO_ROW ? NAN : (double)row,
				[FRAME] = (double)missed->frame,
				[START] = seconds_between(report->start_ns, missed->ts_ns),
				[GROUP] = (double)(*group - marking->groups.items),
				[REFRESHES] = (double)missed->refreshes,
				[SEVERITY] = severity_of(missed),
			},
			.is_explained = (*group)->worst == missed,
		};
	}
	return 0;
}

/* Besides the worst of each group. */
static int
choose_explained(struct marking *marking)
{
	size_t count = marking->marks.count, n_left = MOST_EXPLAINED;
	autofree double *severities = calloc(count + 1, sizeof(*severities));
	double least = 0;

	if (!severities)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		severities[i] = marking->marks.items[i].fields[SEVERITY];
	if (count > MOST_EXPLAINED)
		least = select_value(severities, count, count - MOST_EXPLAINED);
	for (size_t i = 0; i < count; i++)
		n_left -= severities[i] > least;
	ARRAY_FOR_EACH (mark, &marking->marks) {
		const struct view *view = &marking->page->views.items[(size_t)mark->fields[VIEW]];
		bool is_in_tie = mark->fields[SEVERITY] == least && n_left > 0;

		n_left -= is_in_tie;
		mark->is_explained |= is_in_tie || mark->fields[SEVERITY] > least;
		if (mark->is_explained && !isnan(mark->fields[ROW]))
			view->is_explained[(size_t)mark->fields[ROW]] = true;
	}
	return 0;
}

static int
mark_foreign_frames(struct marking *marking, const struct view *view)
{
	const struct metric *times = view->frame_time;
	struct statistics statistics = { 0 };
	size_t next = 0;

	if (times && statistics_of(times->values.items, times->values.count, &statistics) < 0)
		return -ENOMEM;
	for (size_t row = 0; row < view->n_rows; row++) {
		const struct frame_row *frame =
			view->set->frames.count > 0 ? &view->set->frames.items[row] : NULL;
		bool has_time =
			times && next < times->values.count && row_of_value(times, next) == row;
		double ms = has_time ? times->values.items[next++] : 0;
		struct mark mark = { .fields = {
					     [VIEW] = (double)(view - marking->page->views.items),
					     [ROW] = (double)row,
					     [FRAME] = frame ? (double)frame->number : NAN,
					     [START] = NAN,
					     [GROUP] = (double)marking->groups.count,
					     [REFRESHES] = NAN,
					     [SEVERITY] = ms / (fabs(ms) + 1000) } };

		if (has_time && ms > SLOW_FRAME_MEDIANS * statistics.median)
			mark.fields[GROUP] += SLOW;
		else if (frame && frame->outcome == FRAME_DELAYED)
			mark.fields[GROUP] += LATE;
		else if (frame && frame->outcome == FRAME_DROPPED)
			mark.fields[GROUP] += DROPPED;
		else
			continue;
		if (ARRAY_APPEND(&marking->marks, mark) < 0)
			return -ENOMEM;
	}
	return 0;
}

static void
add_groups(struct json_document *json, const struct marking *marking)
{
	json_begin_array(json, "groups");
	ARRAY_FOR_EACH (group, &marking->groups) {
		json_begin_object(json, NULL);
		json_add_string(json, "cause", cause_name(group->cause));
		json_add_string(json, "meaning", cause_meaning(group->cause));
		json_add_string(json, "state", group->state ?: "");
		json_add_count(json, "cost", group->refreshes);
		json_end_object(json);
	}
	for (size_t i = 0; i < ARRAY_SIZE(foreign_groups); i++) {
		json_begin_object(json, NULL);
		json_add_string(json, "cause", foreign_groups[i][0]);
		json_add_string(json, "meaning", foreign_groups[i][1]);
		json_end_object(json);
	}
	json_end_array(json);
}

static void
add_marks(struct page *page, const struct marking *marking)
{
	static const struct {
		const char *key;
		double step;
	} columns[N_FIELDS] = {
		[VIEW] = { "view", 1 },
		[ROW] = { "row", 1 },
		[FRAME] = { "frame", 1 },
		[START] = { "start", 0.001 },
		[GROUP] = { "group", 1 },
		[REFRESHES] = { "refreshes", 1 },
		[SEVERITY] = { "severity", 0.00001 },
	};

	json_begin_object(page->json, "misses");
	json_add_count(page->json, "count", marking->marks.count);
	for (enum field field = 0; field < N_FIELDS; field++) {
		struct column column = column_begin(page, columns[field].step);

		for (size_t i = 0; i < marking->marks.count; i++)
			column_add(&column, i, marking->marks.items[i].fields[field]);
		column_end(&column, columns[field].key);
	}
	json_end_object(page->json);
}

static void
add_evidence(struct json_document *json, const struct marking *marking)
{
	const struct report_page *page = marking->page;

	json_begin_array(json, "evidence");
	for (size_t i = 0; i < page->report->missed.count; i++) {
		const struct missed_frame *missed = &page->report->missed.items[i];

		if (!marking->marks.items[i].is_explained)
			continue;
		json_begin_object(json, NULL);
		json_add_count(json, "miss", i);
		json_add_string(json, "text", evidence_describe(&missed->evidence).text);
		/* A saved report has these for no other frame. */
		if (page->views.items[missed->surface].set->frames.count == 0) {
			json_add_number(json, "cpu_time", missed->evidence.cpu_time.value);
			json_add_number(json, "gpu_time", missed->evidence.gpu_time.value);
		}
		json_end_object(json);
	}
	json_end_array(json);
}

int
report_page_add_misses(struct report_page *page)
{
	CLEANUP(marking_deinit) struct marking marking = { .page = page };

	if (miss_groups_find(page->report, &marking.groups) < 0 || mark_misses(&marking) < 0 ||
	    choose_explained(&marking) < 0)
		return -ENOMEM;
	ARRAY_FOR_EACH (view, &page->views)
		if (!view->surface && mark_foreign_frames(&marking, view) < 0)
			return -ENOMEM;
	add_groups(page->page.json, &marking);
	add_marks(&page->page, &marking);
	add_evidence(page->page.json, &marking);
	return 0;
}
