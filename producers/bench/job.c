#include "producers/bench/job.h"

#include <inttypes.h>
#include <judder.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "producers/bench/gl_rig.h"

#define SOFTWARE_RENDERERS "*llvmpipe*,*softpipe*,*swrast*,*SwiftShader*,*Software Rasterizer*,SWR*"

static void
copy_gl_string(char out[DRIVER_TEXT_BYTES], GLenum name)
{
	text_copy(out, DRIVER_TEXT_BYTES, (const char *)glGetString(name) ?: "");
	text_make_printable(out);
}

static void
describe(struct driver *driver, const struct display *display, const struct target *target)
{
	copy_gl_string(driver->renderer, GL_RENDERER);
	copy_gl_string(driver->vendor, GL_VENDOR);
	copy_gl_string(driver->version, GL_VERSION);
	text_copy(driver->node, sizeof(driver->node), display->node);
	driver->platform = display->platform;
	driver->is_software = text_list_matches(SOFTWARE_RENDERERS, driver->renderer);
	driver->msaa = target->shown.samples;
	if (driver->is_software && display->passed_over[0])
		log_warning("a GPU was passed over: %s", display->passed_over);
}

static int
check_gl(const struct job *job, const char *step)
{
	GLenum error = glGetError();

	if (error == GL_NO_ERROR)
		return 0;
	log_error("%s caused GL error 0x%x in its %s, so its times would mean nothing",
		  job->workload.source, error, step);
	return -EINVAL;
}

static int
calibrate(struct job *job, struct rig *rig)
{
	int r = method_calibrate(rig, job->settings.target_ns, job->settings.max_loops,
				 &job->loops);

	if (r == -ERANGE)
		log_error("%s takes under %s even in %" PRIu64 " loops: does it draw?",
			  job->workload.source, format_duration(job->settings.target_ns).text,
			  METHOD_LAST_TRY);
	return r;
}

static int
hold_load(struct job *job, struct rig *rig)
{
	uint64_t wall_ns;
	int r = calibrate(job, rig);

	if (r == 0)
		log_info("drawing %s, %" PRIu64 " loop%s a frame, until interrupted",
			 job->workload.name, job->loops, text_plural(job->loops));
	for (; r == 0 && !job->is_stopped; job->n_frames++)
		r = method_run_frame(rig, job->loops, &wall_ns);
	return r;
}

static int
take_sample(struct job *job, struct rig *rig)
{
	int r = method_sample(rig, job->loops, &job->sample);

	if (r == 0)
		JUDDER_INSTANT("bench", "sample", JUDDER_STR("workload", job->workload.name),
			       JUDDER_UINT("sample", job->number), JUDDER_UINT("loops", job->loops),
			       JUDDER_DOUBLE("cpu_ms", job->sample.cpu_ms),
			       JUDDER_DOUBLE("gpu_ms", job->sample.gpu_ms),
			       JUDDER_BOOL("late", job->sample.is_late));
	return r;
}

static int
measure(struct job *job, struct rig *rig)
{
	JUDDER_SCOPE_DYNAMIC("bench", job->workload.name,
			     JUDDER_STR("purpose", job->kind == JOB_SAMPLE      ? "sample"
						   : job->kind == JOB_CALIBRATE ? "calibration"
										: "load"));
	if (job->kind == JOB_SAMPLE)
		return take_sample(job, rig);
	return job->kind == JOB_CALIBRATE ? calibrate(job, rig) : hold_load(job, rig);
}

/* Drivers compile at the first draw, which at a lag of 1 would be timed in calibration. */
static int
draw_once(const struct job *job, const struct workload *workload, const struct target *target)
{
	workload->calls.draw(workload->state);
	target_swap(target);
	glFinish();
	return check_gl(job, "drawing");
}

static int
run_workload(struct job *job, struct workload *workload, const struct target *target,
	     struct gl_rig *rig)
{
	int r = workload_set_up(workload, &target->shown) ?: check_gl(job, "setup");

	job->progress++;
	r = r ?: draw_once(job, workload, target) ?: measure(job, &rig->rig);
	gl_rig_deinit(rig);
	r = r ?: check_gl(job, "drawing");
	if (r == 0 && job->picture[0])
		r = target_save_png(target, job->picture);
	workload_tear_down(workload);
	return r;
}

static int
run_in_context(struct job *job, struct workload *workload, const struct display *display)
{
	struct target target;
	CLEANUP(gl_rig_deinit)
	struct gl_rig rig = { .target = &target, .workload = workload, .progress = &job->progress };
	int r = target_init(&target, &job->settings, display->has_version_3)
			?: gl_rig_init(&rig, display, &job->settings);

	job->progress++;
	if (r < 0)
		return r;
	if (job->kind != JOB_DESCRIBE)
		return run_workload(job, workload, &target, &rig);
	describe(&job->driver, display, &target);
	return 0;
}

void
job_run(struct job *job)
{
	CLEANUP(workload_unload) struct workload workload = { 0 };
	struct display display;
	int r;

	log_copy_next_error(job->error, sizeof(job->error));
	r = job->kind == JOB_DESCRIBE ? 0 : workload_load(&workload, &job->workload);
	if (r == 0 && (r = display_open(&display, &job->settings, workload.wants_desktop)) == 0) {
		r = run_in_context(job, &workload, &display);
		display_close(&display);
	}
	log_copy_next_error(NULL, 0);
	job->is_done = r == 0;
}
