#include "daemon/sources/vblank_activity.h"

#include "base/clock.h"
#include "base/macros.h"
#include "daemon/sources/source.h"

/* Outlasts the lag of the news, and a frame at 15 fps. */
#define SHORTEST_TAIL_NS (SOURCE_RENDERING_LAG_NS + 70 * NS_PER_MS)
#define LONGEST_TAIL_NS (500 * NS_PER_MS)

#define SHORTEST_GAP_NS (30 * NS_PER_MS)
#define CLOSE_NS (250 * NS_PER_MS)
#define LOOKS_AFTER_FIRST 2
#define QUIET_ROUNDS_PER_BURST 4

/*
 * An event that is queued cannot be taken back, and all that lets a late daemon lose nothing is
 * events queued ahead. So a short run ends soon, and a long one earns a longer tail.
 */
uint64_t
activity_end_ns(const struct activity *activity)
{
	uint64_t earned_ns = (activity->last_ns - activity->first_ns) / 4;

	if (!activity->last_ns)
		return 0;
	return activity->last_ns + MIN(SHORTEST_TAIL_NS + earned_ns, LONGEST_TAIL_NS);
}

bool
activity_note(struct activity *activity, uint64_t at_ns)
{
	bool is_new = at_ns > activity_end_ns(activity);

	if (is_new)
		activity->first_ns = at_ns;
	activity->last_ns = MAX(activity->last_ns, at_ns);
	return is_new;
}

void
lookout_start_round(struct lookout *lookout, uint64_t now_ns)
{
	if (lookout->due_ns)
		return;
	lookout->due_ns = now_ns;
	if (lookout->n_quiet_rounds++ % QUIET_ROUNDS_PER_BURST == 0)
		lookout->n_looks_left = LOOKS_AFTER_FIRST;
}

bool
lookout_is_close(const struct lookout *lookout, uint64_t now_ns)
{
	return now_ns - lookout->looked_ns < CLOSE_NS;
}

void
lookout_looked(struct lookout *lookout, uint64_t now_ns, uint64_t refresh_ns, bool has_changed,
	       bool is_animating)
{
	/* No number of framebuffers divides two counts of refreshes that differ by one. */
	uint64_t n_refreshes = SHORTEST_GAP_NS / refresh_ns + 1 + lookout->n_looks++ % 2;

	lookout->looked_ns = now_ns;
	if (has_changed) {
		lookout->n_looks_left = LOOKS_AFTER_FIRST;
		lookout->n_quiet_rounds = 0;
	}
	lookout->due_ns =
		lookout->n_looks_left || is_animating ? now_ns + n_refreshes * refresh_ns : 0;
	if (lookout->n_looks_left)
		lookout->n_looks_left--;
}
