#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "cli/doctor_checks.h"
#include "cli/workers.h"
#include "daemon/sources/finding.h"
#include "daemon/sources/source.h"

/* Each has a configure option of its name. */
static const char *const all_sources[] = { "vblank", "fdinfo", "sysfs", "nvml", "tracefs" };

struct job {
	const struct source_type *type;
	const char *user;
};

struct visit {
	struct examination examination;
	struct gpu_files files;
	const char *source;
	FILE *out;
};

static void
on_finding(struct examination *examination, const struct finding *finding)
{
	static const enum doctor_state states[] = { [FINDING_WORKS] = STATE_OK,
						    [FINDING_FIXABLE] = STATE_FIXABLE,
						    [FINDING_ABSENT] = STATE_ABSENT };
	const struct visit *visit = CONTAINER_OF(examination, struct visit, examination);
	struct diagnosis sent = { .section = SECTION_SOURCES, .state = states[finding->state] };

	text_copy(sent.topic, sizeof(sent.topic), visit->source);
	text_copy(sent.subject, sizeof(sent.subject), finding->subject);
	text_copy(sent.detail, sizeof(sent.detail), finding->detail);
	text_copy(sent.fix, sizeof(sent.fix), finding->fix ?: "");
	fwrite(&sent, sizeof(sent), 1, visit->out);
}

static ssize_t
fetch(void *root, const char *path, void *bytes, size_t size)
{
	return worker_read_file(root, path, bytes, size);
}

static void
examine(const void *data, FILE *out)
{
	const struct job *job = data;
	struct visit visit = { .examination = { &visit.files, job->user, on_finding },
			       .files = gpu_files_from_environment(),
			       .source = job->type->name,
			       .out = out };

	visit.files.fetch = fetch;
	visit.files.context = (char *)visit.files.root;
	if (job->type->examine)
		job->type->examine(&visit.examination);
}

static void
check_source(struct doctor_report *report, const struct source_type *type)
{
	struct worker worker = { .run = examine, .job = &(struct job){ type, report->user } };
	autofree struct diagnosis *findings = NULL;

	workers_run(&worker, 1);
	findings = (void *)worker.output;
	if (worker.error < 0) {
		doctor_find(report, STATE_BROKEN, type->name, "it could not be tried: %s",
			    worker_explain(worker.error));
		doctor_advise(report, "see what 'dmesg' says of the driver");
	} else if (worker.size == 0) {
		doctor_find(report, STATE_ABSENT, type->name, "it found nothing to try");
	}
	for (size_t i = 0; i < worker.size / sizeof(*findings); i++) {
		if (ARRAY_APPEND(&report->findings, findings[i]) < 0)
			report->error = -ENOMEM;
	}
}

static const struct source_type *
find_source(const char *name)
{
	for (size_t i = 0; source_types[i]; i++) {
		if (strcmp(source_types[i]->name, name) == 0)
			return source_types[i];
	}
	return NULL;
}

static void
check_root(struct doctor_report *report)
{
	const char *root = gpu_files_from_environment().root;

	if (!root[0])
		return;
	if (access(root, X_OK) == 0) {
		doctor_find(report, STATE_OK, "files",
			    "%s stands in for this machine, as " GPU_ROOT_VARIABLE " asks", root);
	} else {
		doctor_find(report, STATE_BROKEN, "files",
			    "cannot read %s, which " GPU_ROOT_VARIABLE " names: %m", root);
		doctor_advise(report, "unset " GPU_ROOT_VARIABLE);
	}
}

/* One at a time, or fdinfo would take vblank's open card for a client. */
void
doctor_check_sources(struct doctor_report *report)
{
	report->section = SECTION_SOURCES;
	check_root(report);
	for (size_t i = 0; i < ARRAY_SIZE(all_sources); i++) {
		const struct source_type *type = find_source(all_sources[i]);

		if (type)
			check_source(report, type);
		else
			doctor_find(report, STATE_ABSENT, all_sources[i],
				    "not in this build; configure with --enable-%s to have it",
				    all_sources[i]);
	}
}
