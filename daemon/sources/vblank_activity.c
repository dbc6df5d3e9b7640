#include "daemon/sources/vblank_activity.h"

#include "base/clock.h"
#include "base/macros.h"
#include "daemon/sources/source.h"

/* Outlasts the lag of the news, and a frame at 15 fps. */
#define SHORTEST_TAIL_NS (SOURCE_RENDERING_LAG_NS + 70 * NS_PER_MS)
#define LONGEST_TAIL_NS (500 * NS_PER_MS)

#define LONG_GAP_NS (50 * NS_PER_MS)
#define CLOSE_NS (250 * NS_PER_MS)
#define LOOKS_AFTER_FIRST 4
#define QUIET_ROUNDS_PER_BURST 5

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
lookout_looked(struct lookout *lookout, uint64_t now_ns, bool has_changed, bool is_animating)
{
	/* None can hold two flips at up to 60 fps, and no faster app keeps in step with them all.
	 */
	static const uint64_t short_gaps_ms[] = { 16, 15, 7, 16, 13, 14, 10 };

	lookout->looked_ns = now_ns;
	if (has_changed) {
		lookout->n_looks_left = LOOKS_AFTER_FIRST;
		lookout->n_quiet_rounds = 0;
	}
	if (has_changed && is_animating)
		lookout->due_ns = now_ns + LONG_GAP_NS;
	else if (lookout->n_looks_left || is_animating)
		lookout->due_ns =
			now_ns +
			short_gaps_ms[lookout->n_gaps++ % ARRAY_SIZE(short_gaps_ms)] * NS_PER_MS;
	else
		lookout->due_ns = 0;
	if (lookout->n_looks_left)
		lookout->n_looks_left--;
}
