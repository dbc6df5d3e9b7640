#include <inttypes.h>

#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/state_json.h"
#include "cli/telemetry_status.h"
#include "cli/trigger_status.h"
#include "cli/uplink_status.h"
#include "ipc/sockets.h"

#define DEPARTED_LISTED_MAX 10

static const char help[] =
	"Usage: judder status [--json]\n"
	"\n"
	"Show each session's history, producers and losses, the state of each source, and\n"
	"what the daemon itself costs.\n"
	"\n"
	"  --json  print it as JSON\n";

static const char *
printable(char *text)
{
	text_make_printable(text);
	return text;
}

static double
percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static struct formatted
format_seconds(uint64_t ns)
{
	struct formatted out;

	snprintf(out.text, sizeof(out.text), "%.1f s", (double)ns / NS_PER_S);
	return out;
}

static void
print_daemon(Control__Status *status)
{
	printf("judderd %s, pid %d, up %s\n", printable(status->daemon_version), status->pid,
	       format_duration(status->uptime_ns).text);
	printf("  cost        %.2f%% of a core (%s of CPU), %s resident\n",
	       percent(status->cpu_ns, status->uptime_ns), format_duration(status->cpu_ns).text,
	       format_size(status->resident_bytes).text);
	printf("  producers   %u connected", status->producers);
	if (status->producers_rejected > 0)
		printf(", %" PRIu64 " cut off (the daemon's log says why)",
		       status->producers_rejected);
	printf("\n  clock       %s\n", printable(status->clock));
	if (status->has_idle_period_ns)
		printf("  idle        nothing renders, so counters are read every %s\n",
		       format_duration(status->idle_period_ns).text);
	if (status->bus)
		printf("  bus         %s: %s\n", printable(status->bus->state),
		       printable(status->bus->detail));
	if (status->reload && status->reload->error)
		printf("  config      the reload failed, and the old config stays: %s\n",
		       printable(status->reload->error));
	else if (status->reload && status->reload->applied > 0)
		printf("  config      reloaded %" PRIu64 " time%s\n", status->reload->applied,
		       text_plural(status->reload->applied));
	telemetry_state_print(status->telemetry);
}

/* The name is last, where its width and its content cannot disturb the columns. */
static void
print_producer(Control__Producer *producer)
{
	char pid[16] = "-";

	if (producer->pid != 0)
		snprintf(pid, sizeof(pid), "%d", producer->pid);
	printf("  %8s %10s %10s %11" PRIu64 " %9" PRIu64 " %9" PRIu64 "  %s%s\n", pid,
	       format_seconds(producer->history_ns).text, format_size(producer->used_bytes).text,
	       producer->events->written, producer->frames, producer->events->dropped,
	       printable(producer->name), producer->connected || !producer->pid ? "" : " (gone)");
}

/* All that are connected, and the latest of those that are not. */
static void
print_producers(Control__Session *session)
{
	size_t n_departed = 0, n_left_out;

	for (size_t i = 0; i < session->n_producers; i++)
		n_departed += session->producers[i]->pid && !session->producers[i]->connected;
	n_left_out = n_departed - MIN(n_departed, DEPARTED_LISTED_MAX);
	for (size_t i = 0, skipped = 0; i < session->n_producers; i++) {
		Control__Producer *producer = session->producers[i];

		if (producer->pid && !producer->connected && skipped < n_left_out)
			skipped++;
		else
			print_producer(producer);
	}
	if (n_left_out > 0)
		printf("  and %zu more that have gone; --json lists them\n", n_left_out);
}

static void
print_session(Control__Session *session)
{
	const Control__Account *events = session->events;

	printf("\nsession %s%s\n", printable(session->name),
	       session->stream ? " (streaming to 'judder record')" : "");
	printf("  history     %s\n", format_seconds(session->history_ns).text);
	printf("  ring        %s of %s (%.0f%%)\n", format_size(session->used_bytes).text,
	       format_size(session->buffer_bytes).text,
	       percent(session->used_bytes, session->buffer_bytes));
	printf("  categories  %s\n", printable(session->categories));
	printf("  sources     %s", session->n_sources ? "" : "none");
	for (size_t i = 0; i < session->n_sources; i++)
		printf("%s%s", i ? ", " : "", printable(session->sources[i]));
	if (session->n_sources && session->has_sample_period_ns)
		printf("; counters every %s", format_duration(session->sample_period_ns).text);
	printf("\n  events      %" PRIu64 " written, %" PRIu64 " kept\n", events->written,
	       events->kept);
	printf("  losses      %" PRIu64 " dropped, %" PRIu64 " overwritten, %" PRIu64
	       " unmatched\n",
	       events->dropped, events->overwritten, events->unmatched);

	if (session->n_producers == 0)
		puts("  producers   none");
	else
		printf("\n  %8s %10s %10s %11s %9s %9s  %s\n", "PID", "HISTORY", "RING", "EVENTS",
		       "FRAMES", "DROPPED", "PRODUCER");
	print_producers(session);
}

static void
print_source(Control__Source *source)
{
	const char *state = source->available ? "running" : "unavailable";

	printf("  %-11s %s%s%s\n", printable(source->name), source->running ? state : "not in use",
	       source->detail[0] ? ": " : "", printable(source->detail));
	if (source->helper_problem && source->helper_fix)
		printf("  %-11s without the helper, which %s; %s\n", "",
		       printable(source->helper_problem), printable(source->helper_fix));
	else if (source->helper)
		printf("  %-11s through the helper\n", "");
}

static void
print_storage(Control__Storage *storage)
{
	printf("\nstorage in %s\n", printable(storage->directory));
	printf("  used        %s of %s",
	       storage->has_used_bytes ? format_size(storage->used_bytes).text : "?",
	       storage->disk_budget_bytes ? format_size(storage->disk_budget_bytes).text
					  : "no limit");
	if (storage->has_files)
		printf(", by %" PRIu64 " snapshot%s", storage->files, text_plural(storage->files));
	printf("; %s of the disk must stay free\n", format_size(storage->min_free_bytes).text);
	if (storage->unlabelled_files > 0)
		printf("  kept apart  %s, by %" PRIu64 " snapshot%s with no label, which "
		       "only you delete\n",
		       format_size(storage->unlabelled_bytes).text, storage->unlabelled_files,
		       text_plural(storage->unlabelled_files));
	printf("  written     %s of %s in the last day\n",
	       format_size(storage->written_today_bytes).text,
	       format_size(storage->daily_write_budget_bytes).text);
	printf("  snapshots   %" PRIu64 " saved, %" PRIu64 " evicted, %" PRIu64 " failed\n",
	       storage->saved, storage->evicted, storage->failed);
	if (storage->last_failure)
		printf("  failure     %s ago: %s\n",
		       format_duration(storage->since_failure_ns).text,
		       printable(storage->last_failure));
}

static void
print_status(Control__Status *status)
{
	print_daemon(status);
	if (status->n_sessions == 0)
		puts("\nno sessions: 'judder start NAME' starts one");
	for (size_t i = 0; i < status->n_sessions; i++)
		print_session(status->sessions[i]);
	triggers_print(status->triggers);
	if (status->n_sources > 0)
		puts("\nsources");
	for (size_t i = 0; i < status->n_sources; i++)
		print_source(status->sources[i]);
	if (status->storage)
		print_storage(status->storage);
	uplink_print(status->uplink);
}

int
command_status(int argc, char **argv)
{
	static const struct option options[] = { { "json", no_argument, NULL, OPTION_JSON },
						 { 0 } };
	CLEANUP(control_reply_freep) Control__Reply *reply = NULL;
	autoclient struct client client = CLIENT_INIT;
	Control__GetStatus get_status = CONTROL__GET_STATUS__INIT;
	Control__Request request = CONTROL__REQUEST__INIT;
	bool json = false;

	while (options_next(argc, argv, "", options, help) != -1)
		json = true;
	options_end(argc, argv);

	request.command_case = CONTROL__REQUEST__COMMAND_STATUS;
	request.status = &get_status;
	if (client_connect(&client, runtime_dir()) < 0 ||
	    client_call(&client, &request, &reply) < 0)
		return EXIT_FAILURE;
	if (!reply->status) {
		client_bad_reply(&client);
		return EXIT_FAILURE;
	}
	if (json)
		return status_print_json(reply->status) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
	print_status(reply->status);
	return EXIT_SUCCESS;
}
