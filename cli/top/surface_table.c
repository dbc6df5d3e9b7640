/* A row for each surface, and the evidence for one miss. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/top/sections.h"
#include "cli/top/table.h"

/* Not the full block, which would join the row above. */
#define N_BARS 7
/* A bar is two steps higher for each doubling, so the highest stands for eight times or more. */
#define STEPS_PER_DOUBLING 2
/* In the line about a miss, a name is cut no shorter. */
#define NAME_COLUMNS_MIN 8

enum {
	SURFACE,
	APP,
	PID,
	FPS,
	P99,
	MISSES,
	CAUSE,
	SPARKLINE
};

static const struct column columns[] = {
	[SURFACE] = { "SURFACE", COLUMN_NAME, 10, 0 },
	[APP] = { "APP", COLUMN_NAME, 8, 2 },
	[PID] = { "PID", COLUMN_NUMBER, 0, 1 },
	[FPS] = { "FPS", COLUMN_NUMBER, 7, 7 },
	[P99] = { "P99 MS", COLUMN_NUMBER, 6, 4 },
	[MISSES] = { "MISSES", COLUMN_NUMBER, 6, 6 },
	[CAUSE] = { "LAST CAUSE", COLUMN_TEXT, 14, 5 },
	[SPARKLINE] = { "WORST FRAME", COLUMN_REST, 12, 3 },
};

static struct cell
timing_cell(const struct top_row *row, double value)
{
	if (isnan(value) || row->activity != CONTROL__TOP_SURFACE__ACTIVITY__DRAWING)
		return cell_of(STYLE_FAINT, "-");
	return cell_of(STYLE_PLAIN, "%s%.*f", row->is_estimate ? "~" : "", value < 999.95, value);
}

static struct cell
surface_cell(const void *data, size_t index, size_t column)
{
	const struct top_row *row = ((const struct top_model *)data)->rows.items[index];
	enum style style =
		row->activity == CONTROL__TOP_SURFACE__ACTIVITY__ENDED ? STYLE_FAINT : STYLE_PLAIN;
	enum style miss_style = top_misses(&row->interval) > 0 ? STYLE_BAD : style;

	switch (column) {
	case SURFACE:
		return cell_of(style, "%s", row->name);
	case APP:
		return cell_of(style, "%s", row->app);
	case PID:
		return cell_of(style, "%d", row->pid);
	case FPS:
		if (row->activity == CONTROL__TOP_SURFACE__ACTIVITY__DRAWING)
			return timing_cell(row, top_fps(&row->interval));
		return cell_of(row->activity == CONTROL__TOP_SURFACE__ACTIVITY__STALLED
				       ? STYLE_BAD
				       : STYLE_FAINT,
			       "%s", top_activity_name(row->activity));
	case P99:
		return timing_cell(row, row->p99_ms);
	case MISSES:
		return cell_of(miss_style, "%" PRIu64, top_misses(&row->total));
	case CAUSE:
		return row->miss.cause[0] ? cell_of(miss_style, "%s", row->miss.cause)
					  : cell_of(STYLE_FAINT, "-");
	default:
		return cell_of(style, "%s", "");
	}
}

/* The newest is on the right. The lowest bar is the best mean frame time in view. */
static void
draw_sparkline(const struct top_row *row, struct pen *pen, int width)
{
	static const char *const blocks[N_BARS] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇" };
	static const char *const ascii[N_BARS] = { "_", ".", "-", "=", "+", "*", "#" };
	size_t count = MIN(MIN(row->n_beats, TOP_HISTORY), (size_t)width);
	int end = pen->column + width;
	float best_ms = INFINITY;

	for (size_t i = row->n_beats - count; i < row->n_beats; i++)
		if (row->history[i % TOP_HISTORY].mean_ms > 0)
			best_ms = MIN(best_ms, row->history[i % TOP_HISTORY].mean_ms);
	for (size_t i = row->n_beats - count; i < row->n_beats; i++) {
		const struct top_beat *beat = &row->history[i % TOP_HISTORY];
		long bar = beat->mean_ms > 0
				   ? lroundf(STEPS_PER_DOUBLING * log2f(beat->longest_ms / best_ms))
				   : 0;

		pen_skip_to(pen, STYLE_PLAIN, end - (int)(row->n_beats - i));
		if (beat->mean_ms > 0)
			pen_write(pen, beat->has_miss ? STYLE_BAD : STYLE_GOOD,
				  (pen->has_blocks ? blocks : ascii)[MIN(MAX(bar, 0), N_BARS - 1)]);
		else if (beat->has_miss)
			pen_write(pen, STYLE_BAD, "x");
	}
}

static int
selected_index(const struct top_view *view)
{
	for (size_t i = 0; i < view->model->rows.count; i++)
		if (view->model->rows.items[i]->id == view->selected_id)
			return (int)i;
	return -1;
}

void
top_view_move(struct top_view *view, int steps)
{
	int n_rows = (int)view->model->rows.count, index = selected_index(view) + steps;

	if (n_rows > 0)
		view->selected_id = view->model->rows.items[MAX(MIN(index, n_rows - 1), 0)]->id;
}

static void
scroll_to_selection(struct top_view *view, int n_shown)
{
	int selected = selected_index(view), first = MIN(view->first_row, selected);

	first = MIN(MAX(first, selected - n_shown + 1), (int)view->model->rows.count - n_shown);
	view->first_row = MAX(first, 0);
	view->n_rows_shown = n_shown;
}

static void
draw_why_none(const struct top_model *model, struct pen *pen)
{
	pen_skip_to(pen, STYLE_PLAIN, TABLE_MARGIN);
	if (!model->top->records_frames)
		pen_write_paragraph(pen, STYLE_WARNING, TOP_NO_FRAMES_RECORDED);
	else
		pen_write_paragraph(
			pen, STYLE_FAINT,
			"Waiting for frames. To see an app that does not use libjudder, "
			"start it with 'judder run -- COMMAND'.");
}

static void
draw_unjudged(uint64_t count, struct pen *pen)
{
	pen_skip_to(pen, STYLE_PLAIN, TABLE_MARGIN);
	pen_write(pen, STYLE_WARNING,
		  cell_of(STYLE_WARNING,
			  "%" PRIu64
			  " frame%s not counted: events were lost, or there are too many surfaces",
			  count, text_plural(count))
			  .text);
	pen_end_line(pen);
}

/* Those of unmodified apps are. */
static bool
are_named_after_their_apps(const struct top_model *model)
{
	ARRAY_FOR_EACH (row, &model->rows)
		if (strcmp((*row)->name, (*row)->app) != 0)
			return false;
	return true;
}

void
top_draw_surfaces(struct top_view *view, struct pen *pen)
{
	const struct top_model *model = view->model;
	struct table table = TABLE_OF(columns, model->rows.count, model, surface_cell);
	int n_rows = (int)model->rows.count, room, sparkline_width;

	table.is_needless[APP] = are_named_after_their_apps(model);
	/* Measuring needs no widths, and they are most of the cost. */
	if (pen->put)
		table_fit(&table, pen);
	/* It grows from the left until it is full. The first reply has no frames. */
	sparkline_width = (int)MIN((uint64_t)table.widths[SPARKLINE], model->n_updates - 1);
	if (pen->n_rows - pen->row > 1)
		table_draw_heading(&table, pen);
	if (n_rows == 0 || !model->top->records_frames)
		draw_why_none(model, pen);
	else if (model->top->unjudged_frames > 0 && pen->n_rows - pen->row > 1)
		draw_unjudged(model->top->unjudged_frames, pen);
	room = MAX(pen->n_rows - pen->row, 0);
	scroll_to_selection(view, n_rows <= room || room < 2 ? MIN(n_rows, room) : room - 1);
	for (int i = view->first_row; i < view->first_row + view->n_rows_shown; i++) {
		if (pen->put) {
			table_draw_row(&table, pen, (size_t)i,
				       model->rows.items[i]->id == view->selected_id);
			draw_sparkline(model->rows.items[i], pen, sparkline_width);
		}
		pen_end_line(pen);
	}
	if (view->n_rows_shown < n_rows) {
		pen_skip_to(pen, STYLE_PLAIN, TABLE_MARGIN);
		pen_write(pen, STYLE_FAINT,
			  cell_of(STYLE_FAINT, "surfaces %d to %d of %d", view->first_row + 1,
				  view->first_row + view->n_rows_shown, n_rows)
				  .text);
		pen_end_line(pen);
	}
}

static const struct top_row *
row_with_latest_miss(const struct top_model *model)
{
	const struct top_row *latest = NULL;

	ARRAY_FOR_EACH (row, &model->rows)
		if ((*row)->miss.cause[0] && (!latest || (*row)->miss.at_ns > latest->miss.at_ns))
			latest = *row;
	return latest;
}

static struct formatted
format_age(uint64_t ns)
{
	return format_duration(MAX((ns + NS_PER_S / 2) / NS_PER_S, 1) * NS_PER_S);
}

/* Neither a long name nor a narrow screen may push the cause off the line. */
static void
draw_miss(const struct top_row *row, uint64_t now_ns, struct pen *pen)
{
	const struct top_miss *miss = &row->miss;
	struct cell what =
		miss->is_dropped
			? cell_of(STYLE_PLAIN, " was dropped: ")
			: cell_of(STYLE_PLAIN, " missed %" PRIu64 " refresh%s: ", miss->refreshes,
				  miss->refreshes == 1 ? "" : "es");
	struct cell age = cell_of(STYLE_FAINT, "  %s ago", format_age(now_ns - miss->at_ns).text);
	int room;

	pen_write(pen, STYLE_PLAIN,
		  cell_of(STYLE_PLAIN, "frame %" PRIu64 " of ", miss->frame).text);
	room = pen->n_columns - pen->column - pen_width_of(pen, miss->cause);
	if (room - pen_width_of(pen, what.text) <
	    MIN(pen_width_of(pen, row->name), NAME_COLUMNS_MIN))
		what = cell_of(STYLE_PLAIN, ": ");
	pen_write_within(pen, STYLE_STRONG, row->name, MAX(room - pen_width_of(pen, what.text), 4));
	pen_write(pen, what.style, what.text);
	pen_write(pen, STYLE_BAD, miss->cause);
	if (pen->column + pen_width_of(pen, age.text) <= pen->n_columns)
		pen_write(pen, age.style, age.text);
	pen_end_line(pen);
	pen_write_paragraph(pen, STYLE_PLAIN, miss->explanation);
}

/* What the row may have had no room for. */
static void
draw_details(const struct top_row *row, struct pen *pen)
{
	pen_write(pen, STYLE_FAINT, cell_of(STYLE_FAINT, "%s, pid %d", row->app, row->pid).text);
	if (row->news && row->news->app_state[0])
		pen_write(pen, STYLE_FAINT,
			  cell_of(STYLE_FAINT, ", state %s", row->news->app_state).text);
	if (row->news && row->news->has_stalled_ns)
		pen_write(pen, STYLE_BAD,
			  cell_of(STYLE_BAD, ", no frame for %s",
				  format_age(row->news->stalled_ns).text)
				  .text);
	pen_end_line(pen);
}

void
top_draw_evidence(struct top_view *view, struct pen *pen)
{
	const struct top_row *selected = top_model_find(view->model, view->selected_id);
	const struct top_row *row = selected ?: row_with_latest_miss(view->model);

	if (row && row->miss.cause[0]) {
		draw_miss(row, view->model->updated_ns, pen);
	} else if (row) {
		pen_write_within(pen, STYLE_STRONG, row->name, pen->n_columns / 2);
		pen_write(pen, STYLE_PLAIN, " has missed no frame");
		pen_end_line(pen);
	}
	if (selected)
		draw_details(selected, pen);
}
