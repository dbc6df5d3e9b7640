/* The parts of a page. Each writes whole lines, at most down to the pen's last, and may write none.
 */
#pragma once

#include "cli/top/page.h"

/* surface_table.c */
void top_draw_surfaces(struct top_view *view, struct pen *pen);
void top_draw_evidence(struct top_view *view, struct pen *pen);

/* machine_tables.c */
void top_draw_outputs(struct top_view *view, struct pen *pen);
void top_draw_gpus(struct top_view *view, struct pen *pen);
void top_draw_clients(struct top_view *view, struct pen *pen);
