#include "daemon/recovery/recovery.h"

#include <event2/event.h>
#include <inttypes.h>
#include <stdarg.h>
#include <utlist.h>

#include "base/text.h"
#include "base/thread.h"
#include "daemon/doorbell.h"
#include "daemon/exporter.h"
#include "daemon/own_work.h"
#include "daemon/recovery/leftovers.h"
#include "daemon/recovery/salvage.h"
#include "daemon/service/journal.h"
#include "daemon/store/store.h"

/* A ring that so many daemons died over may be what killed them. */
#define TRIES_MAX 3
/* A crash loop must not spend the budgets that the triggers need. */
#define CRASHES_PER_HOUR 5
#define STATE_NAME "recovery"
#define RETRY_FIRST_NS NS_PER_MINUTE

struct recovery {
	struct daemon *daemon;
	struct leftovers leftovers;
	struct event *round; /* goes through them all */
	uint64_t retry_ns;
	bool is_counted; /* among this hour's crashes */

	struct leftover *current;
	struct own_task reading;
	struct exporter *exporter;

	/* While it runs, these are the reading thread's. */
	bool is_reading;
	pthread_t reader;
	int file_fd, error;
	_Atomic bool is_cancelled;
	struct salvage salvage;
	const char *snapshots;       /* the directory */
	char earlier_copy[PATH_MAX]; /* "" unless a daemon died between saving and removing the ring
				      */
	struct problem problem;
	struct doorbell done;
};

static void PRINTF_LIKE(4, 5) report(const struct recovery *recovery, enum log_level level,
				     const char *result, const char *format, ...)
{
	const char *session = recovery->current->session;
	const char *path = recovery->exporter ? exporter_result(recovery->exporter)->path
					      : recovery->earlier_copy;
	const struct log_field fields[] = {
		{ "MESSAGE_ID", MESSAGE_ID_RECOVERY },
		{ "JUDDER_SESSION", session },
		{ "JUDDER_RESULT", result },
		{ "JUDDER_PATH", path ?: "" },
		{ "JUDDER_DAMAGE", recovery->salvage.damage },
		{ 0 },
	};
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	log_with_fields(level, fields, "session '%s' from before a crash: %s", session, text);
}

struct crash_count {
	uint64_t hour_start_ns, count; /* on the store's clock */
};

static struct crash_count
count_crashes(struct daemon *daemon)
{
	autofree char *text = store_load_state(daemon, STATE_NAME);
	uint64_t now_ns = store_age_ns(daemon);
	struct crash_count crashes = { 0 };
	char *end;

	if (text) {
		crashes.hour_start_ns = MIN(strtoull(text, &end, 10), now_ns);
		crashes.count = strtoull(end, NULL, 10);
	}
	if (crashes.count == 0 || now_ns - crashes.hour_start_ns >= NS_PER_HOUR)
		return (struct crash_count){ now_ns, 0 };
	return crashes;
}

static void
count_this_crash(struct recovery *recovery)
{
	struct crash_count crashes = count_crashes(recovery->daemon);
	char text[48];

	if (recovery->is_counted)
		return;
	recovery->is_counted = true;
	snprintf(text, sizeof(text), "%" PRIu64 " %" PRIu64, crashes.hour_start_ns,
		 crashes.count + 1);
	store_save_state(recovery->daemon, STATE_NAME, text);
}

static void
schedule_round(struct recovery *recovery, uint64_t delay_ns)
{
	struct timeval delay = timeval_from_ns(delay_ns);

	event_add(recovery->round, &delay);
}

static void
give_up(struct recovery *recovery)
{
	report(recovery, LOG_LEVEL_ERROR, "unreadable", "cannot recover its ring: %s",
	       recovery->problem.text);
	if (leftover_give_up(&recovery->leftovers, recovery->current))
		log_info("that file is now %s/" UNREADABLE_NAME, recovery->leftovers.directory);
}

/* Ends the work on the current ring, which fared as `error` says, and turns to the next. */
static void
conclude(struct recovery *recovery, int error)
{
	struct leftover *leftover = recovery->current, *next = leftover->next;
	const struct salvage *salvage = &recovery->salvage;

	if (error == -EBADMSG) {
		give_up(recovery);
	} else if (error < 0) {
		report(recovery, LOG_LEVEL_WARNING, "postponed",
		       "not saved yet, and will be tried again: %s", recovery->problem.text);
	} else {
		if (salvage->n_events == 0)
			report(recovery, LOG_LEVEL_INFO, "empty", "its ring held no events");
		else if (recovery->earlier_copy[0])
			report(recovery, LOG_LEVEL_INFO, "saved", "its ring is already saved as %s",
			       recovery->earlier_copy);
		else
			report(recovery, LOG_LEVEL_WARNING, "saved",
			       "recovered %" PRIu64 " event%s%s%s", salvage->n_events,
			       text_plural(salvage->n_events),
			       salvage->damage[0] ? " from a damaged ring: " : "", salvage->damage);
		leftover_remove(&recovery->leftovers, leftover);
	}
	exporter_free(STEAL(recovery->exporter));
	salvage_deinit(&recovery->salvage);
	recovery->earlier_copy[0] = '\0';
	recovery->current = next;
}

/* No other ring of that session ends on the same nanosecond. */
static void
find_earlier_copy(struct recovery *recovery)
{
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };

	catalog_read(&catalog, recovery->snapshots);
	ARRAY_FOR_EACH (entry, &catalog.entries)
		if (entry->label.incident.kind == INCIDENT_RECOVERED &&
		    entry->label.incident.at_ns == recovery->salvage.session.stopped.boottime_ns &&
		    strcmp(entry->label.session, recovery->current->session) == 0)
			snprintf(recovery->earlier_copy, sizeof(recovery->earlier_copy), "%s/%s",
				 recovery->snapshots, entry->label.file_name);
}

static void *
read_ring(void *data)
{
	struct recovery *recovery = data;

	thread_step_back("judderd-recover");
	recovery->error = salvage_read(&recovery->salvage, recovery->file_fd,
				       &recovery->is_cancelled, &recovery->problem);
	if (recovery->error == 0 && recovery->salvage.n_events > 0)
		find_earlier_copy(recovery);
	doorbell_ring(&recovery->done);
	return NULL;
}

/* The try counts before the file is read, in case that is the daemon's end. */
static int
start_reading(struct recovery *recovery)
{
	struct leftover *leftover = recovery->current;
	int r;

	if (leftover->n_tries >= TRIES_MAX)
		return problem_set(&recovery->problem, -EBADMSG,
				   "judderd died each of the %d times that it tried", TRIES_MAX);
	r = store_check_room(recovery->daemon, INCIDENT_RECOVERED, &recovery->problem);
	if (r < 0)
		return r;
	r = recovery->file_fd = leftover_open(&recovery->leftovers, leftover);
	if (r >= 0)
		r = leftover_set_tries(&recovery->leftovers, leftover, leftover->n_tries + 1);
	if (r == 0 && (r = thread_start(&recovery->reader, read_ring, recovery)) < 0)
		leftover_set_tries(&recovery->leftovers, leftover, leftover->n_tries - 1);
	recovery->is_reading = r == 0;
	if (r == 0) {
		own_work_begin(recovery->daemon, &recovery->reading, "recovering a session");
		return 0;
	}
	closep(&recovery->file_fd);
	/* Only a shortage passes. */
	return problem_set(&recovery->problem,
			   r == -ELOOP || r == -ENOENT || r == -ENXIO || r == -EACCES ? -EBADMSG
										      : r,
			   "%s", strerror(-r));
}

static void
go_on(struct recovery *recovery)
{
	int r;

	while (recovery->current && (r = start_reading(recovery)) < 0)
		conclude(recovery, r);
	if (recovery->current || !recovery->leftovers.list)
		return;
	recovery->retry_ns = MIN(MAX(2 * recovery->retry_ns, RETRY_FIRST_NS), NS_PER_DAY);
	schedule_round(recovery, recovery->retry_ns);
}

/* The daemon has lived through it, so it does not count against the ring. */
static void
take_back_try(struct recovery *recovery)
{
	leftover_set_tries(&recovery->leftovers, recovery->current, recovery->current->n_tries - 1);
}

static void
end_try(struct recovery *recovery, int error)
{
	take_back_try(recovery);
	conclude(recovery, error);
	go_on(recovery);
}

static void
on_saved(void *data, int error)
{
	struct recovery *recovery = data;

	if (error < 0)
		exporter_explain(recovery->exporter, error, &recovery->problem);
	end_try(recovery, error);
}

static int
start_saving(struct recovery *recovery)
{
	struct salvage *salvage = &recovery->salvage;
	struct session *session = &salvage->session;
	struct exporter_options options = { .incident.kind = INCIDENT_RECOVERED,
					    .pipe_fd = -1,
					    .on_done = on_saved,
					    .data = recovery };
	struct chunk_list chunks = salvage->chunks;
	int r;

	snprintf(options.incident.detail, sizeof(options.incident.detail),
		 "judderd did not stop cleanly%s%s%s",
		 salvage->is_from_another_boot ? ", in an earlier boot" : "",
		 salvage->damage[0] ? "; its ring was damaged: " : "", salvage->damage);
	if (salvage->is_from_another_boot)
		options.incident.earlier_boot_wall_ns = MAX(session->stopped.realtime_ns, 1);
	session->daemon = recovery->daemon;
	text_copy(session->config.name, sizeof(session->config.name), recovery->current->session);
	count_this_crash(recovery);
	r = exporter_new(session, &options, &recovery->exporter);
	if (r == 0) {
		salvage->chunks = (struct chunk_list){ 0 };
		r = exporter_finish(recovery->exporter, chunks, session);
	}
	return r < 0 ? exporter_explain(recovery->exporter, r, &recovery->problem) : 0;
}

static void
join_reader(struct recovery *recovery)
{
	pthread_join(recovery->reader, NULL);
	recovery->is_reading = false;
	own_work_end(recovery->daemon, &recovery->reading);
	closep(&recovery->file_fd);
}

static void
on_read(void *data)
{
	struct recovery *recovery = data;
	int r;

	join_reader(recovery);
	if (recovery->error < 0 || recovery->salvage.n_events == 0 || recovery->earlier_copy[0])
		end_try(recovery, recovery->error);
	else if ((r = start_saving(recovery)) < 0)
		end_try(recovery, r);
}

static void
on_round(evutil_socket_t fd, short what, void *data)
{
	struct recovery *recovery = data;
	struct crash_count crashes = count_crashes(recovery->daemon);
	uint64_t passed_ns = store_age_ns(recovery->daemon) - crashes.hour_start_ns;
	uint64_t wait_ns = NS_PER_HOUR - MIN(passed_ns, NS_PER_HOUR);

	if (recovery->is_counted || crashes.count < CRASHES_PER_HOUR) {
		recovery->current = recovery->leftovers.list;
		go_on(recovery);
		return;
	}
	DL_FOREACH (recovery->leftovers.list, recovery->current)
		report(recovery, LOG_LEVEL_WARNING, "postponed",
		       "will be saved in %s, since there have been %d recoveries within the hour",
		       format_duration(wait_ns).text, CRASHES_PER_HOUR);
	schedule_round(recovery, wait_ns);
}

int
recovery_start(struct daemon *daemon)
{
	struct recovery *recovery = daemon->recovery = calloc(1, sizeof(*recovery));
	struct store_status store;

	if (!recovery)
		return -ENOMEM;
	recovery->daemon = daemon;
	recovery->snapshots = store_status(daemon, &store) ? store.directory : "";
	recovery->file_fd = -1;
	leftovers_gather(&recovery->leftovers, daemon->runtime_dir);
	if (!recovery->leftovers.list)
		return 0;
	recovery->round = evtimer_new(daemon->events, on_round, recovery);
	if (!recovery->round)
		return -ENOMEM;
	schedule_round(recovery, 0);
	return doorbell_init(&recovery->done, daemon->events, on_read, recovery);
}

void
recovery_stop(struct daemon *daemon)
{
	autofree struct recovery *recovery = STEAL(daemon->recovery);

	if (!recovery)
		return;
	recovery->is_cancelled = true;
	if (recovery->is_reading)
		join_reader(recovery);
	/* It may be past the point where it can be cancelled, and must not be saved twice. */
	if (recovery->exporter && exporter_abort(recovery->exporter))
		conclude(recovery, 0);
	else if (recovery->current)
		take_back_try(recovery);
	exporter_free(recovery->exporter);
	salvage_deinit(&recovery->salvage);
	leftovers_deinit(&recovery->leftovers);
	doorbell_deinit(&recovery->done);
	if (recovery->round)
		event_free(recovery->round);
}

void
recovery_retry(struct daemon *daemon)
{
	struct recovery *recovery = daemon->recovery;

	if (recovery && recovery->leftovers.list && !recovery->current)
		schedule_round(recovery, 0);
}

bool
recovery_make_room(struct daemon *daemon, uint64_t buffer_bytes)
{
	struct recovery *recovery = daemon->recovery;

	return recovery && leftovers_make_room(&recovery->leftovers, recovery->current,
					       buffer_bytes + RING_PAGE_BYTES);
}
