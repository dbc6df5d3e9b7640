/* judder-bench, which `judder bench` becomes. This process only hands out jobs, unless --no-fork.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "base/write_error.h"
#include "producers/bench/listing.h"
#include "producers/bench/results.h"
#include "producers/bench/throttle_watch.h"
#include "producers/bench/worker.h"

/* A workload may have as many retakes as samples, and these. */
#define SPARE_RETAKES 2

struct run {
	struct settings settings;
	workload_list workloads;
	struct driver driver;
	struct throttle_watch *throttling;
	result_list results;
	FILE *out;
};

static void
result_deinit(struct result *result)
{
	free(result->cpu_ms.items);
	free(result->gpu_ms.items);
	free(result->throttled.items);
	free(result->late.items);
}

static void
run_deinit(struct run *run)
{
	throttle_watch_stop(run->throttling);
	ARRAY_FOR_EACH (result, &run->results)
		result_deinit(result);
	free(run->results.items);
	free(run->workloads.items);
	free(run->settings.matches.items);
}

/* A debugger, or a workload in this process, would print over it. */
static void
show_progress(const struct run *run, const struct job *job, size_t place)
{
	if (!run->settings.forks || !log_can_show_status())
		return;
	if (job->kind == JOB_SAMPLE)
		log_status("%zu/%zu %.32s: sample %u of %u", place, run->workloads.count,
			   job->workload.name, job->number, run->settings.n_samples);
	else
		log_status("%zu/%zu %.32s: calibrating", place, run->workloads.count,
			   job->workload.name);
}

static bool
do_job(const struct run *run, struct job *job, struct result *result)
{
	bool is_done;

	job->workload = *result->workload;
	show_progress(run, job, (size_t)(result->workload - run->workloads.items) + 1);
	is_done = worker_run(&run->settings, job);
	log_status_erase();
	text_copy(result->error, sizeof(result->error), job->error);
	return is_done;
}

static int
add_sample(const struct run *run, struct result *result, const struct sample *sample)
{
	result->knows_throttling = throttle_watch_catch_up(run->throttling);
	if (throttle_watch_saw(run->throttling, sample->from_ns, sample->to_ns) &&
	    ARRAY_APPEND(&result->throttled, (double)result->cpu_ms.count) < 0)
		return -ENOMEM;
	if (sample->is_late && ARRAY_APPEND(&result->late, (double)result->cpu_ms.count) < 0)
		return -ENOMEM;
	if (run->settings.run.has_timing_thread &&
	    ARRAY_APPEND(&result->gpu_ms, sample->gpu_ms) < 0)
		return -ENOMEM;
	return ARRAY_APPEND(&result->cpu_ms, sample->cpu_ms);
}

/* 0 or -ENOMEM. A failure of the workload's is in the result. */
static int
measure(const struct run *run, struct result *result)
{
	const struct settings *settings = &run->settings;
	struct job job = { .kind = JOB_CALIBRATE };
	unsigned n_retakes = settings->n_samples + SPARE_RETAKES;

	if (!settings->loops && !do_job(run, &job, result))
		return 0;
	result->loops = settings->loops ?: job.loops;
	while (result->cpu_ms.count < settings->n_samples) {
		unsigned number = (unsigned)result->cpu_ms.count + 1;

		job = (struct job){ .kind = JOB_SAMPLE, .number = number, .loops = result->loops };
		if (settings->picture_directory && number == settings->n_samples)
			snprintf(job.picture, sizeof(job.picture), "%s/%s.png",
				 settings->picture_directory, result->workload->name);
		if (!do_job(run, &job, result))
			return 0;
		if (job.sample.is_late && n_retakes > 0)
			n_retakes--;
		else if (add_sample(run, result, &job.sample) < 0)
			return -ENOMEM;
	}
	if (result->late.count > 0)
		log_warning("%s: the timer woke too late for %zu of %u GPU sample%s; time longer "
			    "frames, with --gpu-ms or --loops, or on an idle machine",
			    result->workload->name, result->late.count, settings->n_samples,
			    text_plural(settings->n_samples));
	return 0;
}

/* How many failed, or -ENOMEM. An interrupt leaves the workloads that were finished. */
static int
measure_all(struct run *run)
{
	const struct settings *settings = &run->settings;
	int n_failed = 0;

	if (ARRAY_RESERVE(&run->results, run->workloads.count) < 0)
		return -ENOMEM;
	run->throttling = throttle_watch_start(run->driver.node);
	if (!settings->prints_json)
		results_print_columns(settings, run->out);
	ARRAY_FOR_EACH (id, &run->workloads) {
		struct result *result = &run->results.items[run->results.count++];

		*result = (struct result){ .workload = id };
		if (measure(run, result) < 0)
			return -ENOMEM;
		if (!result->error[0] && result->cpu_ms.count < settings->n_samples) {
			result_deinit(&run->results.items[--run->results.count]);
			break;
		}
		n_failed += result->error[0] != '\0';
		if (!settings->prints_json && results_print_row(settings, result, run->out) < 0)
			return -ENOMEM;
	}
	if (n_failed > 0)
		log_error("%d of %zu workload%s failed", n_failed, run->workloads.count,
			  text_plural(run->workloads.count));
	return settings->prints_json
		       ? results_write_json(settings, &run->driver, &run->results, run->out)
				 ?: n_failed
		       : n_failed;
}

static int
hold_load(const struct run *run)
{
	struct job job = { .kind = JOB_HOLD_LOAD, .workload = run->workloads.items[0] };

	if (run->workloads.count > 1)
		log_info("--loops forever draws only the first workload");
	worker_run(&run->settings, &job);
	if (job.error[0])
		return 1;
	log_info("drew %" PRIu64 " frame%s", job.n_frames, text_plural(job.n_frames));
	return 0;
}

static bool
make_picture_directory(const char *path)
{
	int r = make_directories(path, 0755) ?: access(path, W_OK | X_OK) < 0 ? -errno : 0;

	if (r < 0)
		log_error("cannot write pictures in %s: %s", path, strerror(-r));
	return r == 0;
}

/* 0, more if something failed and was logged, or -ENOMEM. */
static int
run_workloads(struct run *run)
{
	const struct settings *settings = &run->settings;
	struct job job = { .kind = JOB_DESCRIBE };

	if (settings->picture_directory && !make_picture_directory(settings->picture_directory))
		return 1;
	worker_catch_interrupts(settings);
	if (!worker_run(settings, &job))
		return 1;
	run->driver = job.driver;
	results_print_header(settings, &run->driver, settings->prints_json ? stderr : run->out);
	return settings->runs_forever ? hold_load(run) : measure_all(run);
}

/* What a workload or a driver prints must not get among the results. */
static FILE *
set_stdout_aside(void)
{
	int fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	return fd >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 ? fdopen(fd, "w") : NULL;
}

static int
run_command(int argc, char **argv, bool *ends_by_interrupt)
{
	CLEANUP(run_deinit) struct run run = { 0 };
	int r;

	settings_parse(&run.settings, argc, argv);
	r = catalog_choose(&run.settings, &run.workloads);
	if (r != EXIT_SUCCESS)
		return r;
	*ends_by_interrupt = run.settings.runs_forever;
	run.out = set_stdout_aside();
	if (run.out) {
		r = run.settings.lists
			    ? listing_write(&run.workloads, run.settings.prints_json, run.out)
			    : run_workloads(&run);
		if (r < 0)
			log_error("cannot keep the results: %s", strerror(-r));
	}
	if (run.out && !(ferror(run.out) | fclose(run.out)))
		return r == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
	log_write_error(STDOUT_NAME, errno ? -errno : -EIO);
	return EXIT_FAILURE;
}

int
main(int argc, char **argv)
{
	bool ends_by_interrupt = false;
	int status;

	worker_init(argc, argv);
	status = run_command(argc, argv, &ends_by_interrupt);
	/* Its handler has gone, so this ends the process as a shell expects. */
	if (worker_interrupt() && !ends_by_interrupt)
		raise(worker_interrupt());
	return status;
}
