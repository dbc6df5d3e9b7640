/* LTTng includes this several times, so it has no plain guard. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tests/perf/lttng_points.h"

#if !defined(LTTNG_POINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define LTTNG_POINTS_H

#include <lttng/tracepoint.h>

/* NOLINTBEGIN: what these expand to is LTTng's */
LTTNG_UST_TRACEPOINT_EVENT(bench, on_begin, LTTNG_UST_TP_ARGS(), LTTNG_UST_TP_FIELDS())
LTTNG_UST_TRACEPOINT_EVENT(bench, on_end, LTTNG_UST_TP_ARGS(), LTTNG_UST_TP_FIELDS())
LTTNG_UST_TRACEPOINT_EVENT(bench, off_begin, LTTNG_UST_TP_ARGS(), LTTNG_UST_TP_FIELDS())
LTTNG_UST_TRACEPOINT_EVENT(bench, off_end, LTTNG_UST_TP_ARGS(), LTTNG_UST_TP_FIELDS())
/* NOLINTEND */

#endif

#include <lttng/tracepoint-event.h>
