/* The condition that a producer dies without saying goodbye. See "Goodbye" in ipc/shm.h. */
#include <signal.h>

#include "base/clock.h"
#include "base/io.h"
#include "daemon/live/live_private.h"

/* PF_EXITING in the kernel's sched.h. It is set before a process's descriptors are closed. */
#define FLAG_EXITING 0x4U
#define FIELDS_BEFORE_FLAGS 6

/* A process also hangs up by exec, or by closing descriptors that it does not know. */
static bool
lives_on(const struct producer *producer)
{
	char path[64], stat[512];
	const char *field;

	snprintf(path, sizeof(path), "/proc/%d/stat", producer->identity.pid);
	field = read_text_file(path, stat, sizeof(stat)) > 0 ? strrchr(stat, ')') : NULL;
	if (!field)
		return kill(producer->identity.pid, 0) == 0 || errno == EPERM;
	for (int i = 0; field && i <= FIELDS_BEFORE_FLAGS; i++)
		field = strchr(field + 1, ' ');
	return field && !(strtoul(field, NULL, 10) & FLAG_EXITING);
}

void
live_note_hang_up(struct producer *producer)
{
	const struct live *live = producer->daemon->live;
	const struct shm_names *shared = producer->names.shared;
	uint64_t now_ns = boottime_ns();

	if (!live_watches(live, CONDITION_PRODUCER_DIED) || !shared ||
	    __atomic_load_n(&shared->goodbye, __ATOMIC_RELAXED) != SHM_GOODBYE_OWED ||
	    lives_on(producer))
		return;
	for (struct watch *watch = live->watches; watch; watch = watch->next)
		if (watch->config.when.kind == CONDITION_PRODUCER_DIED &&
		    watch_covers_app(watch, producer->identity.name))
			watch_report(watch,
				     (struct sighting){ .since_ns = now_ns,
							.at_ns = now_ns,
							.producer = producer,
							.pid = producer->identity.pid,
							.app = producer->identity.name },
				     "died without saying goodbye");
}
