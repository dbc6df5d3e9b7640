#include "daemon/sources/nvml_report.h"

#include <string.h>

#include "base/cleanup.h"

#define NO_DRIVER "this machine has no GPU that uses NVIDIA's own driver"
#define NO_GPU "NVIDIA's driver has found no GPU"
#define HELD_BACK "is not read, as NVML would keep %s from sleeping"
#define KEEP_AWAKE "echo on > /sys/bus/pci/devices/%s/power/control"

#define DRM_PARAMETERS "/sys/module/nvidia_drm/parameters"
#define DRM_OPTIONS_FIX(options) \
	"echo 'options nvidia-drm " options "' >> /etc/modprobe.d/nvidia-drm.conf, and reboot"

static void
put_problem(FILE *text, const struct nvml_problem *problem)
{
	fputs(problem->cause, text);
	if (problem->fix)
		fprintf(text, ": %s", problem->fix);
}

static bool
is_failing(const struct nvml_query *query)
{
	return query->result != NVML_OK && !query->is_given_up;
}

static bool
is_working(const struct nvml_query *query)
{
	return query->has_worked && query->result == NVML_OK;
}

static bool
is_given_up(const struct nvml_query *query)
{
	return query->is_given_up;
}

static bool
is_slowed(const struct nvml_query *query)
{
	return is_working(query) && PACE_REST_FACTOR * query->pace.cost_ns > NS_PER_S;
}

/* Names the queries of a kind, after the lead. False if there are none. */
static bool
put_queries(FILE *text, const char *lead, const struct nvml_gpu *gpu,
	    bool (*is_of_kind)(const struct nvml_query *))
{
	bool has_any = false;

	for (enum nvml_query_id id = 0; id < NVML_N_QUERIES; id++) {
		if (is_of_kind(&gpu->queries[id])) {
			fprintf(text, "%s%s", has_any ? ", " : lead, nvml_query_name(id));
			has_any = true;
		}
	}
	return has_any;
}

static void
put_gpu(FILE *text, const struct nvml_gpu *gpu, const struct nvml_gpu *spared)
{
	fputs(gpu->device.label, text);
	if (gpu->turn == GPU_ASLEEP) {
		fputs(" is asleep", text);
	} else if (gpu->problem.result != NVML_OK) {
		fputs(": ", text);
		put_problem(text, &gpu->problem);
	} else if (gpu->turn == GPU_RESTING) {
		fputs(" is idle, and left alone so that it can sleep", text);
	} else if (spared) {
		fprintf(text, " " HELD_BACK ": to prefer measuring, " KEEP_AWAKE,
			spared->device.label, spared->device.pdev);
	} else if (gpu->handle) {
		fprintf(text, ": %zu process%s", gpu->clients.count,
			gpu->clients.count == 1 ? "" : "es");
		if (put_queries(text, " (failing: ", gpu, is_failing))
			fputs("; see judder doctor)", text);
		if (put_queries(text, " (slow, so read less often: ", gpu, is_slowed))
			fputc(')', text);
	}
}

void
nvml_report_status(const struct nvml_reader *reader, struct source_status *status)
{
	autofclose FILE *text = fmemopen(status->detail, sizeof(status->detail) - 1, "w");
	bool has_started = reader->context.library.handle != NULL;

	status->available = false;
	status->is_absent = !reader->has_driver;
	status->is_logged = reader->problem.result != NVML_OK || reader->gpus.count > 0;
	if (!text)
		return;
	if (!reader->has_driver) {
		fputs(NO_DRIVER, text);
	} else if (reader->problem.result != NVML_OK) {
		put_problem(text, &reader->problem);
	} else if (reader->gpus.count == 0) {
		fputs(has_started ? NO_GPU : "starting NVML", text);
		status->available = !has_started;
	} else {
		ARRAY_FOR_EACH (gpu, &reader->gpus) {
			fputs(gpu == reader->gpus.items ? "" : "; ", text);
			put_gpu(text, gpu, nvml_reader_spared_gpu(reader));
			status->available |= gpu->problem.result == NVML_OK;
		}
	}
}

static void
find(struct examination *examination, enum finding_state state, const char *subject,
     const char *detail, const char *fix)
{
	examination->found(examination, &(struct finding){ state, subject, detail, fix });
}

static void
find_problem(struct examination *examination, const char *subject, const char *detail,
	     const struct nvml_problem *problem)
{
	find(examination, problem->fix ? FINDING_FIXABLE : FINDING_ABSENT, subject, detail,
	     problem->fix);
}

static void
find_queries(struct examination *examination, const struct nvml_gpu *gpu, enum finding_state state,
	     const char *lead, bool (*is_of_kind)(const struct nvml_query *))
{
	char detail[256] = "";
	autofclose FILE *text = fmemopen(detail, sizeof(detail) - 1, "w");

	if (text && put_queries(text, lead, gpu, is_of_kind) && fflush(text) == 0)
		find(examination, state, gpu->device.label, detail, NULL);
}

static void
examine_queries(struct examination *examination, const struct nvml_gpu *gpu)
{
	find_queries(examination, gpu, FINDING_WORKS, "", is_working);
	find_queries(examination, gpu, FINDING_ABSENT,
		     "this GPU or driver does not give: ", is_given_up);
	for (enum nvml_query_id id = 0; id < NVML_N_QUERIES; id++) {
		struct nvml_problem problem = nvml_query_problem(gpu, id);
		char detail[256];

		snprintf(detail, sizeof(detail), "%s: %s", nvml_query_name(id), problem.cause);
		if (is_failing(&gpu->queries[id]))
			find_problem(examination, gpu->device.label, detail, &problem);
	}
}

static void
examine_gpu(struct examination *examination, const struct nvml_gpu *gpu,
	    const struct nvml_gpu *spared)
{
	const char *label = gpu->device.label;
	char detail[256], fix[128];

	if (gpu->turn == GPU_ASLEEP) {
		find(examination, FINDING_WORKS, label,
		     "it is asleep and was left so; NVML can be tried only while it is awake",
		     NULL);
	} else if (spared) {
		snprintf(detail, sizeof(detail), "it " HELD_BACK, spared->device.label);
		snprintf(fix, sizeof(fix), KEEP_AWAKE, spared->device.pdev);
		find(examination, FINDING_FIXABLE, label, detail, fix);
	} else if (gpu->problem.result != NVML_OK) {
		find_problem(examination, label, gpu->problem.cause, &gpu->problem);
	} else {
		examine_queries(examination, gpu);
	}
}

/* 'Y' or 'N'; 0 if the driver has no such parameter, '?' if it is for root's eyes only. */
static char
drm_parameter(const struct gpu_files *files, const char *name)
{
	char text[8];
	ssize_t r = gpu_files_read_text(files, DRM_PARAMETERS, name, text, sizeof(text));

	if (r < 0)
		return r == -ENOENT ? 0 : '?';
	return text[0];
}

/* Once a card has outputs, it is the vblank source that tells of vblank=0. */
static void
examine_display(struct examination *examination)
{
	char modeset = drm_parameter(examination->files, "modeset");
	char vblank = drm_parameter(examination->files, "vblank");

	if (!modeset)
		find(examination, FINDING_FIXABLE, "nvidia-drm",
		     "it is not loaded, so a display on an NVIDIA GPU is not seen",
		     "modprobe nvidia-drm modeset=1");
	else if (modeset == 'N')
		find(examination, FINDING_FIXABLE, "nvidia-drm",
		     "modeset is off, so a display on an NVIDIA GPU is not seen",
		     vblank == 'N' ? DRM_OPTIONS_FIX("modeset=1 vblank=1")
				   : DRM_OPTIONS_FIX("modeset=1"));
	if (modeset && !vblank)
		find(examination, FINDING_ABSENT, "nvidia-drm",
		     "this version has no vblank parameter, and gives no vblanks", NULL);
}

static void
ignore_sample(void *context, const struct gpu_sample *sample)
{
}

void
nvml_examine(struct examination *examination)
{
	CLEANUP(nvml_reader_clear)
	struct nvml_reader reader = {
		.context = { .files = examination->files,
			     .output.sample = ignore_sample,
			     .purpose = NVML_TO_EXAMINE },
	};

	nvml_reader_read(&reader);
	if (!reader.has_driver) {
		find(examination, FINDING_ABSENT, "", NO_DRIVER, NULL);
		return;
	}
	if (reader.problem.result != NVML_OK) {
		find_problem(examination, "", reader.problem.cause, &reader.problem);
	} else if (reader.gpus.count == 0) {
		find(examination, FINDING_ABSENT, "", NO_GPU, NULL);
	} else {
		ARRAY_FOR_EACH (gpu, &reader.gpus)
			examine_gpu(examination, gpu, nvml_reader_spared_gpu(&reader));
	}
	examine_display(examination);
}
