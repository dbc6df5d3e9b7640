#include "cli/signals.h"

#include <string.h>
#include <sys/signalfd.h>

#include "base/cleanup.h"
#include "base/log.h"

static bool
is_ignored(int number)
{
	struct sigaction action;

	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static int
watch(const sigset_t *set)
{
	sigprocmask(SIG_BLOCK, set, NULL);
	return signalfd(-1, set, SFD_CLOEXEC | SFD_NONBLOCK);
}

int
signals_init(struct signals *signals)
{
	static const int requests[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };
	sigset_t set;

	sigprocmask(SIG_BLOCK, NULL, &signals->original_mask);
	/* While SIGCHLD is ignored, a child's exit status is thrown away. */
	signals->child_was_ignored = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	signals->child_fd = watch(&set);

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		sigaddset(&set, requests[i]);
	/* Respect nohup. A script's `&` ignores SIGINT too, but its `kill -INT` is still meant. */
	if (is_ignored(SIGHUP))
		sigdelset(&set, SIGHUP);
	signals->request_fd = watch(&set);

	if (signals->child_fd >= 0 && signals->request_fd >= 0)
		return 0;
	log_error("cannot watch for signals: %s", strerror(errno));
	return -errno;
}

void
signals_deinit(struct signals *signals)
{
	closep(&signals->request_fd);
	closep(&signals->child_fd);
}

void
signals_restore(const struct signals *signals)
{
	if (signals->child_was_ignored)
		signal(SIGCHLD, SIG_IGN);
	sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
}
