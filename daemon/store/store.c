#include "daemon/store/store.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <utlist.h>

#include "base/thread.h"
#include "daemon/config.h"
#include "daemon/store/memory.h"

struct store {
	struct memory *memory;
	struct store_listener *listeners;
	pthread_t thread;
	bool has_thread;
	_Atomic bool is_stopping;
	int wake_fd;
};

static void *
run_keeper(void *data)
{
	struct store *store = data;
	eventfd_t count;

	pthread_setname_np(pthread_self(), "judderd-store");
	while (!store->is_stopping) {
		poll(&(struct pollfd){ store->wake_fd, POLLIN, 0 }, 1,
		     ms_until(memory_flush_if_due(store->memory)));
		eventfd_read(store->wake_fd, &count);
	}
	memory_flush(store->memory);
	return NULL;
}

int
store_start(struct daemon *daemon)
{
	struct store *store = daemon->store = calloc(1, sizeof(*store));
	int r;

	if (!store)
		return -ENOMEM;
	store->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	r = store->wake_fd < 0 ? -errno : memory_open(daemon->state_dir, &store->memory);
	if (r < 0 || !daemon->state_dir)
		return r;
	store_configure(daemon);
	r = thread_start(&store->thread, run_keeper, store);
	store->has_thread = r == 0;
	return r;
}

void
store_stop(struct daemon *daemon)
{
	autofree struct store *store = STEAL(daemon->store);

	if (!store)
		return;
	if (store->has_thread) {
		store->is_stopping = true;
		eventfd_write(store->wake_fd, 1);
		pthread_join(store->thread, NULL);
	}
	memory_free(store->memory);
	closep(&store->wake_fd);
}

void
store_configure(struct daemon *daemon)
{
	uint64_t horizon_ns = NS_PER_DAY + NS_PER_HOUR;

	for (size_t i = 0; i < daemon->config->n_triggers; i++)
		horizon_ns = MAX(horizon_ns, daemon->config->triggers[i].cooldown_ns);
	memory_set_horizon(daemon->store->memory, horizon_ns);
}

uint64_t
store_age_ns(const struct daemon *daemon)
{
	return memory_age_ns(daemon->store->memory);
}

char *
store_load_state(struct daemon *daemon, const char *name)
{
	return memory_get(daemon->store->memory, name);
}

void
store_save_state(struct daemon *daemon, const char *name, const char *text)
{
	if (memory_set(daemon->store->memory, name, text))
		eventfd_write(daemon->store->wake_fd, 1);
}

int
store_check_room(const struct daemon *daemon, enum incident_kind kind, struct problem *why)
{
	return daemon->state_dir ? 0
				 : problem_set(why, -ENOENT, "this judderd has no state directory");
}

void
store_listen(struct daemon *daemon, struct store_listener *listener)
{
	LL_APPEND(daemon->store->listeners, listener);
}

void
store_unlisten(struct daemon *daemon, struct store_listener *listener)
{
	if (daemon->store && daemon->store->listeners)
		LL_DELETE(daemon->store->listeners, listener);
}

void
store_announce(struct daemon *daemon, const char *session, const char *path,
	       const struct incident *incident)
{
	struct store_listener *listener, *next;

	LL_FOREACH_SAFE (daemon->store->listeners, listener, next)
		listener->on_saved(listener, session, path, incident);
}
