/* The tracer's commands that do to a process what the library must survive. */
#include <errno.h>
#include <judder.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/macros.h"
#include "tests/integration/programs/tracer.h"

/* Gives the child's pid. */
COMMAND(fork_inside_span)
{
	int status = -1;
	pid_t child;

	{
		JUDDER_SCOPE("gfx", "around fork");
		child = fork();
		JUDDER_INSTANT_DYNAMIC("gfx", child ? "parent" : "child");
	}
	if (child == 0)
		_exit((int)write_spans(10));
	return waitpid(child, &status, 0) == child && status == 0 ? child : -1;
}

COMMAND(exec_again)
{
	arguments[0] = (char *)"second";
	puts("0");
	fflush(stdout);
	return execv("/proc/self/exe", arguments);
}

COMMAND(die_after_event)
{
	JUDDER_BEGIN("gfx", "dying");
	JUDDER_INSTANT("gfx", "last words");
	return raise(SIGKILL);
}

COMMAND(exit_main_thread)
{
	pthread_exit(NULL);
}

/* Gives the errno that it finds after every kind of call, having set EDOM. */
COMMAND(keeps_errno)
{
	errno = EDOM;
	write_spans(100000);
	run_command("args", "");
	run_command("delta", "1");
	judder_set_state("x");
	judder_flush();
	judder_surface_free(judder_surface_new("x"));
	return errno;
}

/* As a daemon does, and then it puts sockets of its own on the same numbers. */
static int own_sockets[40][2];

COMMAND(close_all)
{
	closefrom(STDERR_FILENO + 1);
	for (size_t i = 0; i < ARRAY_SIZE(own_sockets); i++)
		if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, own_sockets[i]) < 0)
			abort();
	return 0;
}

/* The same, with a quiet pipe on the lowest numbers. */
COMMAND(close_all_for_a_pipe)
{
	closefrom(STDERR_FILENO + 1);
	return pipe(own_sockets[0]);
}

/* How many of those have been closed or written to. */
COMMAND(count_disturbed)
{
	int count = 0;
	char byte;

	for (size_t i = 0; i < 2 * ARRAY_SIZE(own_sockets); i++)
		count += read(own_sockets[i / 2][i % 2], &byte, 1) >= 0 || errno != EAGAIN;
	return count;
}

static volatile sig_atomic_t n_signals;

static void
trace_in_handler(int signal)
{
	/* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): that is the point */
	write_spans(1);
	n_signals++;
}

/* Traces until so many signals have interrupted it. Gives the number of events. */
COMMAND(interrupted)
{
	struct itimerval often = { { 0, 50 }, { 0, 50 } };
	int64_t turns = 1;

	write_spans(1);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = trace_in_handler }, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	for (; n_signals < number; turns++)
		write_spans(1);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	return 4 * (turns + n_signals);
}
