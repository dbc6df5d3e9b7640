/*
 * The thread collects a poll's records in `batch`, moves them to `outbox` under the lock and
 * signals an eventfd. Stopping never waits for a poll, which may be stuck in a driver: the thread
 * is then detached, and frees everything when the poll returns.
 *
 * A poll that ends soon after a beat does not signal, as the loop is about to wake anyway.
 */
#include "daemon/sources/polled_source.h"

#include <event2/event.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <utlist.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/frame_events.h"
#include "base/macros.h"
#include "base/thread.h"
#include "base/usual_length.h"
#include "daemon/sources/beat.h"
#include "daemon/sources/suspend_watch.h"

/* Polling pauses while the event loop has this many polls' records to take. */
#define MAX_UNDELIVERED_POLLS 1024

/* A source that polls faster than this does not wake the event loop each time. */
#define DELIVERY_PERIOD_NS (50 * NS_PER_MS)
/* A far host gets two periods' records at a time, if those take no longer than this. */
#define FAR_DELIVERY_PERIOD_NS (200 * NS_PER_MS)

#define STUCK_NS (2 * NS_PER_S)
/* A poll's delay is added to a later time than it was counted from. */
#define DUE_SLACK_NS (10 * NS_PER_MS)

struct record {
	struct record *prev, *next;
	enum {
		KIND_VSYNC,
		KIND_SAMPLE,
		KIND_SPAN
	} kind;
	union {
		struct source_vsync vsync;
		struct source_sample sample;
		struct source_span span;
	};
	char strings[];
};

struct polled_source {
	const struct polled_source_type *type;
	struct source_host *host;
	int doorbell;
	struct event *doorbell_event, *wake_event, *beat_event;
	pthread_t thread;
	struct suspend_watch suspends;
	bool is_delivering;

	/* The thread's. */
	void *state;
	struct source_host thread_host;
	struct record *batch;
	uint64_t rang_ns, usual_poll_ns;

	pthread_mutex_t lock; /* for all below */
	pthread_cond_t changed;
	struct record *outbox;
	unsigned undelivered_polls;
	struct source_status status;
	uint64_t period_ns, beat_ns, rendered_ns, poll_began_ns;
	bool polling, stopping, is_woken;
};

static struct record *
add_record(struct source_host *thread_host, size_t strings_size)
{
	struct polled_source *source = CONTAINER_OF(thread_host, struct polled_source, thread_host);
	struct record *record = calloc(1, sizeof(*record) + strings_size);

	if (record)
		DL_APPEND(source->batch, record);
	return record;
}

/* Copies *text to `room` and points it there. Returns the room that is left. */
static char *
keep_string(char *room, const char **text)
{
	size_t size = strlen(*text) + 1;

	*text = memcpy(room, *text, size);
	return room + size;
}

static void
collect_vsync(struct source_host *thread_host, const struct source_vsync *vsync)
{
	struct record *record = add_record(thread_host, strlen(vsync->output) + 1);

	if (!record)
		return;
	record->kind = KIND_VSYNC;
	record->vsync = *vsync;
	keep_string(record->strings, &record->vsync.output);
}

static void
collect_sample(struct source_host *thread_host, const struct source_sample *sample)
{
	size_t size = strlen(sample->process) + strlen(sample->name) + strlen(sample->unit) + 3;
	struct record *record = add_record(thread_host, size);
	char *room;

	if (!record)
		return;
	record->kind = KIND_SAMPLE;
	record->sample = *sample;
	room = keep_string(record->strings, &record->sample.process);
	room = keep_string(room, &record->sample.name);
	keep_string(room, &record->sample.unit);
}

static void
collect_span(struct source_host *thread_host, const struct source_span *span)
{
	struct source_span kept = *span;
	const char **texts[4 + SOURCE_SPAN_ARGS_MAX] = { &kept.process, &kept.category, &kept.lane,
							 &kept.name };
	size_t n_texts = 4, size = 0;
	struct record *record;
	char *room;

	for (size_t i = 0; i < kept.n_args; i++) {
		if (kept.args[i].type == TRACE_ARG_STRING)
			texts[n_texts++] = &kept.args[i].string_value;
	}
	for (size_t i = 0; i < n_texts; i++)
		size += strlen(*texts[i]) + 1;
	record = add_record(thread_host, size);
	if (!record)
		return;
	room = record->strings;
	for (size_t i = 0; i < n_texts; i++)
		room = keep_string(room, texts[i]);
	record->kind = KIND_SPAN;
	record->span = kept;
}

static void
free_records(struct record *records)
{
	struct record *record, *next;

	DL_FOREACH_SAFE (records, record, next)
		free(record);
}

static void
deliver_sample(struct polled_source *source, const struct source_sample *sample)
{
	if (sample->kind != SOURCE_INTERVAL ||
	    !suspend_watch_may_span(&source->suspends, sample->since_ns, sample->at_ns))
		source->host->sample(source->host, sample);
}

void
polled_source_collect(void *handle)
{
	struct polled_source *source = handle;
	struct record *records, *record;

	/* Newer records would overtake those that the outer call still holds. */
	if (source->is_delivering)
		return;
	pthread_mutex_lock(&source->lock);
	records = STEAL(source->outbox);
	if (source->undelivered_polls == MAX_UNDELIVERED_POLLS)
		pthread_cond_signal(&source->changed);
	source->undelivered_polls = 0;
	pthread_mutex_unlock(&source->lock);

	/* Checked here, because a trace puts the suspend where the event loop noticed it. */
	suspend_watch_check(&source->suspends);
	source->is_delivering = true;
	DL_FOREACH (records, record) {
		if (record->kind == KIND_VSYNC)
			source->host->vsync(source->host, &record->vsync);
		else if (record->kind == KIND_SAMPLE)
			deliver_sample(source, &record->sample);
		else if (source->host->span)
			source->host->span(source->host, &record->span);
	}
	source->is_delivering = false;
	free_records(records);
}

static void
on_doorbell(evutil_socket_t doorbell, short what, void *handle)
{
	eventfd_t rings;

	eventfd_read(doorbell, &rings);
	polled_source_collect(handle);
}

/* When the beat ends, the timer fires once more, as records may be waiting for it. */
static void
await_beat(struct polled_source *source)
{
	if (source->host->beat_ns)
		beat_timer_add(source->beat_event, source->host->beat_ns, 0);
}

static void
on_beat(evutil_socket_t unused, short what, void *handle)
{
	await_beat(handle);
	polled_source_collect(handle);
}

static void
on_wake_set(evutil_socket_t set, short what, void *handle)
{
	struct epoll_event fired[16];

	if (epoll_wait(set, fired, ARRAY_SIZE(fired), 0) > 0)
		polled_source_wake(handle);
}

static int
watch_wake_set(struct polled_source *source)
{
	if (!source->type->wake_set)
		return 0;
	source->wake_event = event_new(source->host->events, source->type->wake_set(source->state),
				       EV_READ | EV_PERSIST, on_wake_set, source);
	return source->wake_event && event_add(source->wake_event, NULL) == 0 ? 0 : -ENOMEM;
}

static void
polled_source_free(struct polled_source *source)
{
	if (source->wake_event)
		event_free(source->wake_event);
	if (source->state)
		source->type->close(source->state);
	if (source->doorbell_event)
		event_free(source->doorbell_event);
	if (source->beat_event)
		event_free(source->beat_event);
	closep(&source->doorbell);
	free_records(source->batch);
	free_records(source->outbox);
	pthread_cond_destroy(&source->changed);
	pthread_mutex_destroy(&source->lock);
	free(source->state);
	free(source);
}
DEFINE_CLEANUP(struct polled_source *, polled_source_free)

/* False if the source was stopped instead. */
static bool
await_turn(struct polled_source *source, uint64_t due_ns)
{
	struct timespec due = timespec_from_ns(due_ns);
	bool polling;

	pthread_mutex_lock(&source->lock);
	while (!source->stopping && !source->is_woken && monotonic_ns() < due_ns)
		pthread_cond_clockwait(&source->changed, &source->lock, CLOCK_MONOTONIC, &due);
	while (!source->stopping && source->undelivered_polls == MAX_UNDELIVERED_POLLS)
		pthread_cond_wait(&source->changed, &source->lock);
	polling = source->polling = !source->stopping;
	source->poll_began_ns = monotonic_ns();
	source->thread_host.is_woken = source->is_woken;
	source->is_woken = false;
	source->thread_host.period_ns = source->period_ns;
	source->thread_host.beat_ns = source->beat_ns;
	source->thread_host.skips_beat = false;
	source->thread_host.rendered_ns = source->rendered_ns;
	pthread_mutex_unlock(&source->lock);
	return polling;
}

static uint64_t
delivery_period_ns(const struct source_host *thread_host)
{
	if (!thread_host->is_far || thread_host->is_woken)
		return DELIVERY_PERIOD_NS;
	return MIN(MAX(2 * thread_host->period_ns, DELIVERY_PERIOD_NS), FAR_DELIVERY_PERIOD_NS);
}

/* With the lock held. */
static bool
is_fetched_on_beat(const struct polled_source *source)
{
	return source->beat_ns && source->beat_ns == source->thread_host.beat_ns &&
	       !source->thread_host.is_woken && monotonic_ns() % source->beat_ns < BEAT_LAG_NS / 2;
}

/* False if the source was stopped during the poll. */
static bool
publish(struct polled_source *source, uint64_t due_ns)
{
	struct source_status status = { 0 };
	bool has_records = source->batch != NULL, wanted, should_ring;
	bool is_due = due_ns - source->rang_ns >= delivery_period_ns(&source->thread_host);

	source->type->status(source->state, &status);
	pthread_mutex_lock(&source->lock);
	DL_CONCAT(source->outbox, source->batch);
	source->batch = NULL;
	source->undelivered_polls += has_records;
	source->status = status;
	source->polling = false;
	wanted = !source->stopping;
	should_ring = source->undelivered_polls == MAX_UNDELIVERED_POLLS ||
		      (source->outbox && is_due && !is_fetched_on_beat(source));
	pthread_mutex_unlock(&source->lock);
	if (should_ring) {
		eventfd_write(source->doorbell, 1);
		source->rang_ns = monotonic_ns();
	}
	return wanted;
}

/* Only along with other records, so that it never wakes the event loop. */
static void
note_long_poll(struct polled_source *source, uint64_t ended_ns)
{
	if (length_is_unusual(&source->usual_poll_ns, ended_ns - source->poll_began_ns) &&
	    source->batch)
		collect_span(&source->thread_host,
			     &(struct source_span){ .process = "",
						    .category = CATEGORY_JUDDER_WORK,
						    .lane = "",
						    .name = "reading",
						    .start_ns = source->poll_began_ns,
						    .end_ns = ended_ns });
}

static uint64_t
next_poll_ns(const struct source_host *thread_host, uint64_t delay_ns)
{
	uint64_t now_ns = monotonic_ns();

	if (!thread_host->beat_ns || thread_host->skips_beat)
		return now_ns + delay_ns;
	return source_next_tick(now_ns + delay_ns - MIN(delay_ns, DUE_SLACK_NS),
				thread_host->beat_ns);
}

static void *
run_thread(void *handle)
{
	struct polled_source *source = handle;

	pthread_setname_np(pthread_self(), source->type->thread_name);
	for (uint64_t due_ns = 0; await_turn(source, due_ns);) {
		uint64_t delay_ns = source->type->poll(source->state);

		note_long_poll(source, monotonic_ns());
		due_ns = next_poll_ns(&source->thread_host, delay_ns);
		if (!publish(source, due_ns)) {
			pthread_detach(pthread_self());
			polled_source_free(source);
			break;
		}
	}
	return NULL;
}

int
polled_source_start(const struct polled_source_type *type, struct source_host *host, void **handle)
{
	CLEANUP(polled_source_freep) struct polled_source *source = malloc(sizeof(*source));
	int r;

	if (!source)
		return -ENOMEM;
	*source = (struct polled_source){
		.type = type,
		.host = host,
		.thread_host = { .period_ns = host->period_ns,
				 .is_far = host->is_far,
				 .daemon_pid = host->daemon_pid,
				 .vsync = collect_vsync,
				 .sample = collect_sample,
				 .span = collect_span },
		.period_ns = host->period_ns,
		.beat_ns = host->beat_ns,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};
	if (source->doorbell < 0)
		return -errno;
	source->doorbell_event = event_new(host->events, source->doorbell, EV_READ | EV_PERSIST,
					   on_doorbell, source);
	source->beat_event = evtimer_new(host->events, on_beat, source);
	if (!source->doorbell_event || !source->beat_event ||
	    event_add(source->doorbell_event, NULL) < 0)
		return -ENOMEM;
	await_beat(source);
	source->state = calloc(1, type->state_size);
	if (!source->state)
		return -ENOMEM;

	suspend_watch_check(&source->suspends);
	r = type->open(source->state, &source->thread_host);
	if (r >= 0)
		r = watch_wake_set(source);
	if (r < 0)
		return r;
	type->status(source->state, &source->status);
	r = thread_start(&source->thread, run_thread, source);
	if (r < 0)
		return r;
	*handle = STEAL(source);
	return 0;
}

void
polled_source_status(void *handle, struct source_status *status)
{
	struct polled_source *source = handle;

	pthread_mutex_lock(&source->lock);
	*status = source->status;
	if (source->polling && monotonic_ns() - source->poll_began_ns > STUCK_NS) {
		status->available = false;
		snprintf(status->detail, sizeof(status->detail),
			 "the driver has not answered for %" PRIu64 " s: see dmesg for a hung GPU",
			 (monotonic_ns() - source->poll_began_ns) / NS_PER_S);
	}
	pthread_mutex_unlock(&source->lock);
}

void
polled_source_wake(void *handle)
{
	struct polled_source *source = handle;

	/* Only this thread writes it. */
	if (source->beat_ns != source->host->beat_ns)
		await_beat(source);
	pthread_mutex_lock(&source->lock);
	source->period_ns = source->host->period_ns;
	source->beat_ns = source->host->beat_ns;
	source->rendered_ns = source->host->rendered_ns;
	source->is_woken = true;
	pthread_cond_signal(&source->changed);
	pthread_mutex_unlock(&source->lock);
}

void
polled_source_stop(void *handle)
{
	struct polled_source *source = handle;
	bool polling;

	event_free(STEAL(source->doorbell_event));
	event_free(STEAL(source->beat_event));
	if (source->wake_event)
		event_free(STEAL(source->wake_event));
	pthread_mutex_lock(&source->lock);
	source->stopping = true;
	polling = source->polling;
	pthread_cond_signal(&source->changed);
	pthread_mutex_unlock(&source->lock);
	if (polling)
		return;
	pthread_join(source->thread, NULL);
	polled_source_free(source);
}

uint64_t
polled_source_back_off(uint64_t previous_ns)
{
	return MIN(MAX(2 * previous_ns, NS_PER_S), 30 * NS_PER_S);
}
