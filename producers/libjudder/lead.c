#include "producers/libjudder/lead.h"

#include "base/clock.h"
#include "base/frame_events.h"
#include "base/macros.h"
#include "producers/libjudder/driver_wait.h"
#include "producers/libjudder/private.h"
#include "producers/libjudder/rendering.h"

/* A gap this short is all counted as lead, which saves a system call in most frames. */
#define SHORT_GAP_NS (100 * NS_PER_US)

struct mark {
	struct thread_clocks times;
	enum {
		MARK_NONE,
		MARK_SWAP,
		MARK_BEGIN
	} kind;
};

static __thread struct mark last __attribute__((tls_model("initial-exec")));

EXPORT void
judder_private_swap_returned(void)
{
	if (JUDDER_ENABLED(CATEGORY_FRAME)) {
		last = (struct mark){ thread_clocks_now(), MARK_SWAP };
	} else {
		lead_forget();
		driver_wait_stop_counting();
	}
	/* While frames are not recorded, the Vulkan layer makes no other call. */
	rendering_note();
}

void
lead_forget(void)
{
	last.kind = MARK_NONE;
}

/* A thread that leaves its presents to another counts from its previous begin instead. */
struct lead
lead_take(void)
{
	struct mark since = last;
	uint64_t now_ns = monotonic_ns(), busy_ns;
	struct thread_clocks gap;

	if (since.kind == MARK_SWAP && now_ns - since.times.wall_ns < SHORT_GAP_NS) {
		lead_forget();
		return (struct lead){ now_ns - since.times.wall_ns, now_ns, since.times };
	}
	last = (struct mark){ thread_clocks_now(), MARK_BEGIN };
	if (since.kind == MARK_NONE)
		return (struct lead){ 0, last.times.wall_ns, last.times };
	gap = thread_clocks_between(since.times, last.times);
	busy_ns = gap.cpu_ns + (gap.run_queue_ns == THREAD_TIME_UNKNOWN ? 0 : gap.run_queue_ns);
	return (struct lead){ MIN(busy_ns, gap.wall_ns), last.times.wall_ns,
			      since.kind == MARK_SWAP ? since.times : last.times };
}
