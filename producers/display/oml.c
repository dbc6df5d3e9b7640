#include "producers/display/oml.h"

#include "base/macros.h"
#include "base/text.h"
#include "producers/display/library.h"

#define EXTENSION "GLX_OML_sync_control"
#define SLOW_NS (2 * NS_PER_MS)
#define MAX_SLOW_QUERIES 4 /* in a row */

static void *
glx_symbol(const char *name)
{
	return library_symbol("libGLX.so.0", name) ?: library_symbol("libGL.so.1", name);
}

/* GetProcAddress finds any name, and the client's own list has what the server may lack. */
static void
look_for_extension(struct oml *oml)
{
	const char *(*list_extensions)(Display *, int) = glx_symbol("glXQueryExtensionsString");
	void *(*get_proc_address)(const char *) = glx_symbol("glXGetProcAddressARB");

	if (list_extensions && get_proc_address &&
	    text_has_word(list_extensions(oml->display, DefaultScreen(oml->display)), EXTENSION))
		oml->get_sync_values = get_proc_address("glXGetSyncValuesOML");
}

/* The first refresh that can have shown the swap, which had not finished at the last sample. */
static uint64_t
work_out_time(const struct oml *oml, const struct logged_swap *swap, uint64_t vblank_ns)
{
	uint64_t refresh_ns = oml->meter.refresh_ns;
	uint64_t earliest_ns =
		MAX(swap->at_ns, MAX(oml->sample_ns, oml->last_presented_ns) + refresh_ns / 2);

	if (refresh_ns && earliest_ns < vblank_ns)
		vblank_ns -= (vblank_ns - earliest_ns) / refresh_ns * refresh_ns;
	return MAX(vblank_ns, swap->at_ns);
}

/* Newest first: that one tells the log best how the numbers relate. */
static void
report_swaps(struct oml *oml, const struct display_feed *feed, struct swap_log *log,
	     uint64_t vblank_ns, uint64_t sbc)
{
	struct logged_swap swaps[8];
	size_t count = MIN(sbc - oml->sbc, ARRAY_SIZE(swaps));

	/* The log's patience counts up to the last swap, as nobody looked during a rest. */
	for (size_t i = 0; i < count; i++)
		swaps[i] = swap_log_take(log, (uint32_t)(sbc - i), oml->sample_ns);
	while (count-- > 0) {
		if (!swaps[count].frame)
			continue;
		oml->last_presented_ns = work_out_time(oml, &swaps[count], vblank_ns);
		feed_report_presented(feed, DISPLAY_SOURCE_OML_SYNC, swaps[count].frame,
				      oml->last_presented_ns, oml->meter.refresh_ns,
				      JUDDER_PRESENTED_ESTIMATED);
	}
}

bool
oml_query(struct oml *oml, struct oml_sample *sample)
{
	int64_t ust, msc, sbc;
	uint64_t start_ns;

	*sample = (struct oml_sample){ 0 };
	if (!oml->get_sync_values)
		look_for_extension(oml);
	if (!oml->get_sync_values)
		return false;
	start_ns = monotonic_ns();
	if (oml->get_sync_values(oml->display, oml->drawable, &ust, &msc, &sbc))
		*sample = (struct oml_sample){ ust_to_monotonic((uint64_t)ust, monotonic_ns()),
					       (uint64_t)msc, (uint64_t)sbc };
	oml->n_slow_queries = monotonic_ns() - start_ns > SLOW_NS ? oml->n_slow_queries + 1 : 0;
	return oml->n_slow_queries < MAX_SLOW_QUERIES;
}

void
oml_report(struct oml *oml, const struct oml_sample *sample, const struct display_feed *feed,
	   struct swap_log *log)
{
	if (!sample->vblank_ns)
		return;
	refresh_meter_add(&oml->meter, sample->vblank_ns, sample->msc);
	if (oml->sample_ns && sample->sbc > oml->sbc)
		report_swaps(oml, feed, log, sample->vblank_ns, sample->sbc);
	oml->sample_ns = sample->vblank_ns;
	oml->sbc = sample->sbc;
}
