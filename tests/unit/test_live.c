/* The conditions on frames. tests/integration/test_conditions.py has real processes. */
#include "tests/unit/live/groups.h"

int
main(void)
{
	int n_failed = test_conditions();

	n_failed += test_frames();
	n_failed += test_misses();
	n_failed += test_limits();
	return n_failed;
}
