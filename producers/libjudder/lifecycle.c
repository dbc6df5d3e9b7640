#include "producers/libjudder/lifecycle.h"

#include <pthread.h>

#include "producers/libjudder/link.h"
#include "producers/libjudder/lock.h"
#include "producers/libjudder/watcher.h"
#include "producers/libjudder/writer.h"

static pthread_key_t exit_key;
static bool has_exit_key;
static bool fork_has_entered;

/* An event from a later destructor sets the key again, and brings us back here. */
static void
on_thread_exit(void *unused)
{
	writer_enter();
	library_lock();
	writer_retire();
	watcher_thread_exits();
	library_unlock();
	writer_leave();
}

static void
before_fork(void)
{
	/* Other fork handlers run while we hold the lock, and may be traced. */
	bool has_entered = writer_enter();

	library_lock();
	fork_has_entered = has_entered;
}

static void
after_fork(void)
{
	bool has_entered = fork_has_entered;

	library_unlock();
	if (has_entered)
		writer_leave();
}

static void
after_fork_in_child(void)
{
	library_forget_waiters();
	link_forget();
	watcher_forget();
	writer_forget_all();
	after_fork();
}

static __attribute__((constructor)) void
on_load(void)
{
	has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
	pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

bool
lifecycle_watch_thread(void)
{
	return has_exit_key && pthread_setspecific(exit_key, &exit_key) == 0;
}
