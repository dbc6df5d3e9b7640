#include "cli/top/waiting.h"

#include <signal.h>

#include "base/clock.h"
#include "base/macros.h"

static const int endings[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM };
static const int of_screen[] = { SIGTSTP, SIGCONT, SIGWINCH };

static volatile sig_atomic_t has_come[NSIG], has_news;
static sigset_t caught;

static void
on_signal(int number)
{
	has_come[number] = has_news = true;
}

static void
catch_each(const int *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct sigaction before;

		sigaction(numbers[i], NULL, &before);
		/* Respect nohup, and a shell without job control. */
		if (before.sa_handler == SIG_IGN && (numbers[i] == SIGHUP || numbers[i] == SIGTSTP))
			continue;
		sigaction(numbers[i], &(struct sigaction){ .sa_handler = on_signal }, NULL);
		sigaddset(&caught, numbers[i]);
	}
}

void
top_signals_catch(bool has_screen)
{
	sigemptyset(&caught);
	catch_each(endings, ARRAY_SIZE(endings));
	if (has_screen)
		catch_each(of_screen, ARRAY_SIZE(of_screen));
	sigprocmask(SIG_UNBLOCK, &caught, NULL);
}

void
top_signals_release(void)
{
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&caught, number) == 1)
			signal(number, SIG_DFL);
}

bool
top_is_asked_to_end(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (has_come[endings[i]])
			return true;
	return false;
}

bool
top_signal_take(int number)
{
	if (!has_come[number])
		return false;
	has_come[number] = false;
	return true;
}

void
top_wait(struct pollfd *fds, size_t count, uint64_t deadline_ns)
{
	uint64_t now_ns = monotonic_ns();
	struct timespec timeout = timespec_from_ns(deadline_ns - MIN(now_ns, deadline_ns));
	sigset_t before;

	/* One that came between the check and the wait would go unseen for an interval. */
	sigprocmask(SIG_BLOCK, &caught, &before);
	if (!has_news)
		ppoll(fds, count, &timeout, &before);
	has_news = false;
	sigprocmask(SIG_SETMASK, &before, NULL);
}
