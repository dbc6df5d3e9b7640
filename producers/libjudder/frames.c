/* Frames, written as the events that docs/reference/trace-format.md lists. */
#include <stdatomic.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "ipc/categories.h"
#include "producers/libjudder/driver_wait.h"
#include "producers/libjudder/events.h"
#include "producers/libjudder/lead.h"
#include "producers/libjudder/private.h"
#include "producers/libjudder/rendering.h"
#include "producers/libjudder/writer.h"

#define NAME_BYTES 128
#define FRAMES_IN_PROGRESS 8
#define FRAME_ID_BITS 40

/* The args that say which frame an event is about. */
#define FRAME_ARGS(surface, frame)                                                        \
	JUDDER_STR("surface", (surface)->name), JUDDER_UINT("surface_id", (surface)->id), \
		JUDDER_UINT("frame", frame)

/*
 * Only here is it known when something was reported, as an event's time is that of what it reports.
 * A number that no frame has yet is marked as well.
 */
#define LATE_ARG(surface, frame)                                                         \
	((surface)->n_frames - (frame) >= FRAME_WINDOW ? JUDDER_BOOL(ARG_TOO_LATE, true) \
						       : judder_no_arg_())

#define TIME_ARG(key, ns) ((ns) != THREAD_TIME_UNKNOWN ? JUDDER_UINT(key, ns) : judder_no_arg_())

/* Atomic, since a surface's frames may come from several threads, which then find no times. */
struct thread_mark {
	_Atomic int32_t tid; /* 0 if there is no mark */
	_Atomic uint64_t cpu_ns, run_queue_ns;
};

struct frame_start {
	_Atomic uint64_t frame;
	_Atomic uint64_t at_ns;
	struct thread_mark mark;
	_Atomic bool has_lead;           /* as the shim's and the layer's frames have */
	_Atomic uint64_t driver_wait_ns; /* the thread's total */
};

struct judder_surface {
	uint32_t id;
	_Atomic uint64_t n_frames;
	char name[NAME_BYTES];
	char display_lane[NAME_BYTES + sizeof(" display")];
	char output[NAME_BYTES];
	_Atomic(const char *) api, gpu_source, display_source; /* NULL for an app's own surface */
	struct frame_start starts[FRAMES_IN_PROGRESS];
	struct thread_mark last_submit;
};

EXPORT struct judder_surface *
judder_surface_new(const char *name)
{
	static _Atomic uint32_t n_surfaces;
	int saved_errno = errno;
	struct judder_surface *surface = calloc(1, sizeof(*surface));

	if (surface) {
		surface->id = ++n_surfaces;
		text_copy(surface->name, sizeof(surface->name), name && name[0] ? name : "surface");
		stpcpy(stpcpy(surface->display_lane, surface->name), " display");
		/* Connect now, so that the wait does not fall in the first frame. */
		(void)JUDDER_ENABLED(CATEGORY_FRAME);
	}
	errno = saved_errno;
	return surface;
}

EXPORT void
judder_surface_free(struct judder_surface *surface)
{
	int saved_errno = errno;

	free(surface);
	errno = saved_errno;
}

EXPORT void
judder_surface_set_output(struct judder_surface *surface, const char *output)
{
	if (surface)
		text_copy(surface->output, sizeof(surface->output), judder_dynamic_name_(output));
}

EXPORT void
judder_private_set_sources(struct judder_surface *surface, const char *api, const char *gpu,
			   const char *display)
{
	if (!surface)
		return;
	surface->gpu_source = gpu;
	surface->display_source = display;
	surface->api = api;
}

static void
start_frame_edge(struct payload *payload, const struct judder_surface *surface, uint64_t frame,
		 uint64_t begin_ns)
{
	payload_init(payload);
	payload_add_bits(payload, SHM_ID, 0, (uint64_t)surface->id << FRAME_ID_BITS ^ frame);
	payload_add_bits(payload, SHM_AT, 0, begin_ns);
	payload_add_text(payload, SHM_LANE, 0, surface->name);
}

static void
set_mark(struct thread_mark *mark, struct thread_clocks times)
{
	atomic_store_explicit(&mark->cpu_ns, times.cpu_ns, memory_order_relaxed);
	atomic_store_explicit(&mark->run_queue_ns, times.run_queue_ns, memory_order_relaxed);
	atomic_store_explicit(&mark->tid, writer_tid(), memory_order_release);
}

/* Unknown unless the calling thread set the mark, before it had these times. */
static struct thread_clocks
since_mark(const struct thread_mark *mark, struct thread_clocks times)
{
	struct thread_clocks marked = { 0, mark->cpu_ns, mark->run_queue_ns };

	if (mark->tid != writer_tid() || marked.cpu_ns > times.cpu_ns)
		return (struct thread_clocks){ 0, THREAD_TIME_UNKNOWN, THREAD_TIME_UNKNOWN };
	return thread_clocks_between(marked, times);
}

static struct lead
no_lead(void)
{
	struct thread_clocks now = thread_clocks_now();

	return (struct lead){ .end_ns = now.wall_ns, .start = now };
}

static void
write_begin(uint16_t name_id, struct judder_surface *surface, uint64_t frame, uint64_t target_ns,
	    bool has_lead)
{
	struct frame_start *start = &surface->starts[frame % FRAMES_IN_PROGRESS];
	struct lead lead = has_lead ? lead_take() : no_lead();
	struct thread_clocks prior = since_mark(&surface->last_submit, lead.start);
	const struct judder_arg_ args[] = {
		FRAME_ARGS(surface, frame),
		JUDDER_INT("tid", writer_tid()),
		surface->output[0] ? JUDDER_STR("output", surface->output) : judder_no_arg_(),
		judder_bits_arg_(JUDDER_KEY_("target_at_ns"), target_ns ? SHM_ARG_TIME : 0,
				 target_ns),
		surface->api ? JUDDER_STR(ARG_API, surface->api) : judder_no_arg_(),
		has_lead ? JUDDER_UINT(ARG_LEAD, lead.length_ns) : judder_no_arg_(),
		TIME_ARG(ARG_PRIOR_RUN_QUEUE, prior.run_queue_ns),
		TIME_ARG(ARG_PRIOR_CPU, prior.cpu_ns),
	};
	struct payload payload;

	start_frame_edge(&payload, surface, frame, lead.end_ns);
	events_add_args(&payload, args, ARRAY_SIZE(args));
	writer_write(SHM_ASYNC_BEGIN, name_id, &payload);
	start->at_ns = lead.end_ns;
	set_mark(&start->mark, lead.start);
	start->has_lead = has_lead;
	start->driver_wait_ns = has_lead ? driver_wait_total() : 0;
	start->frame = frame;
}

static uint64_t
begin_frame(struct judder_surface *surface, uint64_t target_ns, bool has_lead)
{
	JUDDER_SITE_(CATEGORY_FRAME, "frame");
	uint64_t frame = surface ? ++surface->n_frames : 0;

	if (!frame)
		return 0;
	if (JUDDER_IS_ON_())
		write_begin(JUDDER_HERE_->name_id, surface, frame, target_ns, has_lead);
	rendering_note_frame(true);
	return frame;
}

EXPORT uint64_t
judder_frame_begin(struct judder_surface *surface, uint64_t target_ns)
{
	return begin_frame(surface, target_ns, false);
}

EXPORT uint64_t
judder_private_frame_begin(struct judder_surface *surface)
{
	return begin_frame(surface, 0, true);
}

/* The end says all that matters of its frame: a long frame's begin may have left the ring. */
static void
write_end(uint16_t name_id, struct judder_surface *surface, uint64_t frame, bool is_cancelled)
{
	const struct frame_start *start = &surface->starts[frame % FRAMES_IN_PROGRESS];
	static const struct thread_mark no_mark;
	bool is_known = start->frame == frame;
	struct thread_clocks now = thread_clocks_now();
	struct thread_clocks spent = since_mark(is_known ? &start->mark : &no_mark, now);
	bool has_lead = start->has_lead && spent.cpu_ns != THREAD_TIME_UNKNOWN;
	/* The clocks are read in turn, and only a frame with a lead may run for over its length. */
	uint64_t cpu_ns = has_lead || spent.cpu_ns == THREAD_TIME_UNKNOWN
				  ? spent.cpu_ns
				  : MIN(spent.cpu_ns, now.wall_ns - start->at_ns);
	const struct judder_arg_ args[] = {
		FRAME_ARGS(surface, frame),
		TIME_ARG("cpu_ns", cpu_ns),
		is_cancelled ? JUDDER_BOOL("cancelled", true) : judder_no_arg_(),
		LATE_ARG(surface, frame),
		surface->api ? JUDDER_STR(ARG_GPU_SOURCE, surface->gpu_source) : judder_no_arg_(),
		surface->api ? JUDDER_STR(ARG_DISPLAY_SOURCE, surface->display_source)
			     : judder_no_arg_(),
		TIME_ARG(ARG_RUN_QUEUE, spent.run_queue_ns),
		has_lead ? JUDDER_UINT(ARG_DRIVER_WAIT, driver_wait_total() - start->driver_wait_ns)
			 : judder_no_arg_(),
	};
	struct payload payload;

	start_frame_edge(&payload, surface, frame, is_known ? start->at_ns : now.wall_ns);
	payload_add_bits(&payload, SHM_UNTIL, 0, now.wall_ns);
	events_add_args(&payload, args, ARRAY_SIZE(args));
	writer_write(SHM_ASYNC_END, name_id, &payload);
	if (!is_cancelled)
		set_mark(&surface->last_submit, now);
}

static void
end_frame(struct judder_surface *surface, uint64_t frame, bool is_cancelled)
{
	JUDDER_SITE_(CATEGORY_FRAME, "frame");

	if (!surface || !frame)
		return;
	if (JUDDER_IS_ON_())
		write_end(JUDDER_HERE_->name_id, surface, frame, is_cancelled);
	else
		atomic_store_explicit(&surface->last_submit.tid, 0, memory_order_relaxed);
	rendering_note_frame(false);
}

EXPORT void
judder_frame_submit(struct judder_surface *surface, uint64_t frame)
{
	end_frame(surface, frame, false);
}

EXPORT void
judder_frame_cancel(struct judder_surface *surface, uint64_t frame)
{
	end_frame(surface, frame, true);
}

static void
write_display_event(struct judder_site_ *site, const struct judder_surface *surface, uint64_t at_ns,
		    const struct judder_arg_ *args, size_t n_args)
{
	struct payload payload;

	payload_init(&payload);
	payload_add_text(&payload, SHM_LANE, 0, surface->display_lane);
	if (at_ns)
		payload_add_bits(&payload, SHM_AT, 0, at_ns);
	events_add_args(&payload, args, n_args);
	writer_write(SHM_LANE_INSTANT, site->name_id, &payload);
}

#define DISPLAY_EVENT(name, surface, frame, at_ns, ...)                                            \
	do {                                                                                       \
		JUDDER_SITE_(CATEGORY_FRAME, name);                                                \
		if ((surface) && (frame) && JUDDER_IS_ON_()) {                                     \
			const struct judder_arg_ args[] = { FRAME_ARGS(surface, frame),            \
							    LATE_ARG(surface, frame),              \
							    __VA_ARGS__ };                         \
			write_display_event(JUDDER_HERE_, surface, at_ns, args, ARRAY_SIZE(args)); \
		}                                                                                  \
	} while (0)

EXPORT void
judder_frame_latched(struct judder_surface *surface, uint64_t frame, uint64_t at_ns)
{
	DISPLAY_EVENT("latched", surface, frame, at_ns);
}

EXPORT void
judder_frame_presented(struct judder_surface *surface, uint64_t frame, uint64_t at_ns,
		       uint64_t refresh_ns, uint32_t flags)
{
	DISPLAY_EVENT("presented", surface, frame, at_ns, JUDDER_UINT("refresh_ns", refresh_ns),
		      JUDDER_BOOL("variable_refresh", flags & JUDDER_PRESENTED_VARIABLE_REFRESH),
		      JUDDER_BOOL("estimated", flags & JUDDER_PRESENTED_ESTIMATED));
	if (surface && frame)
		rendering_note();
}

EXPORT void
judder_private_frame_dropped(struct judder_surface *surface, uint64_t frame, uint64_t at_ns)
{
	DISPLAY_EVENT("dropped", surface, frame, at_ns);
}

EXPORT void
judder_frame_dropped(struct judder_surface *surface, uint64_t frame)
{
	judder_private_frame_dropped(surface, frame, 0);
}

static void
start_gpu_event(struct payload *payload, const struct judder_surface *surface, uint64_t frame,
		const char *queue, uint64_t at_ns, uint64_t flow)
{
	const struct judder_arg_ args[] = { FRAME_ARGS(surface, frame), JUDDER_STR("queue", queue),
					    LATE_ARG(surface, frame),
					    flow ? JUDDER_FLOW(flow) : judder_no_arg_() };
	char lane[NAME_BYTES] = "GPU ";

	text_copy(lane + strlen(lane), sizeof(lane) - strlen(lane), judder_dynamic_name_(queue));
	payload_init(payload);
	payload_add_text(payload, SHM_LANE, 0, lane);
	if (at_ns)
		payload_add_bits(payload, SHM_AT, 0, at_ns);
	events_add_args(payload, args, ARRAY_SIZE(args));
}

EXPORT void
judder_private_frame_gpu(struct judder_surface *surface, uint64_t frame, const char *queue,
			 const char *name, uint64_t start_ns, uint64_t end_ns, uint64_t flow)
{
	JUDDER_SITE_(CATEGORY_FRAME_GPU, "gpu");
	struct payload payload;

	if (!surface || !frame || !JUDDER_IS_ON_())
		return;
	start_gpu_event(&payload, surface, frame, queue, start_ns, flow);
	if (name && name[0])
		payload_add_text(&payload, SHM_NAME, 0, name);
	payload_add_bits(&payload, SHM_UNTIL, 0, end_ns ? end_ns : monotonic_ns());
	writer_write(SHM_LANE_SPAN, JUDDER_HERE_->name_id, &payload);
}

EXPORT void
judder_frame_gpu(struct judder_surface *surface, uint64_t frame, const char *queue,
		 const char *name, uint64_t start_ns, uint64_t end_ns)
{
	judder_private_frame_gpu(surface, frame, queue, name, start_ns, end_ns, 0);
}

EXPORT void
judder_private_frame_gpu_done(struct judder_surface *surface, uint64_t frame, const char *queue,
			      uint64_t at_ns, uint64_t flow)
{
	JUDDER_SITE_(CATEGORY_FRAME_GPU, "finished");
	struct payload payload;

	if (!surface || !frame || !JUDDER_IS_ON_())
		return;
	start_gpu_event(&payload, surface, frame, queue, at_ns, flow);
	writer_write(SHM_LANE_INSTANT, JUDDER_HERE_->name_id, &payload);
}
