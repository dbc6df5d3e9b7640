/* One span, by either tracer, so that both are measured in the same loops. */
#pragma once

#ifdef WITH_LTTNG
#define LTTNG_UST_TRACEPOINT_DEFINE
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#include "tests/perf/lttng_points.h"

/* No fields: the event's own id names the span, which is the cheapest that LTTng offers. */
#define SPAN()                                         \
	do {                                           \
		lttng_ust_tracepoint(bench, on_begin); \
		lttng_ust_tracepoint(bench, on_end);   \
	} while (0)
#define SPAN_THAT_IS_OFF()                              \
	do {                                            \
		lttng_ust_tracepoint(bench, off_begin); \
		lttng_ust_tracepoint(bench, off_end);   \
	} while (0)
#define LET_DAEMON_CATCH_UP() ((void)0)
#else
#include <judder.h>

#define SPAN()                                 \
	do {                                   \
		JUDDER_SCOPE("bench", "span"); \
	} while (0)
#define SPAN_THAT_IS_OFF()                           \
	do {                                         \
		JUDDER_SCOPE("debug.bench", "span"); \
	} while (0)
#define LET_DAEMON_CATCH_UP() judder_flush()
#endif
