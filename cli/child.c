/*
 * The child stays in our process group, so the terminal treats it as if the shell had started it.
 * That group may hold the rest of a pipeline, and so cannot be signalled as a whole. Instead this
 * process adopts the child's orphans, which keeps a wrapper script's children among its
 * descendants.
 */
#include "cli/child.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"

#define GRACE_NS (2 * NS_PER_S)
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNAL_BASE 128

/* Returns errno. */
static int
become_command(char **argv, const struct signals *signals, const sigset_t *missed,
	       bool stdout_to_stderr)
{
	if (stdout_to_stderr && dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		return errno;
	/* A Ctrl-C from before the fork reached only the parent, which will not forward it. */
	for (int number = 1; number < SIGRTMIN; number++)
		if (number != SIGCHLD && sigismember(missed, number) == 1)
			raise(number);
	signals_restore(signals);
	execvp(argv[0], argv);
	return errno;
}

static int
refuse(struct child *child, int error, int status)
{
	const char *advice = "";

	if (error == ENOENT)
		advice = strchr(child->name, '/') ? "; check its path, and a script's #! line"
						  : "; check its name, and PATH";
	else if (error == EACCES)
		advice = "; it must be an executable file";
	log_error("cannot run '%s': %s%s", child->name, strerror(error), advice);
	child->status = status;
	return -error;
}

int
child_start(struct child *child, char **argv, const struct signals *signals, bool stdout_to_stderr)
{
	pid_t parent = getpid(), pid;
	int report[2], error = 0;
	sigset_t missed;

	*child = (struct child){ .signals = signals, .name = argv[0], .first_argument = argv[1] };
	descendants_list(NULL, &child->strangers);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	if (pipe2(report, O_CLOEXEC) < 0)
		return refuse(child, errno, EXIT_FAILURE);
	sigpending(&missed);
	pid = fork();
	if (pid == 0) {
		/* The nearest thing to forwarding SIGKILL. */
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		if (getppid() == parent)
			error = become_command(argv, signals, &missed, stdout_to_stderr);
		write_all(report[1], &error, sizeof(error));
		_exit(EXIT_CANNOT_RUN);
	}
	closep(&report[1]);
	if (pid < 0 || read(report[0], &error, sizeof(error)) < 0)
		error = errno;
	closep(&report[0]);
	if (error == 0) {
		child->pid = pid;
		return 0;
	}
	if (pid < 0)
		return refuse(child, error, EXIT_FAILURE);
	waitpid(pid, NULL, 0);
	return refuse(child, error,
		      error == ENOENT || error == ENOTDIR ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

void
child_deinit(struct child *child)
{
	process_list_deinit(&child->strangers);
}

/* Returns how many there are. Signal 0 only counts. */
static size_t
signal_family(const struct child *child, int number)
{
	CLEANUP(process_list_deinit) struct process_list family = { 0 };

	if (descendants_list(&child->strangers, &family) < 0)
		return child->pid > 0 && kill(child->pid, number) == 0;
	for (size_t i = 0; i < family.count; i++)
		kill(family.items[i].pid, number);
	return family.count;
}

size_t
child_count_survivors(const struct child *child)
{
	return signal_family(child, 0);
}

void
child_terminate(struct child *child)
{
	if (child->state != CHILD_LEFT_ALONE || child->done)
		return;
	child->state = CHILD_TERMINATED;
	child->deadline_ns = monotonic_ns() + GRACE_NS;
	signal_family(child, SIGTERM);
	signal_family(child, SIGCONT);
}

static bool
child_got_it_too(const struct child *child, const struct signalfd_siginfo *info)
{
	if ((pid_t)info->ssi_pid == child->pid) /* kill(0, ...) */
		return true;
	/* A terminal signals its whole foreground group, but tells only the leader of a hangup. */
	if (info->ssi_signo == SIGHUP && getsid(0) == getpid())
		return false;
	return info->ssi_code == SI_KERNEL && getpgid(child->pid) == getpgrp();
}

static void
forward_signals(struct child *child)
{
	struct signalfd_siginfo info;

	while (read(child->signals->request_fd, &info, sizeof(info)) == sizeof(info)) {
		child->last_signal = (int)info.ssi_signo;
		if (child->pid > 0 && !child_got_it_too(child, &info))
			kill(child->pid, child->last_signal);
	}
}

static void
note_exit(struct child *child, int status)
{
	child->status =
		WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
	/* A wrapper that the user has ended rarely takes its children along. */
	if (child->last_signal == SIGTERM ||
	    (child->last_signal != 0 && child->status == EXIT_SIGNAL_BASE + child->last_signal))
		child_terminate(child);
}

static void
collect_exits(struct child *child)
{
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	while (read(child->signals->child_fd, &info, sizeof(info)) > 0)
		continue;
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (pid != child->pid)
			continue;
		/* The Ctrl-C that ended it may have come since we looked. */
		child->pid = 0;
		forward_signals(child);
		note_exit(child, status);
	}
}

void
child_update(struct child *child)
{
	forward_signals(child);
	collect_exits(child);
	if (child->state == CHILD_LEFT_ALONE) {
		child->done = child->pid == 0;
		return;
	}
	if (monotonic_ns() >= child->deadline_ns) {
		if (child->state == CHILD_KILLED) {
			log_warning("a process of '%s' has survived SIGKILL", child->name);
			child->done = true;
			return;
		}
		child->state = CHILD_KILLED;
		child->deadline_ns = monotonic_ns() + GRACE_NS;
	}
	/* Killing each time catches what was forked in between. */
	child->done = signal_family(child, child->state == CHILD_KILLED ? SIGKILL : 0) == 0 &&
		      child->pid == 0;
}

uint64_t
child_deadline(const struct child *child)
{
	return child->state == CHILD_LEFT_ALONE ? NO_DEADLINE : child->deadline_ns;
}
