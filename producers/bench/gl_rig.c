#include "producers/bench/gl_rig.h"

#include <judder.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "producers/fence/fence_timer.h"

/* The runner's own timeout ends a worker whose GPU hangs. */
#define DRAIN_NS NS_PER_HOUR

static struct gl_rig *
gl_rig_of(struct rig *rig)
{
	return CONTAINER_OF(rig, struct gl_rig, rig);
}

static uint64_t
read_clock(struct rig *rig)
{
	return monotonic_ns();
}

static struct fence_reading *
reading_of(struct gl_rig *rig, uint64_t fence)
{
	return &rig->readings[fence % ARRAY_SIZE(rig->readings)];
}

/* How long this thread has waited for a core so far, or 0 if the kernel does not tell. */
static uint64_t
time_queued_ns(void)
{
	char text[96];

	if (read_text_file("/proc/thread-self/schedstat", text, sizeof(text)) < 0)
		return 0;
	return strtoull(strchrnul(text, ' '), NULL, 10);
}

static struct fence_reading
judge_reading(struct gl_rig *rig, uint64_t at_ns)
{
	struct fence_reading reading = { at_ns, rig->carried_ns,
					 fence_timer_is_behind(rig->timer) };
	uint64_t queued_ns = time_queued_ns();

	/* It falls if the timer has a new thread. */
	reading.late_ns += queued_ns - (queued_ns >= rig->queued_ns ? rig->queued_ns : 0);
	rig->queued_ns = queued_ns;
	/* A fence that has signalled meanwhile is held up by the same wait. */
	rig->carried_ns = reading.is_behind ? reading.late_ns : 0;
	return reading;
}

/* Frame N has the fences 2N and 2N + 1. */
static void
take_fence(const struct fence_label *label, uint64_t at_ns)
{
	struct gl_rig *rig = label->pointer;
	uint64_t fence = label->numbers[0];
	struct fence_reading reading = judge_reading(rig, at_ns);

	if (fence % 2 == 0)
		JUDDER_ASYNC_BEGIN("bench", "GPU frame", fence / 2,
				   JUDDER_UINT("frame", fence / 2));
	else
		JUDDER_ASYNC_END("bench", "GPU frame", fence / 2);
	++*rig->progress;
	pthread_mutex_lock(&rig->lock);
	*reading_of(rig, fence) = reading;
	rig->n_fences_passed = fence + 1;
	pthread_mutex_unlock(&rig->lock);
	pthread_cond_signal(&rig->has_news);
}

static int
insert_fence(struct gl_rig *rig, uint64_t fence)
{
	int r = rig->timer ? fence_timer_insert(rig->timer, &(struct fence_label){ rig, { fence } })
			   : 0;

	if (r < 0)
		log_error("cannot make a fence (%s); --no-timing-thread needs none", strerror(-r));
	return r;
}

static int
fence_before(struct rig *rig, uint64_t frame)
{
	return insert_fence(gl_rig_of(rig), 2 * frame);
}

static int
fence_after(struct rig *rig, uint64_t frame)
{
	return insert_fence(gl_rig_of(rig), 2 * frame + 1);
}

static void
draw(struct rig *base, uint64_t loops)
{
	struct gl_rig *rig = gl_rig_of(base);
	const struct workload *workload = rig->workload;

	JUDDER_SCOPE("bench", "CPU frame", JUDDER_UINT("frame", base->n_frames),
		     JUDDER_UINT("loops", loops));
	for (uint64_t i = 0; i < loops; i++)
		workload->calls.draw(workload->state);
	target_swap(rig->target);
	if (!rig->timer)
		glFinish();
	++*rig->progress;
}

static int
await_frame(struct rig *base, uint64_t frame, struct gpu_time *gpu)
{
	struct gl_rig *rig = gl_rig_of(base);
	struct fence_reading start, end;

	*gpu = (struct gpu_time){ 0 };
	if (!rig->timer)
		return 0;
	pthread_mutex_lock(&rig->lock);
	while (rig->n_fences_passed < 2 * frame + 2)
		pthread_cond_wait(&rig->has_news, &rig->lock);
	start = *reading_of(rig, 2 * frame);
	end = *reading_of(rig, 2 * frame + 1);
	pthread_mutex_unlock(&rig->lock);
	if (!start.at_ns || !end.at_ns) {
		log_error("the wait for a fence failed, as when the GPU is reset");
		return -EIO;
	}
	*gpu = (struct gpu_time){ .ns = end.at_ns - start.at_ns,
				  .doubt_ns = MAX(start.late_ns, end.late_ns),
				  .is_missed = start.is_behind };
	return 0;
}

static int
start_timer(struct gl_rig *rig, const struct display *display, bool is_desktop)
{
	struct fence_calls calls = {
		(PFNEGLCREATESYNCKHRPROC)eglGetProcAddress("eglCreateSyncKHR"),
		(PFNEGLCLIENTWAITSYNCKHRPROC)eglGetProcAddress("eglClientWaitSyncKHR"),
		(PFNEGLDESTROYSYNCKHRPROC)eglGetProcAddress("eglDestroySyncKHR"),
		glFlush,
	};

	if (!text_has_word(eglQueryString(display->egl, EGL_EXTENSIONS), "EGL_KHR_fence_sync") ||
	    !(is_desktop ||
	      text_has_word((const char *)glGetString(GL_EXTENSIONS), "GL_OES_EGL_sync"))) {
		log_error("this driver has no fences (EGL_KHR_fence_sync and GL_OES_EGL_sync), so "
			  "its GPU cannot be timed apart; --no-timing-thread times both together");
		return -ENOTSUP;
	}
	/* A fence leaves the timer's queue only after its handler has told of it. */
	rig->timer = fence_timer_new(display->egl, &calls, 2 * rig->rig.lag + 2, take_fence);
	if (rig->timer)
		return 0;
	log_error("cannot time the GPU: %s", strerror(ENOMEM));
	return -ENOMEM;
}

int
gl_rig_init(struct gl_rig *rig, const struct display *display, const struct run_settings *settings)
{
	rig->rig = (struct rig){ .now_ns = read_clock,
				 .fence_before = fence_before,
				 .draw = draw,
				 .fence_after = fence_after,
				 .await = await_frame,
				 .lag = settings->lag };
	rig->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	rig->has_news = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	return settings->has_timing_thread ? start_timer(rig, display, rig->workload->wants_desktop)
					   : 0;
}

void
gl_rig_deinit(struct gl_rig *rig)
{
	if (!rig->timer)
		return;
	fence_timer_drain(rig->timer, DRAIN_NS);
	fence_timer_free(rig->timer);
	rig->timer = NULL;
}
