#include "producers/libjudder/lifecycle.h"

#include <errno.h>
#include <pthread.h>

#include "producers/libjudder/lead.h"
#include "producers/libjudder/link.h"
#include "producers/libjudder/lock.h"
#include "producers/libjudder/names.h"
#include "producers/libjudder/thread_clocks.h"
#include "producers/libjudder/watcher.h"
#include "producers/libjudder/writer.h"

static pthread_key_t exit_key;
static bool has_exit_key;
static __thread bool fork_has_entered __attribute__((tls_model("initial-exec")));

/* An event from a later destructor sets the key again, and brings us back here. */
static void
on_thread_exit(void *unused)
{
	writer_enter();
	library_lock();
	writer_retire();
	watcher_thread_exits();
	library_unlock();
	thread_clocks_forget();
	writer_leave();
}

/*
 * This takes no lock: the app's own fork handlers may wait for a thread that waits for ours. It
 * only keeps those handlers from tracing into the parent's buffer from the child.
 */
static void
before_fork(void)
{
	fork_has_entered = writer_enter();
}

static void
after_fork(void)
{
	if (fork_has_entered)
		writer_leave();
}

static void
after_fork_in_child(void)
{
	int saved_errno = errno;
	bool is_torn;

	/* A signal handler that interrupted the library: what it would return to must stay as it
	 * is. */
	if (!fork_has_entered)
		return;
	/* What another thread was changing may be half freed, and is then leaked instead. */
	is_torn = library_reset_lock();
	names_recover();
	link_forget(is_torn);
	watcher_forget(is_torn);
	writer_forget_all(is_torn);
	thread_clocks_forget();
	lead_forget();
	writer_leave();
	errno = saved_errno;
}

static __attribute__((constructor)) void
on_load(void)
{
	has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
	pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

static __attribute__((destructor)) void
on_process_exit(void)
{
	names_say_goodbye();
}

bool
lifecycle_watch_thread(void)
{
	return has_exit_key && pthread_setspecific(exit_key, &exit_key) == 0;
}
