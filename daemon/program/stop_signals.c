#include "daemon/program/stop_signals.h"

#include <errno.h>
#include <signal.h>

#include "base/macros.h"

static const int numbers[] = { SIGTERM, SIGINT };

int
stop_signals_init(struct stop_signals *signals, struct event_base *events,
		  event_callback_fn on_stop, void *data)
{
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		signals->events[i] = evsignal_new(events, numbers[i], on_stop, data);
		if (!signals->events[i] || event_add(signals->events[i], NULL) < 0)
			return -ENOMEM;
	}
	return 0;
}

void
stop_signals_deinit(struct stop_signals *signals)
{
	sigset_t blocked;

	/* libevent puts back the default action, which kills. */
	sigemptyset(&blocked);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaddset(&blocked, numbers[i]);
	pthread_sigmask(SIG_BLOCK, &blocked, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		if (signals->events[i])
			event_free(signals->events[i]);
		signals->events[i] = NULL;
		signal(numbers[i], SIG_IGN);
	}
}
