#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/doctor_checks.h"
#include "daemon/sources/gpu_files.h"

#define CLOCKSOURCES "/sys/devices/system/clocksource/clocksource0"

/* From the tree that stands in for this machine, if that has the file. */
static ssize_t
read_kernel_file(const char *directory, const char *name, char *text, size_t size)
{
	struct gpu_files files = gpu_files_from_environment();
	ssize_t r = gpu_files_read_text(&files, directory, name, text, size);

	files.root = "";
	return r == -ENOENT ? gpu_files_read_text(&files, directory, name, text, size) : r;
}

static void
report_slow_clock(struct doctor_report *report, const char *name, const char *problem)
{
	char others[256];
	bool has_tsc;

	read_kernel_file(CLOCKSOURCES, "available_clocksource", others, sizeof(others));
	has_tsc = text_has_word(others, "tsc");
	doctor_find(report, has_tsc ? STATE_FIXABLE : STATE_ABSENT, "clock",
		    "the clocksource is %s, %s%s", name, problem,
		    has_tsc ? "" : "; 'dmesg | grep -i clocksource' tells why");
	if (has_tsc)
		doctor_advise(report, "echo tsc > " CLOCKSOURCES "/current_clocksource");
}

static bool
is_cpu_counter(const char *name)
{
#ifdef CPU_COUNTER_CLOCKSOURCE
	return strcmp(name, CPU_COUNTER_CLOCKSOURCE) == 0;
#else
	return false;
#endif
}

static void
check_clock(struct doctor_report *report)
{
	char name[40];
	ssize_t r = read_kernel_file(CLOCKSOURCES, "current_clocksource", name, sizeof(name));

	if (r < 0)
		doctor_find(report, STATE_ABSENT, "clock",
			    "the clocksource is unknown (%s), so apps call clock_gettime",
			    gpu_files_explain((int)r));
	else if (text_has_word("hpet acpi_pm pit", name))
		report_slow_clock(report, name, "which costs each event a system call");
	else if (text_has_word("jiffies refined-jiffies", name))
		report_slow_clock(report, name, "which is too coarse to time a frame");
	else
		doctor_find(report, STATE_OK, "clock", "%s, which apps read %s", name,
			    is_cpu_counter(name) ? "directly" : "through clock_gettime");
}

/* The file is "RUN_NS WAIT_NS TIMESLICES", and all zeroes where the kernel does not count. */
static void
check_scheduler(struct doctor_report *report)
{
	static const char loss[] = "a frame's wait for a CPU is unknown";
	char text[80];
	ssize_t r = read_kernel_file("/proc/thread-self", "schedstat", text, sizeof(text));

	if (r < 0) {
		doctor_find(report, STATE_ABSENT, "scheduler",
			    "%s: that takes /proc, and a kernel with CONFIG_SCHEDSTATS=y", loss);
	} else if (strcmp(text, "0 0 0") == 0) {
		doctor_find(report, STATE_FIXABLE, "scheduler", "statistics are off, so %s", loss);
		doctor_advise(report, "boot without 'nodelayacct' on the kernel's command line");
	} else {
		doctor_find(report, STATE_OK, "scheduler",
			    "statistics give each frame's wait for a CPU");
	}
}

void
doctor_check_kernel(struct doctor_report *report)
{
	report->section = SECTION_KERNEL;
	check_clock(report);
	check_scheduler(report);
}
