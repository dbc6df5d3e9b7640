#include "daemon/replies.h"

#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "daemon/bus/bus.h"
#include "daemon/producers.h"
#include "daemon/service/reload.h"
#include "daemon/source_hub.h"
#include "daemon/store/messages.h"
#include "daemon/telemetry/telemetry.h"
#include "daemon/triggers/messages.h"
#include "daemon/uplink_news.h"
#include "ipc/sockets.h"

#define SOURCES_MAX 32

/* protobuf-c wants arrays of pointers; these hold both the messages and the pointers to them. */

struct producer_list {
	struct producer_message {
		Control__Producer producer;
		Control__Account account;
	} * messages;
	Control__Producer **pointers;
};

struct source_list {
	struct source_status statuses[SOURCES_MAX];
	Control__Source messages[SOURCES_MAX], *pointers[SOURCES_MAX];
	size_t count;
};

struct session_message {
	Control__Session session;
	Control__Account account;
	struct ledger ledger;
	struct producer_list producers;
	char *sources[SOURCES_MAX];
};

static Control__Account
account_message(struct account account)
{
	Control__Account message = CONTROL__ACCOUNT__INIT;

	message.written = account.written;
	message.kept = account.kept;
	message.dropped = account.dropped;
	message.overwritten = account.overwritten;
	message.unmatched = account.unmatched;
	message.trimmed = account.trimmed;
	return message;
}

static void
producer_list_deinit(struct producer_list *list)
{
	free(list->messages);
	free(list->pointers);
}

static int
list_producers(struct producer_list *list, const struct ledger *ledger, bool is_status)
{
	list->messages = calloc(ledger->count + 1, sizeof(*list->messages));
	list->pointers = calloc(ledger->count + 1, sizeof(Control__Producer *));
	if (!list->messages || !list->pointers)
		return -ENOMEM;
	for (size_t i = 0; i < ledger->count; i++) {
		struct ledger_entry *entry = &ledger->entries[i];
		Control__Producer *producer = list->pointers[i] = &list->messages[i].producer;

		control__producer__init(producer);
		list->messages[i].account = account_message(entry->account);
		producer->events = &list->messages[i].account;
		producer->pid = entry->identity.pid;
		producer->uid = entry->identity.uid;
		producer->name = entry->identity.name;
		producer->connected = entry->is_connected;
		producer->frames = entry->frames;
		producer->has_history_ns = producer->has_used_bytes = producer->has_threads =
			is_status;
		producer->history_ns = entry->history_ns;
		producer->used_bytes = entry->used_bytes;
		producer->threads = entry->threads;
	}
	return 0;
}

static void
describe_help(Control__Source *source, const struct source_help *help)
{
	static const char *const states[] = { [SOURCE_HELP_USED] = "used",
					      [SOURCE_HELP_ABSENT] = "absent",
					      [SOURCE_HELP_FAILING] = "failing" };

	source->helper = (char *)states[help->state];
	source->helper_problem = (char *)help->problem;
	source->helper_fix = (char *)help->fix;
}

static void
list_sources(struct source_list *list, struct daemon *daemon, uint32_t set)
{
	list->count = 0;
	for (size_t i = 0; source_types[i]; i++) {
		Control__Source *source = &list->messages[i];

		if (!(set >> i & 1))
			continue;
		control__source__init(source);
		source->name = (char *)source_types[i]->name;
		source->running = source_hub_status(daemon, i, &list->statuses[i]);
		source->available = list->statuses[i].available;
		source->has_absent = source->absent = list->statuses[i].is_absent;
		source->detail = list->statuses[i].detail;
		if (source->running)
			describe_help(source, &list->statuses[i].help);
		list->pointers[list->count++] = source;
	}
}

static int
describe_session(struct session_message *message, struct session *session)
{
	Control__Session *out = &message->session;
	int r = ledger_take(session, &message->ledger);
	struct ledger_entry total = ledger_total(&message->ledger);

	if (r == 0)
		r = list_producers(&message->producers, &message->ledger, true);
	control__session__init(out);
	out->name = session->config.name;
	out->categories = session->config.categories;
	out->sources = message->sources;
	FOR_EACH_SLOT (index, session->config.sources)
		out->sources[out->n_sources++] = (char *)source_types[index]->name;
	out->has_sample_period_ns = true;
	out->sample_period_ns = session->config.sample_period_ns;
	out->stream = session->is_stream;
	out->buffer_bytes = session->config.buffer_bytes;
	out->used_bytes = ring_used_bytes(session->ring);
	out->history_ns = total.history_ns;
	message->account = account_message(total.account);
	out->events = &message->account;
	out->producers = message->producers.pointers;
	out->n_producers = message->ledger.count;
	return r;
}

static uint64_t
resident_bytes(void)
{
	char text[128], *second;

	if (read_text_file("/proc/self/statm", text, sizeof(text)) <= 0 ||
	    !(second = strchr(text, ' ')))
		return 0;
	return strtoull(second, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
}

static void
describe_daemon(Control__Status *status, const struct daemon *daemon)
{
	status->daemon_version = (char *)PACKAGE_VERSION;
	status->pid = getpid();
	status->config_path = (char *)daemon->config->path;
	status->uptime_ns = monotonic_ns() - daemon->started_ns;
	status->cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	status->resident_bytes = resident_bytes();
	status->clock = (char *)(daemon->cpu_counter_is_safe ? "tsc" : "clock_gettime");
	status->producers = (uint32_t)producers_count(daemon);
	status->producers_rejected = producers_count_rejected(daemon);
	status->has_idle_period_ns = daemon->beat_ns > 0;
	status->idle_period_ns = daemon->beat_ns;
}

static Control__Reload *
describe_reload(Control__Reload *message, const struct reload_status *reload)
{
	if (!reload)
		return NULL;
	message->applied = reload->n_applied;
	message->failed = reload->n_failed;
	message->error = reload->error.text[0] ? (char *)reload->error.text : NULL;
	return message;
}

static int
send_status(struct daemon *daemon, bool has_sessions, reply_sender *send, void *data)
{
	struct session_message messages[SESSIONS_MAX] = { 0 };
	Control__Status status = CONTROL__STATUS__INIT;
	Control__Reply reply = CONTROL__REPLY__INIT;
	Control__Session *sessions[SESSIONS_MAX];
	autofree Control__Triggers *triggers = NULL;
	Control__Bus bus = bus_describe(daemon);
	Control__Storage storage;
	Control__Reload reload = CONTROL__RELOAD__INIT;
	struct telemetry_state_message telemetry;
	struct source_list sources;
	int r = 0;

	if (has_sessions)
		producers_collect(daemon);
	describe_daemon(&status, daemon);
	triggers = triggers_describe(daemon);
	status.triggers = triggers;
	status.storage = describe_storage(daemon, &storage);
	status.reload = describe_reload(&reload, reload_status(daemon));
	status.sessions = sessions;
	for (size_t slot = 0; r == 0 && slot < SESSIONS_MAX; slot++) {
		if (!has_sessions || !daemon->sessions[slot])
			continue;
		r = describe_session(&messages[slot], daemon->sessions[slot]);
		sessions[status.n_sessions++] = &messages[slot].session;
	}
	list_sources(&sources, daemon, UINT32_MAX);
	status.sources = sources.pointers;
	status.n_sources = sources.count;
	status.bus = &bus;
	status.telemetry = telemetry_describe_state(daemon, &telemetry);
	status.uplink = uplink_news_describe(daemon);
	reply.version = PROTOCOL_VERSION;
	reply.status = &status;
	if (r == 0)
		r = send(data, &reply);

	for (size_t slot = 0; slot < SESSIONS_MAX; slot++) {
		producer_list_deinit(&messages[slot].producers);
		ledger_deinit(&messages[slot].ledger);
	}
	return r;
}

int
reply_with_status(struct daemon *daemon, reply_sender *send, void *data)
{
	return send_status(daemon, true, send, data);
}

int
reply_with_overview(struct daemon *daemon, reply_sender *send, void *data)
{
	return send_status(daemon, false, send, data);
}

int
reply_with_summary(struct daemon *daemon, const struct export_result *result, reply_sender *send,
		   void *data)
{
	CLEANUP(producer_list_deinit) struct producer_list producers = { 0 };
	struct ledger_entry total = ledger_total(&result->ledger);
	Control__Account account = account_message(total.account);
	Control__Summary summary = CONTROL__SUMMARY__INIT;
	Control__Reply reply = CONTROL__REPLY__INIT;
	struct source_list sources;
	int r = list_producers(&producers, &result->ledger, false);

	if (r < 0)
		return r;
	list_sources(&sources, daemon, result->sources);
	summary.session = (char *)result->session;
	summary.path = result->path;
	summary.bytes = result->bytes;
	summary.duration_ns = result->duration_ns;
	summary.events = &account;
	summary.frames = total.frames;
	summary.vsyncs = total.vsyncs;
	summary.gpu_samples = total.gpu_samples;
	summary.producers = producers.pointers;
	summary.n_producers = result->ledger.count;
	summary.sources = sources.pointers;
	summary.n_sources = sources.count;
	reply.version = PROTOCOL_VERSION;
	reply.summary = &summary;
	return send(data, &reply);
}
