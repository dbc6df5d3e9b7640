#include "base/time_namespace.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/digits.h"
#include "base/io.h"

static struct clock_offsets own;

/* A line is "CLOCK SECONDS NANOSECONDS". */
static bool
parse_offset(const char *text, const char *clock, int64_t *out)
{
	const char *line = strstr(text, clock);
	uint64_t seconds;

	if (!line)
		return false;
	line += strlen(clock);
	seconds = take_number(&line);
	*out = (int64_t)(seconds * NS_PER_S + take_number(&line));
	return true;
}

static bool
has_unshared(void)
{
	struct stat ours, childrens;

	return stat("/proc/self/ns/time", &ours) == 0 &&
	       stat("/proc/self/ns/time_for_children", &childrens) == 0 &&
	       ours.st_ino != childrens.st_ino;
}

bool
clock_offsets_read(pid_t pid, struct clock_offsets *out)
{
	KEEP_ERRNO;
	char path[64] = "/proc/self/timens_offsets", text[128];
	struct clock_offsets found;

	if (pid)
		snprintf(path, sizeof(path), "/proc/%d/timens_offsets", pid);
	if (read_text_file(path, text, sizeof(text)) <= 0 ||
	    !parse_offset(text, "monotonic", &found.monotonic_ns) ||
	    !parse_offset(text, "boottime", &found.boottime_ns))
		return false;
	/* The file is about its future children. Whoever starts containers is seldom in one. */
	if (!pid && (found.monotonic_ns || found.boottime_ns) && has_unshared())
		found = (struct clock_offsets){ 0 };
	*out = found;
	return true;
}

static void
read_own(void)
{
	clock_offsets_read(0, &own);
}

int64_t
own_clock_offset_ns(clockid_t clock)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_own);
	switch (clock) {
	case CLOCK_MONOTONIC:
	case CLOCK_MONOTONIC_COARSE:
	case CLOCK_MONOTONIC_RAW:
		return own.monotonic_ns;
	case CLOCK_BOOTTIME:
		return own.boottime_ns;
	default:
		return 0;
	}
}

uint64_t
monotonic_from_host(uint64_t host_ns)
{
	return host_ns ? time_plus(host_ns, own_clock_offset_ns(CLOCK_MONOTONIC)) : 0;
}
