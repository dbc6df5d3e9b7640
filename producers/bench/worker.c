#include "producers/bench/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "producers/bench/relay.h"

#define WORKER_FLAG "--worker"
#define LOOK_NS (50 * NS_PER_MS)
/* A process that is stuck in the driver may never end. */
#define DYING_NS (2 * NS_PER_S)

static const int interrupts[] = { SIGINT, SIGTERM, SIGHUP };
static volatile sig_atomic_t interrupt;
static _Atomic(struct job *) job_at_hand;

/* The job is on standard input. */
static _Noreturn void
be_worker(void)
{
	struct stat file;
	struct job *job = fstat(STDIN_FILENO, &file) == 0 && file.st_size == sizeof(*job)
				  ? mmap(NULL, sizeof(*job), PROT_READ | PROT_WRITE, MAP_SHARED,
					 STDIN_FILENO, 0)
				  : MAP_FAILED;

	if (job == MAP_FAILED) {
		log_error(WORKER_FLAG " is for judder bench's own use");
		exit(EXIT_FAILURE);
	}
	prctl(PR_SET_NAME, "judder-bench");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() == job->runner)
		job_run(job);
	exit(job->is_done ? EXIT_SUCCESS : EXIT_FAILURE);
}

void
worker_init(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], WORKER_FLAG) == 0)
		be_worker();
}

static void
on_interrupt(int number)
{
	struct job *job = job_at_hand;

	interrupt = number;
	if (job)
		job->is_stopped = true;
}

static void
on_child(int number)
{
}

void
worker_catch_interrupts(const struct settings *settings)
{
	/* A second one ends a run that is stuck. */
	struct sigaction action = { .sa_handler = on_interrupt,
				    .sa_flags = (int)(SA_RESTART | SA_RESETHAND) },
			 before;

	for (size_t i = 0; i < ARRAY_SIZE(interrupts); i++)
		if (sigaction(interrupts[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
			sigaction(interrupts[i], &action, NULL);
	if (settings->forks)
		sigaction(SIGCHLD,
			  &(struct sigaction){ .sa_handler = on_child, .sa_flags = SA_RESTART },
			  NULL);
}

int
worker_interrupt(void)
{
	return interrupt;
}

/* The terminal's signals reach it too. It has them blocked, so that only the runner acts on them.
 */
static int
spawn(int job_fd, const struct relay *relay, pid_t *pid)
{
	static char name[] = "judder", flag[] = WORKER_FLAG;
	CLEANUP(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
	CLEANUP(posix_spawnattr_destroy) posix_spawnattr_t attributes;
	sigset_t blocked;
	int error;

	sigemptyset(&blocked);
	for (size_t i = 0; i < ARRAY_SIZE(interrupts); i++)
		sigaddset(&blocked, interrupts[i]);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &blocked);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	error = posix_spawn_file_actions_adddup2(&actions, job_fd, STDIN_FILENO);
	for (int fd = STDOUT_FILENO; !error && relay->write_fd >= 0 && fd <= STDERR_FILENO; fd++)
		error = posix_spawn_file_actions_adddup2(&actions, relay->write_fd, fd);
	return -(error
			 ?: posix_spawn(pid, "/proc/self/exe", &actions, &attributes,
					(char *[]){ name, flag, NULL }, environ));
}

/* SIGCHLD cuts the wait short. `waited_ns` grows by one look at most, even across a Ctrl-Z. */
static bool
has_ended_soon(pid_t pid, struct relay *relay, int *status, uint64_t *waited_ns)
{
	uint64_t start_ns = monotonic_ns(), elapsed_ns;

	if (waitpid(pid, status, WNOHANG) == pid)
		return true;
	relay_wait(relay, LOOK_NS);
	elapsed_ns = monotonic_ns() - start_ns;
	*waited_ns += MIN(elapsed_ns, LOOK_NS);
	return false;
}

/* False if it had to be killed. */
static bool
await_end(pid_t pid, const struct job *job, struct relay *relay, uint64_t timeout_ns, int *status)
{
	/* A load is given time to end by itself, and count its frames. */
	uint64_t grace_ns = job->kind == JOB_HOLD_LOAD ? DYING_NS : 0;
	uint64_t waited_ns = 0, progress = 0, progressed_ns = 0, undisturbed_ns = 0;

	while (waited_ns - progressed_ns < timeout_ns && waited_ns - undisturbed_ns <= grace_ns) {
		if (has_ended_soon(pid, relay, status, &waited_ns))
			return true;
		if (job->progress != progress)
			progressed_ns = waited_ns;
		progress = job->progress;
		if (!interrupt)
			undisturbed_ns = waited_ns;
	}
	kill(pid, SIGKILL);
	for (waited_ns = 0; waited_ns < DYING_NS;)
		if (has_ended_soon(pid, relay, status, &waited_ns))
			break;
	return false;
}

static void
run_in_worker(struct job *job, int job_fd, uint64_t timeout_ns)
{
	const char *subject = job->kind == JOB_DESCRIBE ? "the driver" : job->workload.source;
	struct relay relay = relay_open();
	char error[JOB_ERROR_BYTES];
	int status = 0, r;
	pid_t pid = 0;
	bool has_ended;

	job->runner = getpid();
	r = spawn(job_fd, &relay, &pid);
	has_ended = r == 0 && await_end(pid, job, &relay, timeout_ns, &status);
	relay_close(&relay);
	job->is_done &= has_ended && status == 0;
	job->error[sizeof(job->error) - 1] = '\0';
	if (job->is_done || interrupt || job->error[0])
		return;
	log_copy_next_error(error, sizeof(error));
	if (r < 0)
		log_error("cannot start a process: %s; --no-fork needs none", strerror(-r));
	else if (!has_ended)
		log_error("%s hangs: nothing finished in %s, which is --timeout", subject,
			  format_duration(timeout_ns).text);
	else if (WIFSIGNALED(status))
		log_error("%s crashed: %s; a debugger can follow it with --no-fork", subject,
			  strsignal(WTERMSIG(status)));
	else
		log_error("%s ended its process, with status %d", subject, WEXITSTATUS(status));
	text_copy(job->error, sizeof(job->error), error);
}

/* Only its results are taken back, since a workload may have written anywhere. */
static void
take_results(struct job *job, const struct job *shared)
{
	job->loops = shared->loops;
	job->driver = shared->driver;
	job->sample = shared->sample;
	job->n_frames = shared->n_frames;
	job->is_done = shared->is_done;
	text_copy(job->error, sizeof(job->error), shared->error);
}

static void
run_shared(struct job *job, uint64_t timeout_ns)
{
	autoclose int fd = memfd_create("judder bench job", MFD_CLOEXEC);
	struct job *shared =
		fd >= 0 && ftruncate(fd, sizeof(*job)) == 0
			? mmap(NULL, sizeof(*job), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
			: MAP_FAILED;

	if (shared == MAP_FAILED) {
		log_copy_next_error(job->error, sizeof(job->error));
		log_error("cannot share memory: %s; --no-fork needs none", strerror(errno));
		return;
	}
	memcpy(shared, job, sizeof(*job));
	job_at_hand = shared;
	shared->is_stopped = interrupt != 0;
	run_in_worker(shared, fd, timeout_ns);
	job_at_hand = NULL;
	take_results(job, shared);
	munmap(shared, sizeof(*job));
}

bool
worker_run(const struct settings *settings, struct job *job)
{
	job->settings = settings->run;
	job_at_hand = job;
	if (!interrupt && settings->forks)
		run_shared(job, settings->timeout_ns);
	else if (!interrupt)
		job_run(job);
	job_at_hand = NULL;
	return job->is_done;
}
