#include "cli/top/page.h"

#include "base/text.h"
#include "base/units.h"
#include "cli/top/sections.h"
#include "cli/top/table.h"

struct section {
	void (*draw)(struct top_view *view, struct pen *pen);
	int least; /* lines, if it wants as many; with fewer it is left out */
	int share; /* what it gets before any other gets more */
};

static const struct section sections[] = {
	{ top_draw_surfaces, 1, 4 }, { top_draw_evidence, 1, 3 }, { top_draw_outputs, 2, 3 },
	{ top_draw_gpus, 2, 3 },     { top_draw_clients, 2, 3 },
};

#define N_SECTIONS ARRAY_SIZE(sections)

static int
height_of(void (*draw)(struct top_view *, struct pen *), struct top_view view, struct pen pen)
{
	pen.put = NULL;
	pen.row = 0;
	pen.n_rows = PEN_ENDLESS;
	draw(&view, &pen);
	return pen.row;
}

static void
draw_within(void (*draw)(struct top_view *, struct pen *), struct top_view *view, struct pen *pen,
	    int height)
{
	int n_rows = pen->n_rows, end = pen->row + height;

	pen->n_rows = MIN(end, n_rows);
	draw(view, pen);
	pen->n_rows = n_rows;
	pen->row = end;
	pen->column = 0;
}

/* Returns whether there is room for blank lines between them. */
static bool
share_out(int room, const int *wanted, int *given)
{
	int n_gaps = -1;
	bool has_gaps;

	for (size_t i = 0; i < N_SECTIONS; i++) {
		given[i] = MIN(MIN(wanted[i], sections[i].share), room);
		if (given[i] < MIN(wanted[i], sections[i].least))
			given[i] = 0;
		room -= given[i];
		n_gaps += given[i] > 0;
	}
	has_gaps = room >= n_gaps;
	room -= has_gaps ? n_gaps : 0;
	/* The surfaces get three lines for each that another gets. */
	for (int before = 0; room != before;) {
		before = room;
		for (size_t i = 0; i < N_SECTIONS; i++) {
			int more = given[i] ? MIN(MIN(wanted[i] - given[i], i ? 1 : 3), room) : 0;

			given[i] += more;
			room -= more;
		}
	}
	return has_gaps;
}

static void
draw_sections(struct top_view *view, struct pen *pen, int room)
{
	int wanted[N_SECTIONS], given[N_SECTIONS];
	bool has_gaps;

	for (size_t i = 0; i < N_SECTIONS; i++)
		wanted[i] = height_of(sections[i].draw, *view, *pen);
	has_gaps = share_out(room, wanted, given);
	for (size_t i = 0; i < N_SECTIONS; i++) {
		if (given[i] == 0)
			continue;
		pen->row += i > 0 && has_gaps;
		draw_within(sections[i].draw, view, pen, given[i]);
	}
}

static void
draw_problem(struct top_view *view, struct pen *pen)
{
	pen_write_paragraph(pen, STYLE_BAD, view->model->problem);
	pen_write_paragraph(pen, STYLE_PLAIN, "This goes on as soon as judderd answers.");
}

/* Whole or not at all. */
static void
draw_period(struct pen *pen, const char *what, uint64_t ns)
{
	struct cell cell = cell_of(STYLE_FAINT, "   %s %s", what, format_duration(ns).text);

	if (pen->column + pen_width_of(pen, cell.text) <= pen->n_columns)
		pen_write(pen, cell.style, cell.text);
}

static void
draw_title(const struct top_view *view, struct pen *pen)
{
	const struct top_model *model = view->model;
	uint64_t watched_s = (model->updated_ns - model->started_ns + NS_PER_S / 2) / NS_PER_S;
	time_t now = time(NULL);
	char clock[16] = "";
	struct tm local;

	if (localtime_r(&now, &local))
		strftime(clock, sizeof(clock), "  %H:%M:%S", &local);
	pen_write(pen, STYLE_STRONG, "judder top");
	pen_write(pen, STYLE_PLAIN, clock);
	if (!model->problem[0]) {
		draw_period(pen, "misses over", watched_s * NS_PER_S);
		draw_period(pen, "p99 over", MAX(view->interval_ns, TOP_WINDOW_NS));
		draw_period(pen, "FPS over", view->interval_ns);
	}
	pen_end_line(pen);
}

static void
draw_message(struct top_view *view, struct pen *pen)
{
	if (view->message && view->message[0])
		pen_write_paragraph(pen, view->is_message_bad ? STYLE_BAD : STYLE_GOOD,
				    view->message);
}

static bool
shows_estimates(const struct top_model *model)
{
	ARRAY_FOR_EACH (row, &model->rows)
		if ((*row)->is_estimate && (*row)->interval.n_frame_times > 0)
			return !model->problem[0];
	return false;
}

static void
draw_footer(const struct top_view *view, struct pen *pen)
{
	const char *const keys[][2] = { { "q", " quit" },
					{ "s", " save a snapshot" },
					{ pen->has_utf8 ? "↑↓" : "j k", " select" } };
	const char *legend = "~ estimate: timed at submit";

	for (size_t i = 0; view->has_keys && i < ARRAY_SIZE(keys); i++) {
		pen_write(pen, STYLE_STRONG, keys[i][0]);
		pen_write(pen, STYLE_PLAIN, keys[i][1]);
		pen_skip_to(pen, STYLE_PLAIN, pen->column + 3);
	}
	if (!shows_estimates(view->model))
		return;
	if (view->has_keys)
		pen_skip_to(pen, STYLE_PLAIN, pen->n_columns - pen_width_of(pen, legend) - 1);
	pen_write(pen, STYLE_FAINT, legend);
}

void
top_page_draw(struct top_view *view, struct pen *pen)
{
	/* On a very low screen, every line goes to what was asked for. */
	bool has_frame = pen->n_rows >= 6;
	int message_height = MIN(height_of(draw_message, *view, *pen), pen->n_rows / 2);
	int end = pen->n_rows - has_frame - message_height;

	if (has_frame)
		draw_title(view, pen);
	if (view->model->problem[0])
		draw_within(draw_problem, view, pen,
			    MIN(height_of(draw_problem, *view, *pen), end - pen->row));
	else
		draw_sections(view, pen, end - pen->row);
	if (pen->n_rows != PEN_ENDLESS)
		pen->row = end;
	draw_within(draw_message, view, pen, message_height);
	if (has_frame)
		draw_footer(view, pen);
}
