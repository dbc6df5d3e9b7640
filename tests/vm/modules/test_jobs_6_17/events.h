/* The kernel includes this several times, to make code of it. */
/* clang-format off */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM gpu_scheduler

#if !defined(TEST_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define TEST_EVENTS_H

#include <linux/tracepoint.h>

/* The fields are not in the real order, so a reader has to go by their names. */
DECLARE_EVENT_CLASS(stand_in_job,
	TP_PROTO(u64 seqno, u64 client),
	TP_ARGS(seqno, client),
	TP_STRUCT__entry(__field(u64, client_id) __field(u64, fence_seqno) __field(u64, fence_context)
			 __string(dev, "0000:03:00.0") __string(name, "gfx_0.0.0")),
	TP_fast_assign(__entry->client_id = client; __entry->fence_seqno = seqno;
		       __entry->fence_context = 1ULL << 40; strcpy(__get_str(dev), "0000:03:00.0");
		       strcpy(__get_str(name), "gfx_0.0.0");),
	TP_printk("%llu", __entry->fence_seqno));

DEFINE_EVENT(stand_in_job, drm_sched_job_queue,
	TP_PROTO(u64 seqno, u64 client), TP_ARGS(seqno, client));

DEFINE_EVENT(stand_in_job, drm_sched_job_run,
	TP_PROTO(u64 seqno, u64 client), TP_ARGS(seqno, client));

TRACE_EVENT(drm_sched_job_done,
	TP_PROTO(u64 seqno),
	TP_ARGS(seqno),
	TP_STRUCT__entry(__field(u64, fence_seqno) __field(u64, fence_context)),
	TP_fast_assign(__entry->fence_seqno = seqno; __entry->fence_context = 1ULL << 40;),
	TP_printk("%llu", __entry->fence_seqno));
#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE events
#include <trace/define_trace.h>
