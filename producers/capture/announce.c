#include "producers/capture/announce.h"

#include <errno.h>
#include <pthread.h>

#include "base/announcement.h"
#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"
#include "producers/capture/capture.h"

/* Queries and the display answer a few frames late. */
#define YOUNG_FRAMES 8
#define RETRY_NS (100 * NS_PER_MS)

static struct announce_key key;
static atomic_bool has_listener;
static _Atomic uint64_t retry_at_ns;

/* Before the app can change its environment, or do so on another thread. */
__attribute__((constructor)) static void
find_listener(void)
{
	has_listener = announce_key_from_environment(&key) == 0;
}

/* False if it is worth trying again. */
static bool
tell(struct announcement announcement, const char *name)
{
	int saved_errno = errno, cancel_state, r;

	if (!has_listener)
		return true;
	if (monotonic_ns() < retry_at_ns)
		return false;
	text_copy(announcement.name, sizeof(announcement.name), name);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	r = announcement_send(&key, &announcement);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
	if (r == -EAGAIN || r == -EMFILE || r == -ENFILE || r == -ENOBUFS || r == -ENOMEM) {
		retry_at_ns = monotonic_ns() + RETRY_NS;
		return false;
	}
	if (r < 0)
		has_listener = false;
	return true;
}

static void
catch_up(struct announced *told, const char *name, struct frame_sources sources)
{
	bool is_young = told->n_frames < YOUNG_FRAMES;

	/* Timers stop with the recording, which says nothing of what the surface can give. */
	if (!told->is_current && told->n_frames > 0 && capture_is_on())
		told->is_current = tell((struct announcement){ .kind = ANNOUNCE_SURFACE,
							       .api = sources.api,
							       .gpu = sources.gpu,
							       .display = sources.display,
							       .is_young = is_young },
					name);
	told->is_complete = told->is_current && !is_young;
}

void
announce_frame(struct announced *told, const char *name, struct frame_sources sources)
{
	if (told->n_frames < YOUNG_FRAMES && ++told->n_frames == YOUNG_FRAMES)
		told->is_current = false;
	catch_up(told, name, sources);
}

void
announce_new_sources(struct announced *told, const char *name, struct frame_sources sources)
{
	told->is_current = false;
	catch_up(told, name, sources);
}

void
announce_swap(enum graphics_api api, bool is_recorded)
{
	static atomic_bool was_recorded = true;

	if (LIKELY(is_recorded == was_recorded))
		return;
	if (tell((struct announcement){ .kind = is_recorded ? ANNOUNCE_RECORDED
							    : ANNOUNCE_UNRECORDED,
					.api = api },
		 program_invocation_short_name))
		was_recorded = is_recorded;
}
