#include "cli/second_look.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/analysis.h"
#include "cli/miss_text.h"
#include "cli/verdict.h"

#define FILE_MAX_BYTES (256 * MIB)
/* Whoever streams a trace may have no room for it. */
#define COPY_MAX_BYTES (32 * MIB)

static struct formatted
path_of(int fd)
{
	struct formatted path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

void
second_look_init(struct second_look *look, const struct output *output)
{
	int fd = output_fd(output);
	autoclose int copy_fd = -1;
	struct stat status;

	*look = (struct second_look){ 0 };
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0 &&
	    !output_is_stdout(output))
		look->trace = fopen(path_of(fd).text, "re");
	if (look->trace)
		return;
	look->is_copy = true;
	copy_fd = memfd_create("trace", MFD_CLOEXEC);
	if (copy_fd >= 0 && (look->trace = fdopen(copy_fd, "r")))
		steal_fd(&copy_fd);
}

void
second_look_deinit(struct second_look *look)
{
	if (look->trace)
		fclose(STEAL(look->trace));
}

void
second_look_add(struct second_look *look, const void *data, size_t size)
{
	look->size += size;
	if (look->size > (look->is_copy ? COPY_MAX_BYTES : FILE_MAX_BYTES) ||
	    (look->trace && look->is_copy && write_all(fileno(look->trace), data, size) < 0))
		second_look_deinit(look);
}

void
second_look_print(const struct second_look *look)
{
	CLEANUP(report_freep) struct report *report = NULL;
	struct report_options options = REPORT_OPTIONS_INIT;

	if (!look->trace) {
		log_info("the trace is too large to measure in passing: run 'judder report' on it");
		return;
	}
	if (analyse_file(path_of(fileno(look->trace)).text, &options, &report) < 0)
		log_info("the trace is whole, but could not be measured here");
	else if (report->surfaces.count > 0 &&
		 (verdict_print(report, stderr) < 0 || misses_print_briefly(report, stderr) < 0))
		log_info("the trace is whole, but memory is too short for its verdict");
}
