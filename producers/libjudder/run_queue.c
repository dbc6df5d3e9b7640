#include "producers/libjudder/run_queue.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/digits.h"
#include "producers/libjudder/descriptors.h"
#include "producers/libjudder/lifecycle.h"

static __thread struct {
	bool has_tried, is_open;
	int fd;
	struct fd_identity identity;
} statistics __attribute__((tls_model("initial-exec")));

static void
open_statistics(void)
{
	statistics.has_tried = true;
	if (!lifecycle_watch_thread())
		return;
	statistics.fd =
		fd_out_of_the_way(open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC));
	statistics.is_open = statistics.fd >= 0;
	statistics.identity = fd_identity_of(statistics.fd);
}

/* The file is "RUN_NS WAIT_NS TIMESLICES\n", and all zeroes where the kernel does not count. */
static bool
read_wait(uint64_t *total_ns)
{
	char text[80];
	const char *next = text;
	/* If the app has reused the number, pread() takes nothing from it. */
	ssize_t length = pread(statistics.fd, text, sizeof(text) - 1, 0);

	if (length <= 0)
		return false;
	text[length] = '\0';
	take_number(&next);
	*total_ns = take_number(&next);
	return take_number(&next) > 0 && next[0] == '\n' && next[1] == '\0';
}

bool
run_queue_wait(uint64_t *total_ns)
{
	KEEP_ERRNO;
	bool is_known;

	if (!statistics.has_tried)
		open_statistics();
	is_known = statistics.is_open && read_wait(total_ns);
	if (statistics.is_open && !is_known) {
		bool was_taken = !fd_is_still_ours(statistics.fd, statistics.identity);

		run_queue_forget();
		statistics.has_tried = !was_taken;
	}
	return is_known;
}

void
run_queue_forget(void)
{
	if (statistics.is_open && fd_is_still_ours(statistics.fd, statistics.identity))
		close(statistics.fd);
	statistics.is_open = statistics.has_tried = false;
}
