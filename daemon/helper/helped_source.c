#include "daemon/helper/helped_source.h"

#include <event2/event.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/frame_events.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/helper/link.h"
#include "daemon/sources/beat.h"
#include "daemon/sources/open_levels.h"
#include "daemon/sources/polled_source.h"
#include "daemon/sources/suspend_watch.h"

/* A helper that fails sooner than this is tried ever less often. */
#define STEADY_NS (30 * NS_PER_S)

struct helped_source {
	enum helper_source_id id;
	const struct source_type *type;
	struct source_host *host;

	/* Where it runs: at most one of these. Neither, while a first answer is awaited. */
	bool is_helped, is_own;
	struct source_status helper_status;
	struct source_host own_host;
	void *own_state;
	int own_error;

	struct helper_listener listener;
	struct helper_link *link;
	int link_error; /* why it is not helped */
	struct event *retry;
	uint64_t retry_delay_ns, helped_since_ns, busy_news_seen;
	struct suspend_watch suspends;

	struct open_levels levels;
	uint64_t newest_ns, newest_beat_ns, moved_ns;
};

/* What the new place measured before the old one's end must not reach back over the gap. */
static void
pass_sample(struct helped_source *source, const struct source_sample *measured)
{
	struct source_sample sample = *measured;

	if (sample.kind == SOURCE_INTERVAL && sample.at_ns <= source->moved_ns)
		return;
	sample.since_ns = MAX(sample.since_ns, source->moved_ns);
	sample.at_ns = MAX(sample.at_ns, source->moved_ns + 1);
	source->newest_ns = MAX(source->newest_ns, sample.at_ns);
	source->newest_beat_ns = source->host->beat_ns;
	open_levels_follow(&source->levels, &sample);
	source->host->sample(source->host, &sample);
}

/* The last readings hold until the next were due, however late their absence is noticed. */
static void
end_levels(struct helped_source *source)
{
	source->moved_ns = MIN(monotonic_ns(), source->newest_ns + MAX(source->host->period_ns,
								       source->newest_beat_ns));
	open_levels_end(&source->levels, source->host, source->moved_ns);
}

static void
on_own_sample(struct source_host *own_host, const struct source_sample *sample)
{
	pass_sample(CONTAINER_OF(own_host, struct helped_source, own_host), sample);
}

static void
on_own_span(struct source_host *own_host, const struct source_span *span)
{
	struct source_host *host = CONTAINER_OF(own_host, struct helped_source, own_host)->host;

	host->span(host, span);
}

static void
start_own(struct helped_source *source)
{
	if (source->is_own)
		return;
	source->own_host.period_ns = source->host->period_ns;
	source->own_host.beat_ns = source->host->beat_ns;
	source->own_error = source->type->start(&source->own_host, &source->own_state);
	source->is_own = source->own_error == 0;
}

static void
move_to_helper(struct helped_source *source)
{
	if (source->is_own) {
		source->type->collect(source->own_state);
		source->type->stop(source->own_state);
		source->is_own = false;
		end_levels(source);
	}
	source->is_helped = true;
	source->link_error = source->own_error = 0;
	source->helped_since_ns = monotonic_ns();
	log_info("%s comes through the helper", source->type->name);
}

/* A trace puts a suspend where this process noticed it, and not where the helper did. */
static void
on_heard(struct helper_listener *listener)
{
	suspend_watch_check(&CONTAINER_OF(listener, struct helped_source, listener)->suspends);
}

static void
take_status(struct helped_source *source, const struct helper_status *status)
{
	static bool has_said_unavailable[HELPER_SOURCE_END]; /* however often it is started */

	source->helper_status.available = status->available;
	source->helper_status.is_absent = status->is_absent;
	text_copy(source->helper_status.detail, sizeof(source->helper_status.detail),
		  status->detail);
	/* The daemon logs only what a source says as it starts, which is before any answer. */
	if (!status->available && !has_said_unavailable[source->id]) {
		log_info("recording without %s for now: %s", source->type->name, status->detail);
		has_said_unavailable[source->id] = true;
	}
}

static void
on_record(struct helper_listener *listener, const struct helper_record *record)
{
	struct helped_source *source = CONTAINER_OF(listener, struct helped_source, listener);
	const struct source_sample *sample = &record->sample;

	if (!source->is_helped)
		move_to_helper(source);
	if (record->kind == HELPER_STATUS) {
		take_status(source, &record->status);
	} else if (record->kind == HELPER_BUSY) {
		gpu_adopt_busy_note(record->busy);
	} else if (record->kind == HELPER_SPAN) {
		source->host->span(source->host, &record->span);
	} else if (sample->kind != SOURCE_INTERVAL ||
		   !suspend_watch_may_span(&source->suspends, sample->since_ns, sample->at_ns)) {
		pass_sample(source, sample);
	}
}

static struct source_help
explain(int error)
{
	static const char start[] = "systemctl start judder-helper.socket, or see judder-helper(8)";
	static const char see_log[] = "see its log: journalctl -u judder-helper";

	switch (-error) {
	case ENOENT:
	case ECONNREFUSED:
		return (struct source_help){ SOURCE_HELP_ABSENT, "is not running", start };
	case EACCES:
		return (struct source_help){ SOURCE_HELP_FAILING, "does not admit judderd's user",
					     "name that user in SocketUser= or --for" };
	case EAGAIN:
	case ETIMEDOUT:
		return (struct source_help){ SOURCE_HELP_FAILING, "does not answer", see_log };
	case ECONNRESET:
		return (struct source_help){ SOURCE_HELP_FAILING, "has hung up", see_log };
	case EPROTO:
	case EBADMSG:
		return (struct source_help){ SOURCE_HELP_FAILING, "is of another version",
					     "systemctl restart judder-helper judderd" };
	default:
		return (struct source_help){ SOURCE_HELP_FAILING, "cannot be reached",
					     "check " HELPER_SOCKET_VARIABLE };
	}
}

static void
leave_helper(struct helped_source *source)
{
	source->is_helped = false;
	if (monotonic_ns() - source->helped_since_ns >= STEADY_NS)
		source->retry_delay_ns = 0;
	end_levels(source);
	source->host->span(
		source->host,
		&(struct source_span){ .process = "",
				       .category = CATEGORY_JUDDER,
				       .lane = "helper",
				       .name = "helper lost",
				       .is_instant = true,
				       .start_ns = source->suspends.checked_ns,
				       .args = { TRACE_STRING("source", source->type->name) },
				       .n_args = 1 });
}

static void
schedule_retry(struct helped_source *source)
{
	uint64_t now_ns = monotonic_ns();
	uint64_t period_ns = source->retry_delay_ns ?: polled_source_back_off(0);

	beat_timer_add(source->retry, source->host->beat_ns,
		       source_next_tick(now_ns, period_ns) - now_ns);
}

static void
retry_later(struct helped_source *source)
{
	helper_link_free(STEAL(source->link));
	source->retry_delay_ns = polled_source_back_off(source->retry_delay_ns);
	schedule_retry(source);
}

static void
on_trouble(struct helper_listener *listener, int error)
{
	struct helped_source *source = CONTAINER_OF(listener, struct helped_source, listener);
	struct source_help help = explain(error);
	/* What a frozen one holds is stale, but one that has never answered is waited for. */
	bool is_starting = error == -ETIMEDOUT && !source->is_helped;

	if (help.state == SOURCE_HELP_FAILING && error != source->link_error)
		log_message(is_starting ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING,
			    "reading %s without the helper, which %s; %s", source->type->name,
			    help.problem, help.fix);
	source->link_error = error;
	if (!is_starting)
		retry_later(source);
	if (source->is_helped)
		leave_helper(source);
	start_own(source);
}

static void
on_retry(evutil_socket_t unused, short what, void *handle)
{
	struct helped_source *source = handle;
	int r = helper_link_new(source->host->events, &source->listener, &source->link);

	source->busy_news_seen = 0;
	if (r < 0)
		on_trouble(&source->listener, r);
	else
		helper_link_run(source->link, source->id, source->host);
}

static int
start(enum helper_source_id id, struct source_host *host, void **handle)
{
	autofree struct helped_source *source = malloc(sizeof(*source));

	if (!source)
		return -ENOMEM;
	*source = (struct helped_source){
		.id = id,
		.type = helper_source_type(id),
		.host = host,
		.own_host = { .events = host->events,
			      .sample = on_own_sample,
			      .span = on_own_span },
		.listener = { on_heard, on_record, on_trouble },
		.retry = evtimer_new(host->events, on_retry, source),
	};
	if (!source->retry)
		return -ENOMEM;
	on_retry(-1, 0, source);
	*handle = STEAL(source);
	return 0;
}

static void
helped_status(void *handle, struct source_status *status)
{
	const struct helped_source *source = handle;

	if (source->is_helped) {
		*status = source->helper_status;
	} else if (source->is_own) {
		source->type->status(source->own_state, status);
	} else if (source->own_error) {
		*status = (struct source_status){ 0 };
		snprintf(status->detail, sizeof(status->detail), "it cannot start: %s",
			 strerror(-source->own_error));
	} else {
		*status = (struct source_status){ .available = true, .detail = "starting" };
	}
	status->help = source->link_error ? explain(source->link_error)
					  : (struct source_help){ .state = SOURCE_HELP_USED };
}

static void
helped_stop(void *handle)
{
	struct helped_source *source = handle;

	if (source->is_own)
		source->type->stop(source->own_state);
	helper_link_free(source->link);
	event_free(source->retry);
	open_levels_clear(&source->levels);
	free(source);
}

static void
helped_wake(void *handle)
{
	struct helped_source *source = handle;

	/* The next attempt may be set for a beat that has just ended. */
	if (!source->link && !source->host->beat_ns && source->own_host.beat_ns)
		schedule_retry(source);
	source->own_host.period_ns = source->host->period_ns;
	source->own_host.beat_ns = source->host->beat_ns;
	if (source->is_own)
		source->type->wake(source->own_state);
	if (source->link)
		helper_link_run(source->link, source->id, source->host);
}

static void
helped_collect(void *handle)
{
	struct helped_source *source = handle;

	/* A first answer stops our own source, which may be what is calling. */
	if (source->is_own)
		source->type->collect(source->own_state);
	else if (source->link)
		helper_link_collect(source->link);
}

static void
share_busy_news(void *handle)
{
	struct helped_source *source = handle;
	struct gpu_busy_note notes[GPU_MAX_DEVICES];
	size_t count = source->is_helped ? gpu_busy_news(&source->busy_news_seen, notes) : 0;

	for (size_t i = 0; i < count; i++)
		helper_link_ask(source->link, HELPER_NOTE_BUSY, notes[i].gpu, notes[i].at_ns);
}

static int
start_fdinfo(struct source_host *host, void **handle)
{
	return start(HELPER_SOURCE_FDINFO, host, handle);
}

static int
start_tracefs(struct source_host *host, void **handle)
{
	return start(HELPER_SOURCE_TRACEFS, host, handle);
}

#define HELPED_CALLS \
	.status = helped_status, .stop = helped_stop, .wake = helped_wake, .collect = helped_collect

const struct source_type *
helped_source_for(const struct source_type *type)
{
	static const struct source_type helped[HELPER_SOURCE_END] = {
		[HELPER_SOURCE_FDINFO] = { "fdinfo", start_fdinfo, HELPED_CALLS,
					   .share_busy_news = share_busy_news },
		[HELPER_SOURCE_TRACEFS] = { "tracefs", start_tracefs, HELPED_CALLS },
	};

	for (uint32_t id = 0; helper_socket_path() && id < HELPER_SOURCE_END; id++)
		if (helper_source_type(id) == type)
			return &helped[id];
	return type;
}
