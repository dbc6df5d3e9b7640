#include "cli/compare_side.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/log.h"
#include "cli/analysis.h"
#include "cli/report_formats.h"

struct reading {
	struct side *side;
	const struct report_options *options;
	struct stat output; /* all zero if there is no such file yet */
};

void
side_deinit(struct side *side)
{
	ARRAY_FOR_EACH (run, &side->runs) {
		free(run->path);
		for (size_t i = 0; i < N_RUN_TRAITS; i++)
			free(run->traits[i]);
		text_list_free(&run->notes);
	}
	free(side->runs.items);
	text_list_free(&side->skipped);
	runs_deinit(&side->estimates);
}

bool
side_has_estimated_times(const struct side *side)
{
	ARRAY_FOR_EACH (run, &side->runs) {
		const char *timing = run->traits[RUN_TIMING];

		if (timing && strcmp(timing, report_timing_name(TIMING_SUBMIT)) == 0)
			return true;
	}
	return false;
}

static int
out_of_memory(const char *path)
{
	log_error("cannot compare %s: %s", path, strerror(ENOMEM));
	return -ENOMEM;
}

static int
add_run(struct side *side, const char *path, struct report *report)
{
	const char *traits[N_RUN_TRAITS] = { [RUN_SOURCE] = report->source,
					     [RUN_RENDERER] = report->bench.renderer,
					     [RUN_SIZE] = report->bench.size,
					     [RUN_MSAA] = report->bench.msaa,
					     [RUN_BENCH_TIMING] = report->bench.timing };
	struct side_run *run;
	bool is_whole;

	if (report->surfaces.count > 0) {
		traits[RUN_SURFACE] = report->surfaces.items[0].name;
		traits[RUN_TIMING] = report_timing_name(report->surfaces.items[0].timing);
	}
	if (ARRAY_APPEND(&side->runs, (struct side_run){ .notes = report->notes }) < 0)
		return out_of_memory(path);
	report->notes = (text_list){ 0 };
	run = &side->runs.items[side->runs.count - 1];
	run->path = strdup(path);
	is_whole = run->path && sketch_of(report, &run->sketch) == 0;
	for (size_t i = 0; i < N_RUN_TRAITS; i++) {
		run->traits[i] = traits[i] ? strdup(traits[i]) : NULL;
		is_whole &= run->traits[i] || !traits[i];
	}
	return is_whole && runs_add(&side->estimates, report) == 0 ? 0 : out_of_memory(path);
}

static bool
is_output(const struct reading *reading, const struct stat *file)
{
	return S_ISREG(reading->output.st_mode) && reading->output.st_dev == file->st_dev &&
	       reading->output.st_ino == file->st_ino;
}

/* -ENODATA, which is not logged, if it has no metrics. */
static int
read_run(const struct reading *reading, const char *path, const struct stat *file)
{
	CLEANUP(report_freep) struct report *report = NULL;
	int r = analyse_file(path, reading->options, &report);

	if (r < 0)
		return r;
	if (is_output(reading, file)) {
		log_error("the output would replace the run %s; choose another name", path);
		return -EEXIST;
	}
	return report_next_metric(report, NULL) ? add_run(reading->side, path, report) : -ENODATA;
}

static int
skip(struct side *side, const char *path, const char *reason)
{
	log_warning("skipped %s: %s", path, reason);
	return text_list_add(&side->skipped, "%s: %s", path, reason) < 0 ? out_of_memory(path) : 0;
}

/* What is not a run is skipped. What may be one but cannot be read is an error. */
static int
read_entry(const struct reading *reading, const char *path, const char *name)
{
	struct stat file = { 0 };
	int r;

	if (name[0] == '.')
		return skip(reading->side, path, "it is hidden");
	if (stat(path, &file) == 0 && !S_ISREG(file.st_mode))
		return skip(reading->side, path,
			    S_ISDIR(file.st_mode) ? "it is a folder" : "it is not a regular file");
	r = read_run(reading, path, &file);
	if (r == -EBADMSG)
		return skip(reading->side, path, "it is no trace, log or saved report");
	return r == -ENODATA ? skip(reading->side, path, "it has no metrics") : r;
}

static int
is_not_dots(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int
read_folder(const struct reading *reading)
{
	const char *folder = reading->side->path;
	const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
	autofree struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_not_dots, versionsort), r = 0;

	if (count < 0) {
		log_error("cannot read %s: %s", folder, strerror(errno));
		return -errno;
	}
	for (int i = 0; i < count; i++) {
		autofree struct dirent *entry = entries[i];
		char *path;

		if (r < 0)
			continue;
		if (asprintf(&path, "%s%s%s", folder, slash, entry->d_name) < 0) {
			r = out_of_memory(folder);
			continue;
		}
		r = read_entry(reading, path, entry->d_name);
		free(path);
	}
	if (r < 0 || reading->side->runs.count > 0)
		return r;
	log_error("the folder %s holds no runs; put a trace, log or saved report in it for each",
		  folder);
	return -ENOENT;
}

/* Leaves zeros if there is none; reading or writing it says why. */
static struct stat
status_of(const char *path, int standard_fd)
{
	struct stat status;

	if ((strcmp(path, "-") == 0 ? fstat(standard_fd, &status) : stat(path, &status)) < 0)
		return (struct stat){ 0 };
	return status;
}

int
side_read(struct side *side, const struct report_options *options, const char *output_path)
{
	struct reading reading = { side, options, status_of(output_path, STDOUT_FILENO) };
	struct stat input = status_of(side->path, STDIN_FILENO);
	int r;

	if (S_ISDIR(input.st_mode) && strcmp(side->path, "-") != 0)
		return read_folder(&reading);
	r = read_run(&reading, side->path, &input);
	if (r == -ENODATA)
		log_error("%s has no metrics to compare; 'judder report' on it says why",
			  side->path);
	return r;
}
