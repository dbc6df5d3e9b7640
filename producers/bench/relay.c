#include "producers/bench/relay.h"

#include <fcntl.h>
#include <poll.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"

/* All that a pipe holds. */
#define PIPE_BYTES 65536

struct relay
relay_open(void)
{
	int fds[2];

	if (!isatty(STDERR_FILENO) || pipe2(fds, O_CLOEXEC) < 0)
		return (struct relay){ -1, -1 };
	return (struct relay){ fds[0], fds[1] };
}

void
relay_wait(struct relay *relay, uint64_t ns)
{
	struct pollfd readable = { .fd = relay->read_fd, .events = POLLIN };
	char text[PIPE_BYTES];
	ssize_t size;

	if (poll(&readable, 1, (int)(ns / NS_PER_MS)) <= 0 ||
	    (size = read(relay->read_fd, text, sizeof(text))) <= 0)
		return;
	log_status_erase();
	write_all(STDERR_FILENO, text, (size_t)size);
}

void
relay_close(struct relay *relay)
{
	relay_wait(relay, 0);
	closep(&relay->read_fd);
	closep(&relay->write_fd);
}
