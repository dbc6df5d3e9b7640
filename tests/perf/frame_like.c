/*
 * Two seconds of an app at 60 frames a second with 100 differently named spans in each: 24,000
 * events, whose names and long gaps take more ring space than those of a tight loop.
 */
#include <judder.h>

#include "base/clock.h"

#define GAP_NS (NS_PER_S / 60 / 200)

static void
work(void)
{
	uint64_t until_ns = monotonic_ns() + GAP_NS;

	while (monotonic_ns() < until_ns)
		;
}

#define STAGE(name)                                           \
	{                                                     \
		JUDDER_SCOPE("renderer", "draw layer " name); \
		work();                                       \
	}                                                     \
	work();
#define FIVE(name) STAGE(name "a") STAGE(name "b") STAGE(name "c") STAGE(name "d") STAGE(name "e")
#define TWENTY(name) FIVE(name "1") FIVE(name "2") FIVE(name "3") FIVE(name "4")

int
main(void)
{
	for (int frame = 0; frame < 120; frame++) {
		TWENTY("roads ")
		TWENTY("labels ") TWENTY("terrain ") TWENTY("icons ") TWENTY("route ")
	}
	return 0;
}
