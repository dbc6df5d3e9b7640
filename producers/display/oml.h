/*
 * GLX_OML_sync_control, for drivers that do not swap through Present. It gives the last refresh and
 * the count of finished swaps, so the refresh that showed a frame is worked out.
 *
 * The drawable is valid only on the app's own thread and connection, so the query is made there. It
 * waits for no refresh, but may be a round trip to the server; if it proves slow we stop.
 */
#pragma once

#include <X11/Xlib.h>

#include "producers/display/clocks.h"
#include "producers/display/feed_private.h"
#include "producers/display/swap_log.h"

struct oml {
	Display *display;
	XID drawable;
	Bool (*get_sync_values)(Display *, XID, int64_t *ust, int64_t *msc, int64_t *sbc);
	unsigned n_slow_queries;
	uint64_t sample_ns, sbc, last_presented_ns;
	struct refresh_meter meter;
};

struct oml_sample {
	uint64_t vblank_ns; /* 0 if there was no answer */
	uint64_t msc, sbc;
};

/* Just before a swap. False if it is not to be called again. */
bool oml_query(struct oml *oml, struct oml_sample *sample);

/* That swap is not yet in the log. */
void oml_report(struct oml *oml, const struct oml_sample *sample, const struct display_feed *feed,
		struct swap_log *log);
