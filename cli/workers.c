#include "cli/workers.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/macros.h"
#include "base/thread.h"

#define READ_LIMIT_NS (2 * NS_PER_S)
/* A hung GPU has many sensors, and they all hang. */
#define LATER_READ_LIMIT_NS (250 * NS_PER_MS)

struct answer {
	size_t size;
	bool is_stuck; /* it cannot be waited for */
};

struct file_read {
	struct file_read *next_hung;
	char path[PATH_MAX];
	size_t size;
	ssize_t result;
	char bytes[];
};

/* Each still belongs to its thread. */
static struct file_read *hung_reads;

static void *
make_read(void *data)
{
	struct file_read *file = data;

	file->result = read_file(file->path, file->bytes, file->size);
	return NULL;
}

ssize_t
worker_read_file(const char *root, const char *path, void *bytes, size_t size)
{
	autofree struct file_read *file = calloc(1, sizeof(*file) + size);
	struct timespec deadline;
	pthread_t thread;

	if (!file)
		return -ENOMEM;
	snprintf(file->path, sizeof(file->path), "%s%s", root, path);
	file->size = size;
	for (const struct file_read *hung = hung_reads; hung; hung = hung->next_hung) {
		if (strcmp(hung->path, file->path) == 0)
			return -ETIMEDOUT;
	}
	if (thread_start(&thread, make_read, file) < 0)
		return read_file(file->path, bytes, size);
	deadline = timespec_from_ns(clock_ns(CLOCK_REALTIME) +
				    (hung_reads ? LATER_READ_LIMIT_NS : READ_LIMIT_NS));
	if (pthread_timedjoin_np(thread, NULL, &deadline) != 0) {
		file->next_hung = hung_reads;
		hung_reads = STEAL(file);
		return -ETIMEDOUT;
	}
	if (file->result > 0)
		memcpy(bytes, file->bytes, (size_t)file->result);
	return file->result;
}

static _Noreturn void
work(const struct worker *worker, pid_t parent, int fd)
{
	struct answer answer = { 0 };
	char *output = NULL;
	FILE *out = open_memstream(&output, &answer.size);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (!out || getppid() != parent)
		_exit(EXIT_FAILURE);
	/* Whoever reads our results must not wait for a stuck worker to let go of them. */
	dup2(STDERR_FILENO, STDOUT_FILENO);
	worker->run(worker->job, out);
	if (ferror(out) || fclose(out) != 0)
		_exit(EXIT_FAILURE);
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	answer.is_stuck = hung_reads != NULL;
	_exit(write_all(fd, &answer, sizeof(answer)) < 0 || write_all(fd, output, answer.size) < 0);
}

static int
start(struct worker *worker)
{
	pid_t parent = getpid();
	int ends[2], r;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	worker->pid = fork();
	if (worker->pid == 0)
		work(worker, parent, ends[1]);
	r = worker->pid < 0 ? -errno : 0;
	close(ends[1]);
	worker->fd = ends[0];
	if (r < 0)
		closep(&worker->fd);
	return r;
}

static int
receive(int fd, void *bytes, size_t size, uint64_t deadline_ns)
{
	for (size_t done = 0; done < size;) {
		int ready = poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1,
				 ms_until(deadline_ns));
		ssize_t got = ready > 0 ? read(fd, (char *)bytes + done, size - done) : -1;

		if (ready == 0)
			return -ETIMEDOUT;
		if (got == 0 || (got < 0 && errno != EINTR))
			return -ECHILD;
		done += (size_t)MAX(got, 0);
	}
	return 0;
}

static int
finish(struct worker *worker, uint64_t deadline_ns)
{
	struct answer answer = { 0 };
	autofree char *output = NULL;
	int r = receive(worker->fd, &answer, sizeof(answer), deadline_ns);

	if (r == 0 && !(output = malloc(answer.size + 1)))
		r = -ENOMEM;
	if (r == 0)
		r = receive(worker->fd, output, answer.size,
			    monotonic_ns() + WORKER_LIMIT_S * NS_PER_S);
	closep(&worker->fd);
	kill(worker->pid, SIGKILL);
	waitpid(worker->pid, NULL, r == -ETIMEDOUT || answer.is_stuck ? WNOHANG : 0);
	if (r == 0) {
		worker->output = STEAL(output);
		worker->size = answer.size;
	}
	return r;
}

void
workers_run(struct worker *workers, size_t count)
{
	uint64_t deadline_ns = monotonic_ns() + WORKER_LIMIT_S * NS_PER_S;

	/* While it is ignored, a worker's pid could be another's by the time that it is killed. */
	signal(SIGCHLD, SIG_DFL);
	for (size_t i = 0; i < count; i++)
		workers[i].error = start(&workers[i]);
	for (size_t i = 0; i < count; i++) {
		if (workers[i].error == 0)
			workers[i].error = finish(&workers[i], deadline_ns);
	}
}

const char *
worker_explain(int error)
{
	if (error == -ETIMEDOUT)
		return "it gave no answer in " STRING_OF(WORKER_LIMIT_S) " s";
	return error == -ECHILD ? "it crashed" : strerror(-error);
}
