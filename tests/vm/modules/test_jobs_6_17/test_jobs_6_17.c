/*
 * A stand-in for the scheduler's events as Linux 6.17 names them. Writing "STEP SEQNO CLIENT" to
 * /sys/module/test_jobs_6_17/parameters/do fires one. The step is queue, run or done; or worker,
 * for a job that a kernel worker queues.
 */
#include <linux/module.h>
#include <linux/workqueue.h>

#define CREATE_TRACE_POINTS
#include "events.h"

static u64 seqno, client;

static long
queue(void *unused)
{
	trace_drm_sched_job_queue(seqno, client);
	return 0;
}

static long
run(void *unused)
{
	trace_drm_sched_job_run(seqno, client);
	return 0;
}

static int
obey(const char *command, const struct kernel_param *unused)
{
	char step[8];

	if (sscanf(command, "%7s %llu %llu", step, &seqno, &client) != 3)
		return -EINVAL;
	if (strcmp(step, "queue") == 0)
		return queue(NULL);
	if (strcmp(step, "worker") == 0)
		return work_on_cpu(0, queue, NULL);
	if (strcmp(step, "run") == 0)
		return work_on_cpu(0, run, NULL);
	if (strcmp(step, "done") != 0)
		return -EINVAL;
	trace_drm_sched_job_done(seqno);
	return 0;
}
module_param_call(do, obey, NULL, NULL, 0200);

MODULE_DESCRIPTION("A stand-in for the GPU scheduler's events of Linux 6.17");
MODULE_LICENSE("GPL");
