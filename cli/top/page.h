/* Lays the model out on a page of any size. */
#pragma once

#include "cli/top/model.h"
#include "cli/top/pen.h"

struct top_view {
	const struct top_model *model;
	uint64_t interval_ns;
	bool has_keys;
	const char *message; /* may be NULL or empty */
	bool is_message_bad;

	uint64_t selected_id;        /* 0 for none */
	int first_row, n_rows_shown; /* of the surfaces, as last drawn */
};

void top_page_draw(struct top_view *view, struct pen *pen);

/* Moves the selection down by that many surfaces. */
void top_view_move(struct top_view *view, int steps);
