#include "daemon/own_work.h"

#include <utlist.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "daemon/live/live.h"

#define HISTORY_MAX 1024

struct own_work_log {
	struct own_task *tasks;
	uint64_t n_ended; /* ever */
	struct own_work ended[HISTORY_MAX];
};

int
own_work_start(struct daemon *daemon)
{
	daemon->own_work = calloc(1, sizeof(*daemon->own_work));
	return daemon->own_work ? 0 : -ENOMEM;
}

void
own_work_stop(struct daemon *daemon)
{
	free(STEAL(daemon->own_work));
}

void
own_work_note(struct daemon *daemon, const char *name, uint64_t begin_ns, uint64_t end_ns)
{
	struct own_work *work = &daemon->own_work->ended[daemon->own_work->n_ended++ % HISTORY_MAX];

	*work = (struct own_work){ .begin_ns = begin_ns, .end_ns = MAX(end_ns, begin_ns + 1) };
	text_copy(work->name, sizeof(work->name), name);
	live_note_work(daemon, work);
}

void
own_work_begin(struct daemon *daemon, struct own_task *task, const char *name)
{
	task->work = (struct own_work){ .begin_ns = boottime_ns() };
	text_copy(task->work.name, sizeof(task->work.name), name);
	DL_APPEND(daemon->own_work->tasks, task);
	live_note_work(daemon, &task->work);
}

void
own_work_end(struct daemon *daemon, struct own_task *task)
{
	if (!task->work.begin_ns)
		return;
	DL_DELETE(daemon->own_work->tasks, task);
	own_work_note(daemon, task->work.name, task->work.begin_ns, boottime_ns());
	task->work.begin_ns = 0;
}

int
own_work_copy_ended(const struct daemon *daemon, uint64_t *cursor, struct own_work_list *list)
{
	const struct own_work_log *log = daemon->own_work;

	list->spans.count = 0;
	*cursor = MAX(*cursor, log->n_ended - MIN(log->n_ended, HISTORY_MAX));
	for (; *cursor < log->n_ended; ++*cursor)
		if (ARRAY_APPEND(&list->spans, log->ended[*cursor % HISTORY_MAX]) < 0)
			return -ENOMEM;
	return 0;
}

int
own_work_add_unfinished(const struct daemon *daemon, struct own_work_list *list)
{
	const struct own_task *task;

	DL_FOREACH (daemon->own_work->tasks, task)
		if (ARRAY_APPEND(&list->spans, task->work) < 0)
			return -ENOMEM;
	return 0;
}
