#include "daemon/bus/delivery.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/macros.h"
#include "base/thread.h"
#include "daemon/doorbell.h"

#define STUCK_AFTER_NS (200 * NS_PER_MS)

struct delivery {
	int pipe_fd, target_fd, cancel_fd;
	mode_t target_mode;
	int error;
	pthread_t thread;
	bool has_thread;
	struct doorbell done;
	void (*on_done)(void *data, int error);
	void *data;
	char bytes[64 * 1024];
};

static int
await(const struct delivery *delivery, int fd, short events)
{
	struct pollfd fds[] = { { fd, events, 0 }, { delivery->cancel_fd, POLLIN, 0 } };

	while (poll(fds, ARRAY_SIZE(fds), -1) < 0)
		if (errno != EINTR)
			return -errno;
	return fds[1].revents ? -ECANCELED : 0;
}

static ssize_t
write_some(const struct delivery *delivery, const char *bytes, size_t size)
{
	if (S_ISSOCK(delivery->target_mode))
		return send(delivery->target_fd, bytes, size, MSG_DONTWAIT);
	/* A pipe that is writable has room for that much. */
	return write(delivery->target_fd, bytes,
		     S_ISREG(delivery->target_mode) ? size : MIN(size, PIPE_BUF));
}

static int
copy(struct delivery *delivery)
{
	ssize_t size = 0, done = 0, count;
	int r;

	for (;;) {
		bool is_empty = done == size;

		r = is_empty ? await(delivery, delivery->pipe_fd, POLLIN)
			     : await(delivery, delivery->target_fd, POLLOUT);
		if (r < 0)
			return r;
		count = is_empty ? read(delivery->pipe_fd, delivery->bytes, sizeof(delivery->bytes))
				 : write_some(delivery, delivery->bytes + done,
					      (size_t)(size - done));
		if (count == 0)
			return is_empty ? 0 : -EIO;
		if (count < 0 && errno != EAGAIN && errno != EINTR)
			return -errno;
		if (count > 0 && is_empty) {
			size = count;
			done = 0;
		} else if (count > 0) {
			done += count;
		}
	}
}

/* A network file system writes, and tells of errors, when any copy of the descriptor is closed. */
static int
release_target(const struct delivery *delivery)
{
	int twin = fcntl(delivery->target_fd, F_DUPFD_CLOEXEC, 0);
	int r = twin >= 0 && close(twin) < 0 ? -errno : 0;

	dup3(delivery->cancel_fd, delivery->target_fd, O_CLOEXEC);
	return r;
}

static void *
run(void *data)
{
	struct delivery *delivery = data;
	struct stat status;
	int r;

	pthread_setname_np(pthread_self(), "judderd-deliver");
	if (fstat(delivery->target_fd, &status) == 0)
		delivery->target_mode = status.st_mode;
	delivery->error = copy(delivery);
	closep(&delivery->pipe_fd);
	r = release_target(delivery);
	delivery->error = delivery->error ?: r;
	doorbell_ring(&delivery->done);
	return NULL;
}

static void
on_thread_done(void *data)
{
	struct delivery *delivery = data;

	pthread_join(delivery->thread, NULL);
	delivery->has_thread = false;
	delivery->on_done(delivery->data, delivery->error);
}

static int
start_thread(struct delivery *delivery, struct event_base *events)
{
	int r;

	delivery->cancel_fd = eventfd(0, EFD_CLOEXEC);
	if (delivery->cancel_fd < 0)
		return -errno;
	r = doorbell_init(&delivery->done, events, on_thread_done, delivery);
	if (r == 0)
		r = thread_start(&delivery->thread, run, delivery);
	delivery->has_thread = r == 0;
	return r;
}

int
delivery_start(struct event_base *events, int pipe_fd, int target_fd,
	       void (*on_done)(void *data, int error), void *data, struct delivery **out)
{
	struct delivery *delivery = calloc(1, sizeof(*delivery));
	int r;

	if (!delivery) {
		close(pipe_fd);
		return -ENOMEM;
	}
	delivery->pipe_fd = pipe_fd;
	delivery->target_fd = target_fd;
	delivery->on_done = on_done;
	delivery->data = data;
	r = start_thread(delivery, events);
	if (r < 0)
		delivery_free(delivery);
	else
		*out = delivery;
	return r;
}

void
delivery_cancel(struct delivery *delivery)
{
	eventfd_write(delivery->cancel_fd, 1);
}

bool
delivery_free(struct delivery *delivery)
{
	struct timespec deadline = timespec_from_ns(clock_ns(CLOCK_REALTIME) + STUCK_AFTER_NS);

	doorbell_mute(&delivery->done);
	if (delivery->has_thread) {
		delivery_cancel(delivery);
		if (pthread_timedjoin_np(delivery->thread, NULL, &deadline) != 0)
			return false;
	}
	closep(&delivery->pipe_fd);
	closep(&delivery->cancel_fd);
	doorbell_deinit(&delivery->done);
	free(delivery);
	return true;
}
