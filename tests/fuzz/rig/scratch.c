#include "tests/fuzz/rig/scratch.h"

#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <poll.h>
#include <signal.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/macros.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/rig/clock.h"

static char folder[64];
static size_t n_descriptors;

/* The lowest number is always taken first, so a leak soon shows among these. */
static size_t
count_descriptors(void)
{
	struct pollfd fds[64];
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		fds[i] = (struct pollfd){ .fd = (int)i };
	while (poll(fds, ARRAY_SIZE(fds), 0) < 0)
		REQUIRE(errno == EINTR);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		count += fds[i].revents != POLLNVAL;
	return count;
}

static bool
make_folder_in(const char *parent)
{
	snprintf(folder, sizeof(folder), "%s/judder-fuzz-XXXXXX", parent);
	return mkdtemp(folder) != NULL;
}

void
scratch_begin(void)
{
	fuzz_take_errors();
	signal(SIGPIPE, SIG_IGN);
	clock_start_over();
	n_descriptors = count_descriptors();
	REQUIRE(make_folder_in("/dev/shm") || make_folder_in("/tmp"));
}

static int
remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

void
scratch_end(void)
{
	REQUIRE(nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS) == 0);
	REQUIRE(count_descriptors() == n_descriptors);
}

struct scratch_path
scratch_path(const char *name)
{
	struct scratch_path path;

	REQUIRE(snprintf(path.text, sizeof(path.text), "%s/%s", folder, name) <
		(int)sizeof(path.text));
	return path;
}

void
scratch_append(const char *name, const void *data, size_t size)
{
	struct scratch_path path = scratch_path(name), parent = path;
	autoclose int fd = -1;

	REQUIRE(make_directories(dirname(parent.text), 0700) == 0);
	fd = open(path.text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	REQUIRE(fd >= 0 && write_all(fd, data, size) == 0);
}
