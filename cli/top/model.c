#include "cli/top/model.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "ipc/control_client.h"
#include "metrics/statistics.h"

/* Long enough to read what became of an app that crashed. */
#define ENDED_STAYS_NS (10 * NS_PER_S)

double
top_fps(const struct top_counts *counts)
{
	return counts->frame_time_sum_ms > 0
		       ? 1000 / (counts->frame_time_sum_ms / (double)counts->n_frame_times)
		       : NAN;
}

const char *
top_activity_name(Control__TopSurface__Activity activity)
{
	switch (activity) {
	case CONTROL__TOP_SURFACE__ACTIVITY__IDLE:
		return "idle";
	case CONTROL__TOP_SURFACE__ACTIVITY__STALLED:
		return "stalled";
	case CONTROL__TOP_SURFACE__ACTIVITY__ENDED:
		return "ended";
	default:
		return "drawing";
	}
}

static void
row_free(struct top_row *row)
{
	ARRAY_FOR_EACH (slice, &row->window)
		free(slice->longest_ms);
	free(row->window.items);
	free(row);
}

struct top_row *
top_model_find(const struct top_model *model, uint64_t id)
{
	ARRAY_FOR_EACH (row, &model->rows)
		if ((*row)->id == id)
			return *row;
	return NULL;
}

static void
add_counts(struct top_counts *counts, const Control__TopSurface *news)
{
	counts->drawn += news->drawn;
	counts->delayed += news->delayed;
	counts->dropped += news->dropped;
	counts->superseded += news->superseded;
	counts->missed_refreshes += news->missed_refreshes;
	counts->n_frame_times += news->frame_times;
	counts->frame_time_sum_ms += news->frame_time_sum_ms;
}

static int
slide_window(struct top_row *row, uint64_t now_ns, uint64_t period_ns)
{
	struct top_slice added = { now_ns - period_ns, row->news->frame_times, NULL,
				   row->news->n_longest_ms };
	size_t n_kept = 0;

	/* Half a period, so that a reply that is slightly late makes no difference. */
	ARRAY_FOR_EACH (slice, &row->window) {
		if (now_ns - slice->start_ns < TOP_WINDOW_NS + MIN(period_ns, NS_PER_S) / 2)
			row->window.items[n_kept++] = *slice;
		else
			free(slice->longest_ms);
	}
	row->window.count = n_kept;
	if (added.n_longest == 0)
		return 0;
	added.longest_ms = calloc(added.n_longest, sizeof(double));
	if (!added.longest_ms || ARRAY_APPEND(&row->window, added) < 0) {
		free(added.longest_ms);
		return -ENOMEM;
	}
	memcpy(added.longest_ms, row->news->longest_ms, added.n_longest * sizeof(double));
	return 0;
}

/* It is among the longest hundredth, so the daemon need not send the rest. NAN if it sent too few.
 */
static double
window_p99(const struct top_row *row)
{
	size_t n_frame_times = 0, n_longest = 0, n_from_top;
	autofree double *longest_ms = NULL;
	double p99_ms, unsent_ms = 0; /* at most */

	ARRAY_FOR_EACH (slice, &row->window) {
		n_frame_times += slice->n_frame_times;
		n_longest += slice->n_longest;
	}
	n_from_top = n_frame_times - percentile_index(n_frame_times, 99);
	if (n_from_top == 0 || n_from_top > n_longest)
		return NAN;
	longest_ms = calloc(n_longest, sizeof(double));
	if (!longest_ms)
		return NAN;
	n_longest = 0;
	ARRAY_FOR_EACH (slice, &row->window) {
		double shortest_ms = INFINITY;

		for (size_t i = 0; i < slice->n_longest; i++) {
			longest_ms[n_longest++] = slice->longest_ms[i];
			shortest_ms = MIN(shortest_ms, slice->longest_ms[i]);
		}
		if (slice->n_longest < slice->n_frame_times)
			unsent_ms = MAX(unsent_ms, shortest_ms);
	}
	p99_ms = select_value(longest_ms, n_longest, n_longest - n_from_top);
	return unsent_ms <= p99_ms ? p99_ms : NAN;
}

static void
take_miss(struct top_miss *miss, const Control__TopMiss *news, uint64_t now_ns)
{
	miss->frame = news->frame;
	miss->refreshes = news->refreshes;
	miss->is_dropped = news->dropped;
	miss->at_ns = now_ns - MIN(news->ago_ns, now_ns);
	text_copy(miss->cause, sizeof(miss->cause), news->cause);
	text_copy(miss->explanation, sizeof(miss->explanation), news->explanation);
}

static int
take_surface(struct top_model *model, const Control__TopSurface *news)
{
	struct top_row *row = top_model_find(model, news->id);

	if (!row) {
		row = calloc(1, sizeof(*row));
		if (!row || ARRAY_APPEND(&model->rows, row) < 0) {
			free(row);
			return -ENOMEM;
		}
	}
	row->id = news->id;
	row->pid = news->pid;
	text_copy(row->app, sizeof(row->app), news->app);
	text_copy(row->name, sizeof(row->name), news->name);
	row->is_estimate = news->timed_at_submit;
	row->news = news;
	row->activity = news->activity;
	row->seen_ns = model->updated_ns;
	add_counts(&row->interval, news);
	add_counts(&row->total, news);
	if (news->last_miss)
		take_miss(&row->miss, news->last_miss, model->updated_ns);
	if (slide_window(row, model->updated_ns, model->top->period_ns) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < news->n_longest_ms; i++)
		row->longest_ms = fmax(row->longest_ms, news->longest_ms[i]);
	row->p99_ms = news->frame_times > 0 ? window_p99(row) : NAN;
	return 0;
}

static void
forget_interval(struct top_row *row)
{
	row->news = NULL;
	row->activity = CONTROL__TOP_SURFACE__ACTIVITY__ENDED;
	row->interval = (struct top_counts){ 0 };
}

static void
add_beat(struct top_row *row)
{
	struct top_beat beat = { .has_miss = top_misses(&row->interval) > 0 };

	if (row->interval.frame_time_sum_ms > 0) {
		beat.longest_ms = (float)row->longest_ms;
		beat.mean_ms = (float)(1000 / top_fps(&row->interval));
	} else {
		row->longest_ms = row->p99_ms = NAN;
	}
	row->history[row->n_beats++ % TOP_HISTORY] = beat;
}

static int
by_misses(const void *first, const void *second)
{
	const struct top_row *a = *(struct top_row *const *)first;
	const struct top_row *b = *(struct top_row *const *)second;

	return COMPARE(a->activity == CONTROL__TOP_SURFACE__ACTIVITY__ENDED,
		       b->activity == CONTROL__TOP_SURFACE__ACTIVITY__ENDED)
		       ?: COMPARE(top_misses(&b->total), top_misses(&a->total))
				  ?: COMPARE(a->id, b->id);
}

int
top_model_update(struct top_model *model, Control__Reply *reply, uint64_t now_ns)
{
	size_t n_kept = 0;
	int r = 0;

	control_reply_freep(&model->reply);
	model->reply = reply;
	model->top = reply->top;
	model->problem[0] = '\0';
	model->started_ns = model->started_ns ?: now_ns;
	model->updated_ns = now_ns;
	model->n_updates++;

	ARRAY_FOR_EACH (row, &model->rows) {
		forget_interval(*row);
		(*row)->longest_ms = NAN;
	}
	for (size_t i = 0; r == 0 && i < model->top->n_surfaces; i++)
		r = take_surface(model, model->top->surfaces[i]);
	ARRAY_FOR_EACH (row, &model->rows) {
		add_beat(*row);
		if (now_ns - (*row)->seen_ns < ENDED_STAYS_NS)
			model->rows.items[n_kept++] = *row;
		else
			row_free(*row);
	}
	model->rows.count = n_kept;
	ARRAY_SORT(&model->rows, by_misses);
	return r < 0 ? r : top_gpus_read(&model->gpus, model->top);
}

void
top_model_clear(struct top_model *model)
{
	ARRAY_FOR_EACH (row, &model->rows)
		row_free(*row);
	free(model->rows.items);
	top_gpus_clear(&model->gpus);
	control_reply_freep(&model->reply);
	*model = (struct top_model){ 0 };
}
