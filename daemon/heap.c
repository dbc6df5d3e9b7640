#include "daemon/heap.h"

#include <event2/event.h>
#include <malloc.h>

#include "base/clock.h"
#include "base/units.h"

#define TRIM_DELAY_NS (500 * NS_PER_MS)

void
heap_init(void)
{
#ifdef __GLIBC__
	/* Left alone, this rises with each large block freed. */
	mallopt(M_MMAP_THRESHOLD, 128 * KIB);
	/* malloc_trim() leaves the top of another thread's heap, so free() must not leave one. */
	mallopt(M_MXFAST, 0);
	mallopt(M_TOP_PAD, 16 * KIB);
	mallopt(M_TRIM_THRESHOLD, 32 * KIB);
#endif
}

/* By itself glibc gives back only what lies above the last block in use. */
static void
trim(evutil_socket_t fd, short what, void *data)
{
	struct daemon *daemon = data;

	daemon->is_heap_trim_due = false;
#ifdef __GLIBC__
	malloc_trim(0);
#endif
}

void
heap_trim_soon(struct daemon *daemon)
{
	struct timeval delay = timeval_from_ns(TRIM_DELAY_NS);

	if (!daemon->is_heap_trim_due)
		daemon->is_heap_trim_due =
			event_base_once(daemon->events, -1, EV_TIMEOUT, trim, daemon, &delay) == 0;
}
