/* Reads every fdinfo file of the machine once, and prints their number and the CPU time in ns. */
#include <dirent.h>
#include <inttypes.h>
#include <limits.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/io.h"

DEFINE_CLEANUP(DIR *, closedir)

static unsigned
read_process(const char *pid)
{
	CLEANUP(closedirp) DIR *descriptors = NULL;
	char path[PATH_MAX], text[16384];
	unsigned count = 0;

	snprintf(path, sizeof(path), "/proc/%s/fdinfo", pid);
	descriptors = opendir(path);
	for (const struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
		snprintf(path, sizeof(path), "/proc/%s/fdinfo/%s", pid, entry->d_name);
		count += entry->d_name[0] != '.' && read_file(path, text, sizeof(text)) > 0;
	}
	return count;
}

int
main(void)
{
	uint64_t start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	CLEANUP(closedirp) DIR *processes = opendir("/proc");
	unsigned count = 0;

	for (const struct dirent *entry; processes && (entry = readdir(processes));) {
		if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
			count += read_process(entry->d_name);
	}
	printf("%u %" PRIu64 "\n", count, clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns);
	return 0;
}
