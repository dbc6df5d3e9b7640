#include "daemon/uplink/backoff.h"

#include <limits.h>
#include <sys/random.h>

#include "base/macros.h"

uint64_t
jitter_ns(uint64_t limit_ns)
{
	uint64_t bits;

	/* Early in a boot, the kernel may have none yet. */
	if (getrandom(&bits, sizeof(bits), GRND_NONBLOCK) != sizeof(bits))
		bits = monotonic_ns() * UINT64_C(0x9e3779b97f4a7c15);
	return limit_ns ? bits % limit_ns : 0;
}

uint64_t
backoff_next_ns(struct backoff *backoff, uint64_t retry_after_ns)
{
	uint64_t asked_ns = MIN(retry_after_ns, BACKOFF_RETRY_AFTER_MAX_NS);
	uint64_t limit_ns = MIN(backoff->min_ns, backoff->max_ns), own_ns;

	for (unsigned i = 0; i < backoff->failures && limit_ns && limit_ns < backoff->max_ns; i++)
		limit_ns = MIN(2 * limit_ns, backoff->max_ns);
	if (backoff->failures < UINT_MAX)
		backoff->failures++;
	own_ns = limit_ns - jitter_ns(limit_ns / 2);
	asked_ns += jitter_ns(asked_ns / 4);
	return MAX(own_ns, asked_ns);
}
