#include "producers/libjudder/driver_wait.h"

#include <stdbool.h>

#include "base/clock.h"
#include "base/macros.h"
#include "producers/libjudder/private.h"

static __thread struct {
	bool is_counting;
	uint64_t total_ns;
} waits __attribute__((tls_model("initial-exec")));

uint64_t
driver_wait_total(void)
{
	waits.is_counting = true;
	return waits.total_ns;
}

void
driver_wait_stop_counting(void)
{
	waits.is_counting = false;
}

EXPORT uint64_t
judder_private_wait_begin(void)
{
	return waits.is_counting ? monotonic_ns() : 0;
}

EXPORT void
judder_private_wait_end(uint64_t begin_ns)
{
	waits.total_ns += monotonic_ns() - begin_ns;
}
