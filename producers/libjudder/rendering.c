/* The producer's side of "Rendering" in ipc/shm.h. */
#include "producers/libjudder/rendering.h"

#include "base/clock.h"
#include "base/macros.h"
#include "producers/libjudder/link.h"
#include "producers/libjudder/lock.h"
#include "producers/libjudder/names.h"
#include "producers/libjudder/writer.h"

static _Atomic bool owes_notice;

/* Without the lock, this is left to the next frame call or to the daemon's own polling. */
static NOINLINE void
give_notice(void)
{
	owes_notice = true;
	if (!writer_enter())
		return;
	if (library_try_lock()) {
		owes_notice = false;
		link_ask_for_attention();
		library_unlock();
	}
	writer_leave();
}

void
rendering_note(void)
{
	struct shm_names *shared = names_shared();
	uint64_t now_ns, last_ns;

	if (!shared)
		return;
	/* Unlike the precise clock, this one needs no system call on any machine. */
	now_ns = clock_ns(CLOCK_MONOTONIC_COARSE);
	last_ns = __atomic_load_n(&shared->rendered_ns, __ATOMIC_RELAXED);
	if (now_ns > last_ns)
		__atomic_store_n(&shared->rendered_ns, now_ns, __ATOMIC_RELEASE);
	if (UNLIKELY(now_ns >= last_ns + SHM_REST_NS || owes_notice))
		give_notice();
}

void
rendering_note_frame(bool is_in_progress)
{
	struct shm_names *shared = names_shared();

	if (shared)
		__atomic_store_n(&shared->is_in_frame, is_in_progress, __ATOMIC_RELAXED);
	rendering_note();
}
