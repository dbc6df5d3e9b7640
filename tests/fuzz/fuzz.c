#include "tests/fuzz/fuzz.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/io.h"
#include "base/log.h"

static atomic_uint n_errors;

void
fuzz_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
	abort();
}

static bool
count_error(enum log_level level, const char *message, const struct log_field *fields)
{
	REQUIRE(message[0]);
	n_errors += level == LOG_LEVEL_ERROR;
	return true;
}

unsigned
fuzz_take_errors(void)
{
	log_set_sink(count_error);
	return atomic_exchange(&n_errors, 0);
}

void
fuzz_file_set(int *fd, const void *data, size_t size)
{
	if (*fd < 0)
		*fd = memfd_create("fuzz", MFD_CLOEXEC);
	REQUIRE(*fd >= 0 && lseek(*fd, 0, SEEK_SET) == 0);
	REQUIRE(write_all(*fd, data, size) == 0);
	REQUIRE(ftruncate(*fd, (off_t)size) == 0 && lseek(*fd, 0, SEEK_SET) == 0);
}

struct fuzz_path
fuzz_file_path(int fd)
{
	struct fuzz_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}
