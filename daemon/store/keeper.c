#include "daemon/store/keeper.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <utlist.h>

#include "base/thread.h"
#include "daemon/doorbell.h"

#define CHANGES (IN_CLOSE_WRITE | IN_DELETE | IN_DELETE_SELF | IN_MOVE | IN_MOVE_SELF)

struct listing {
	listing_done *on_done; /* the event loop's; NULL once cancelled */
	void *data;
	struct listing *next;
};

struct keeper {
	struct memory *memory;
	struct archive *archive;
	pthread_t thread;
	bool has_thread;
	int wake_fd, changes_fd;
	atomic_uint chores;

	/* One reading serves all who asked before it began. The thread has it while is_reading. */
	struct listing *waiting, *served;
	bool is_reading;
	struct catalog catalog;
	atomic_int read_error;
	struct doorbell read_done;
};

enum {
	CHORE_LIST = CHORE_TRIM << 1,
	CHORE_STOP = CHORE_TRIM << 2
};

DEFINE_CLEANUP(struct keeper *, keeper_free)

static unsigned
wait_for_chores(struct keeper *keeper)
{
	struct pollfd fds[] = { { keeper->wake_fd, POLLIN, 0 }, { keeper->changes_fd, POLLIN, 0 } };
	unsigned chores = 0;
	char changes[4096];
	eventfd_t count;

	poll(fds, ARRAY_SIZE(fds), ms_until(memory_flush_if_due(keeper->memory)));
	eventfd_read(keeper->wake_fd, &count);
	while (read(keeper->changes_fd, changes, sizeof(changes)) > 0)
		chores = CHORE_COUNT;
	return chores | atomic_exchange(&keeper->chores, 0);
}

static void *
run(void *data)
{
	struct keeper *keeper = data;
	const char *directory = archive_directory(keeper->archive);
	unsigned chores;

	pthread_setname_np(pthread_self(), "judderd-store");
	memory_sweep(keeper->memory);
	while (!((chores = wait_for_chores(keeper)) & CHORE_STOP)) {
		if (chores & (CHORE_COUNT | CHORE_TRIM)) {
			/* Only so that the status follows what people delete; saves count afresh.
			 */
			inotify_add_watch(keeper->changes_fd, directory, CHANGES);
			archive_review(keeper->archive, chores & CHORE_TRIM);
		}
		if (chores & CHORE_LIST) {
			keeper->read_error = catalog_read(&keeper->catalog, directory);
			doorbell_ring(&keeper->read_done);
		}
	}
	memory_flush(keeper->memory);
	return NULL;
}

static void
ask(struct keeper *keeper, unsigned chores)
{
	atomic_fetch_or(&keeper->chores, chores);
	eventfd_write(keeper->wake_fd, 1);
}

void
keeper_ask(struct keeper *keeper, enum keeper_chore chore)
{
	ask(keeper, chore);
}

static void
start_reading(struct keeper *keeper)
{
	if (keeper->is_reading || !keeper->waiting)
		return;
	keeper->served = STEAL(keeper->waiting);
	keeper->is_reading = true;
	ask(keeper, CHORE_LIST);
}

static void
on_read(void *data)
{
	struct keeper *keeper = data;
	int error = keeper->read_error;

	while (keeper->served) {
		autofree struct listing *listing = keeper->served;

		keeper->served = listing->next;
		if (listing->on_done)
			listing->on_done(listing->data, error, &keeper->catalog);
	}
	catalog_deinit(&keeper->catalog);
	keeper->catalog = (struct catalog){ 0 };
	keeper->is_reading = false;
	start_reading(keeper);
}

struct listing *
keeper_list(struct keeper *keeper, listing_done *on_done, void *data)
{
	struct listing *listing = malloc(sizeof(*listing));

	if (!listing)
		return NULL;
	*listing = (struct listing){ .on_done = on_done, .data = data };
	LL_PREPEND(keeper->waiting, listing);
	start_reading(keeper);
	return listing;
}

void
listing_cancel(struct listing *listing)
{
	if (listing)
		listing->on_done = NULL;
}

int
keeper_new(struct event_base *events, struct memory *memory, struct archive *archive,
	   struct keeper **out)
{
	CLEANUP(keeper_freep) struct keeper *keeper = calloc(1, sizeof(*keeper));
	int r;

	if (!keeper)
		return -ENOMEM;
	keeper->memory = memory;
	keeper->archive = archive;
	keeper->changes_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	keeper->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (keeper->wake_fd < 0)
		return -errno;
	r = doorbell_init(&keeper->read_done, events, on_read, keeper);
	if (r == 0)
		r = thread_start(&keeper->thread, run, keeper);
	keeper->has_thread = r == 0;
	if (r == 0)
		*out = STEAL(keeper);
	return r;
}

void
keeper_free(struct keeper *keeper)
{
	struct listing *listing, *next;

	if (!keeper)
		return;
	if (keeper->has_thread) {
		ask(keeper, CHORE_STOP);
		pthread_join(keeper->thread, NULL);
	}
	LL_CONCAT(keeper->waiting, keeper->served);
	LL_FOREACH_SAFE (keeper->waiting, listing, next)
		free(listing);
	catalog_deinit(&keeper->catalog);
	doorbell_deinit(&keeper->read_done);
	closep(&keeper->changes_fd);
	closep(&keeper->wake_fd);
	free(keeper);
}
