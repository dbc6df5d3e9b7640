#include "producers/libjudder/lead.h"

#include "base/clock.h"
#include "base/frame_events.h"
#include "base/macros.h"
#include "producers/libjudder/private.h"
#include "producers/libjudder/rendering.h"
#include "producers/libjudder/run_queue.h"

/* A gap this short is all counted as lead, which saves two system calls in most frames. */
#define SHORT_GAP_NS (100 * NS_PER_US)

struct mark {
	uint64_t at_ns; /* 0 if there is none */
	uint64_t thread_time_ns, wait_ns;
	bool has_wait, is_swap;
};

static __thread struct mark last __attribute__((tls_model("initial-exec")));

static struct mark
mark_at(uint64_t now_ns, bool is_swap)
{
	struct mark mark = { .at_ns = now_ns, .is_swap = is_swap };

	mark.has_wait = run_queue_wait(&mark.wait_ns);
	mark.thread_time_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	return mark;
}

EXPORT void
judder_private_swap_returned(void)
{
	if (JUDDER_ENABLED(CATEGORY_FRAME))
		last = mark_at(monotonic_ns(), true);
	else
		lead_forget();
	/* While frames are not recorded, the Vulkan layer makes no other call. */
	rendering_note();
}

void
lead_forget(void)
{
	last.at_ns = 0;
}

/* A thread that leaves its presents to another counts from its previous begin instead. */
struct lead
lead_take(uint64_t now_ns)
{
	struct mark since = last;
	uint64_t gap_ns = now_ns - since.at_ns, busy_ns;

	if (since.at_ns && since.is_swap && gap_ns < SHORT_GAP_NS) {
		lead_forget();
		return (struct lead){ gap_ns, since.thread_time_ns };
	}
	last = mark_at(now_ns, false);
	if (!since.at_ns)
		return (struct lead){ 0, last.thread_time_ns };
	busy_ns = last.thread_time_ns - since.thread_time_ns;
	if (since.has_wait && last.has_wait)
		busy_ns += last.wait_ns - since.wait_ns;
	return (struct lead){ MIN(busy_ns, gap_ns),
			      since.is_swap ? since.thread_time_ns : last.thread_time_ns };
}
