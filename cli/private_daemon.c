#include "cli/private_daemon.h"

#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/locate.h"

#define START_TIMEOUT_MS 30000
#define STOP_TIMEOUT_NS (5 * NS_PER_S)
#define STOP_POLL_NS (2 * NS_PER_MS)

static bool
make_directory_in(struct private_daemon *daemon, const char *parent)
{
	char *directory = daemon->directory;
	struct sockaddr_un address;

	if (!parent || parent[0] != '/')
		return false;
	/* A name that is cut short here leaves no room for a socket's either. */
	snprintf(directory, sizeof(daemon->directory), "%s/judder-XXXXXX", parent);
	if (socket_address(directory, PRODUCER_SOCKET, &address) == 0 &&
	    socket_address(directory, CONTROL_SOCKET, &address) == 0 && mkdtemp(directory))
		return true;
	directory[0] = '\0';
	return false;
}

/* The ring is a mapped file there: the user's tmpfs is better than a /tmp that may be a disk. */
static int
make_directory(struct private_daemon *daemon)
{
	if (make_directory_in(daemon, getenv("TMPDIR")) ||
	    make_directory_in(daemon, getenv("XDG_RUNTIME_DIR")) ||
	    make_directory_in(daemon, "/tmp"))
		return 0;
	log_error("cannot make a directory in /tmp: %s; set TMPDIR to a short, writable path",
		  strerror(errno));
	return -errno;
}

static _Noreturn void
become_daemon(const char *program, const char *directory, const struct signals *signals,
	      int stdin_fd, int stdout_fd)
{
	/* Ctrl-C is for us: the daemon must outlast it to finish the trace. */
	setsid();
	signals_restore(signals);
	unsetenv("NOTIFY_SOCKET");
	if (dup2(stdin_fd, STDIN_FILENO) >= 0 && dup2(stdout_fd, STDOUT_FILENO) >= 0 &&
	    setenv(RUNTIME_DIR_VARIABLE, directory, 1) == 0)
		execl(program, program, "--private", (char *)NULL);
	log_error("cannot run %s: %s", program, strerror(errno));
	_exit(EXIT_FAILURE);
}

/* Returns the descriptor on which it says that it is ready. */
static int
spawn(struct private_daemon *daemon, const char *program, const struct signals *signals)
{
	autoclose int stdin_fd = -1, stdout_fd = -1, ready_fd = -1;
	int fds[2];

	if (pipe2(fds, O_CLOEXEC) < 0)
		return -errno;
	stdin_fd = fds[0];
	daemon->lifeline_fd = fds[1];
	if (pipe2(fds, O_CLOEXEC) < 0)
		return -errno;
	ready_fd = fds[0];
	stdout_fd = fds[1];
	daemon->pid = fork();
	if (daemon->pid == 0)
		become_daemon(program, daemon->directory, signals, stdin_fd, stdout_fd);
	return daemon->pid < 0 ? -errno : steal_fd(&ready_fd);
}

int
private_daemon_start(struct private_daemon *daemon, const struct signals *signals)
{
	autofree char *program = locate_daemon();
	autoclose int ready_fd = -1;
	char byte;
	int r;

	if (!program) {
		log_error(DAEMON_FILE " is neither beside this program nor in " BINDIR
				      ": install judder again");
		return -ENOENT;
	}
	r = make_directory(daemon);
	if (r < 0)
		return r;
	ready_fd = spawn(daemon, program, signals);
	if (ready_fd < 0) {
		log_error("cannot start %s: %s", program, strerror(-ready_fd));
		return ready_fd;
	}
	if (poll(&(struct pollfd){ .fd = ready_fd, .events = POLLIN }, 1, START_TIMEOUT_MS) <= 0 ||
	    read(ready_fd, &byte, 1) != 1) {
		log_error("%s did not start", program);
		return -ECHILD;
	}
	return 0;
}

/* If it died earlier, it may have been collected along with the command's orphans. */
static void
wait_or_kill(pid_t pid)
{
	uint64_t deadline_ns = monotonic_ns() + STOP_TIMEOUT_NS;
	struct timespec pause = timespec_from_ns(STOP_POLL_NS);

	if (waitpid(pid, NULL, WNOHANG) == 0)
		kill(pid, SIGCONT);
	while (waitpid(pid, NULL, WNOHANG) == 0) {
		if (monotonic_ns() >= deadline_ns) {
			kill(pid, SIGKILL);
			return;
		}
		nanosleep(&pause, NULL);
	}
}

static int
remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	remove(path);
	return 0;
}

void
private_daemon_stop(struct private_daemon *daemon)
{
	closep(&daemon->lifeline_fd);
	if (daemon->pid > 0)
		wait_or_kill(daemon->pid);
	if (daemon->directory[0])
		nftw(daemon->directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	*daemon = (struct private_daemon)PRIVATE_DAEMON_INIT;
}
