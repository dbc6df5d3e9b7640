/*
 * Drives the kernel's real GPU scheduler, with a timer for hardware. Its ring "gfx" takes one job
 * at a time. A thread gives a command by writing to /sys/module/test_jobs/parameters/do:
 *
 *   job US      submits a job of that length
 *   worker US   has a kernel worker do so
 *   hang        submits a job that runs until "reset"
 *   flood N     submits so many jobs of no length, one after the other
 *   wait        waits for the last job's fence
 */
#include <drm/gpu_scheduler.h>
#include <linux/device.h>
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/version.h>

#define IS_6_1 (LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0))
#if IS_6_1
#define drm_sched_job_init(job, entity, credits, owner, id) drm_sched_job_init(job, entity, owner)
#endif

#define FOREVER UINT_MAX

struct job {
	struct drm_sched_job base;
	unsigned length_us;
};

static struct drm_gpu_scheduler scheduler;
static struct drm_sched_entity entity;
static struct device *device;
static struct hrtimer timer;
static struct dma_fence *running, *last;
static DEFINE_SPINLOCK(fence_lock);

static const char *
fence_name(struct dma_fence *fence)
{
	return "test";
}

static const struct dma_fence_ops fence_ops = { .get_driver_name = fence_name,
						.get_timeline_name = fence_name };

static enum hrtimer_restart
finish(struct hrtimer *unused)
{
	struct dma_fence *fence = xchg(&running, NULL);

	if (fence)
		dma_fence_signal(fence);
	dma_fence_put(fence);
	return HRTIMER_NORESTART;
}

static struct dma_fence *
run_job(struct drm_sched_job *base)
{
	unsigned length_us = container_of(base, struct job, base)->length_us;
	struct dma_fence *fence = length_us ? kzalloc(sizeof(*fence), GFP_KERNEL) : NULL;

	if (!fence)
		return NULL;
	dma_fence_init(fence, &fence_ops, &fence_lock, dma_fence_context_alloc(1), 1);
	running = dma_fence_get(fence);
	if (length_us != FOREVER)
		hrtimer_start(&timer, length_us * NSEC_PER_USEC, HRTIMER_MODE_REL);
	return fence;
}

static void
free_job(struct drm_sched_job *base)
{
	drm_sched_job_cleanup(base);
	kfree(container_of(base, struct job, base));
}

static int
submit(unsigned length_us)
{
	struct job *job = kzalloc(sizeof(*job), GFP_KERNEL);

	if (!job || drm_sched_job_init(&job->base, &entity, 1, NULL, 0) < 0) {
		kfree(job);
		return -ENOMEM;
	}
	job->length_us = length_us;
	drm_sched_job_arm(&job->base);
	dma_fence_put(last);
	last = dma_fence_get(&job->base.s_fence->finished);
	drm_sched_entity_push_job(&job->base);
	return 0;
}

static long
submit_as_worker(void *length_us)
{
	return submit(*(unsigned *)length_us);
}

static int
wait_for_last(void)
{
	return last ? dma_fence_wait(last, true) : 0;
}

/* The kernel calls this for one writer at a time. */
static int
obey(const char *command, const struct kernel_param *unused)
{
	unsigned number;
	int r = 0;

	if (sscanf(command, "job %u", &number) == 1)
		return submit(number);
	if (sscanf(command, "worker %u", &number) == 1)
		return work_on_cpu(0, submit_as_worker, &number);
	if (sysfs_streq(command, "hang"))
		return submit(FOREVER);
	if (sysfs_streq(command, "wait"))
		return wait_for_last();
	if (sysfs_streq(command, "reset")) {
		finish(&timer);
		return 0;
	}
	if (sscanf(command, "flood %u", &number) != 1)
		return -EINVAL;
	while (number-- > 0 && r == 0)
		r = submit(0) ?: wait_for_last();
	return r;
}
module_param_call(do, obey, NULL, NULL, 0200);

static int __init
start(void)
{
	static const struct drm_sched_backend_ops ops = { .run_job = run_job,
							  .free_job = free_job };
	struct drm_sched_init_args args = {
		.ops = &ops, .credit_limit = 1, .timeout = MAX_SCHEDULE_TIMEOUT, .name = "gfx"
	};
	struct drm_gpu_scheduler *schedulers = &scheduler;

	device = root_device_register(KBUILD_MODNAME);
	if (IS_ERR(device))
		return PTR_ERR(device);
	hrtimer_init(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	timer.function = finish;
#if !IS_6_1
	args.num_rqs = DRM_SCHED_PRIORITY_COUNT;
#endif
	args.dev = device;
	return drm_sched_init(&scheduler, &args)
		       ?: drm_sched_entity_init(&entity, DRM_SCHED_PRIORITY_NORMAL, &schedulers, 1,
						NULL);
}
module_init(start);

static void __exit
stop(void)
{
	while (last && dma_fence_wait_timeout(last, false, HZ / 10) == 0)
		finish(&timer);
	dma_fence_put(last);
	drm_sched_entity_destroy(&entity);
	drm_sched_fini(&scheduler);
	hrtimer_cancel(&timer);
	root_device_unregister(device);
	rcu_barrier();
}
module_exit(stop);

MODULE_DESCRIPTION("Jobs of known length for the GPU scheduler");
MODULE_LICENSE("GPL");
