#include "daemon/export_contents.h"

#include <string.h>
#include <sys/random.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "metrics/annotator/annotator.h"

#define SNAPSHOT_FORMAT_VERSION 2
#define ROUND_EVENTS 65536 /* about 5 MiB of the annotator's memory */

static int
write_header(struct export_contents *contents)
{
	struct utsname system = { 0 };
	struct trace_header header = { .system_name = system.sysname,
				       .kernel_release = system.release,
				       .kernel_version = system.version,
				       .machine = system.machine,
				       .n_cpus = (uint32_t)sysconf(_SC_NPROCESSORS_CONF) };
	int r;

	uname(&system);
	/* Early in boot there is no entropy yet, and it is not worth waiting for. */
	if (getrandom(header.uuid, sizeof(header.uuid), GRND_NONBLOCK) < 0) {
		header.uuid[0] = clock_ns(CLOCK_REALTIME);
		header.uuid[1] = boottime_ns();
	}
	contents->has_header = true;
	r = contents->sink->header(contents->sink, &header);
	return r < 0 ? r : contents->sink->clocks(contents->sink, &contents->started);
}

static int
write_account(struct export_contents *contents, const struct ledger_entry *entry)
{
	const struct account *account = &entry->account;
	const struct trace_arg args[] = {
		TRACE_INT("pid", entry->identity.pid),
		TRACE_STRING("process", entry->identity.name),
		TRACE_UINT("written", account->written),
		TRACE_UINT("kept", account->kept),
		TRACE_UINT("dropped", account->dropped),
		TRACE_UINT("overwritten", account->overwritten),
		TRACE_UINT("unmatched", account->unmatched),
		TRACE_UINT("trimmed", account->trimmed),
	};

	return assembler_add_note(contents->assembler, contents->ended.boottime_ns, "account", args,
				  ARRAY_SIZE(args));
}

static int
write_incident(struct export_contents *contents, const struct incident *incident)
{
	struct trace_arg args[INCIDENT_ARGS_MAX];

	if (incident->kind == INCIDENT_MANUAL && !incident->note[0])
		return 0;
	return assembler_add_note(contents->assembler, incident->at_ns, "incident", args,
				  incident_args(incident, args));
}

/* Of the part of it that the trace covers. */
static int
write_own_work(struct export_contents *contents, uint64_t from_ns, uint64_t until_ns)
{
	int r = 0;

	ARRAY_FOR_EACH (work, &contents->work.spans) {
		uint64_t end_ns = MIN(work->end_ns ?: UINT64_MAX, until_ns);

		if (r == 0 && end_ns > MAX(work->begin_ns, from_ns))
			r = assembler_add_work(contents->assembler, work->name,
					       MAX(work->begin_ns, from_ns), end_ns,
					       end_ns != work->end_ns);
	}
	return r;
}

/* That is written after the chunks, whose frames are judged as they go by. */
static void
foresee_own_work(void *context, struct surroundings *surroundings)
{
	const struct export_contents *contents = context;

	ARRAY_FOR_EACH (work, &contents->work.spans)
		surroundings_add_work(surroundings, work->name, (int64_t)work->begin_ns,
				      (int64_t)work->end_ns ?: INT64_MAX);
}

int
export_contents_init(struct export_contents *contents, const struct session *session,
		     uint64_t since_ns, struct trace_output output)
{
	struct trace_sink *writer;
	int r;

	memcpy(contents->continuous, session->daemon->config->continuous,
	       sizeof(contents->continuous));
	contents->started = session->started;
	contents->since_ns = since_ns;
	r = perfetto_writer_new(output, &writer);
	if (r == 0)
		r = annotator_new(writer, contents->continuous, &contents->sink);
	if (r < 0)
		return r;
	annotator_foresee(contents->sink, foresee_own_work, contents);
	return assembler_new(contents->sink, since_ns, &contents->assembler);
}

void
export_contents_deinit(struct export_contents *contents)
{
	free(contents->work.spans.items);
	assembler_free(contents->assembler);
	if (contents->sink)
		contents->sink->free(contents->sink);
}

int
export_contents_begin_batch(struct export_contents *contents)
{
	return contents->has_header ? 0 : write_header(contents);
}

int
export_contents_add_chunk(struct export_contents *contents, const uint8_t *bytes, size_t size)
{
	int r = assembler_add_chunk(contents->assembler, bytes, size);

	return r == 0 ? annotator_end_chunk(contents->sink, ROUND_EVENTS) : r;
}

int
export_contents_end_batch(struct export_contents *contents)
{
	int r = write_own_work(contents, contents->started.boottime_ns, UINT64_MAX);

	return r < 0 ? r : contents->sink->flush(contents->sink);
}

int
export_contents_finish(struct export_contents *contents, const struct incident *incident,
		       struct export_result *result)
{
	uint64_t end_ns = contents->ended.boottime_ns, start_ns;
	const struct trace_arg about[] = { TRACE_INT("format_version", SNAPSHOT_FORMAT_VERSION),
					   TRACE_STRING("judder_version", PACKAGE_VERSION),
					   TRACE_STRING("session", result->session),
					   TRACE_STRING(ARG_CONTINUOUS, contents->continuous) };
	int r = contents->sink->clocks(contents->sink, &contents->ended);

	for (size_t i = 0; r == 0 && i < result->ledger.count; i++) {
		struct ledger_entry *entry = &result->ledger.entries[i];
		struct tally tally;

		r = assembler_end_producer(contents->assembler, entry->feed_id, &tally);
		ledger_entry_apply(entry, &tally);
		if (r == 0)
			r = write_account(contents, entry);
	}
	if (r == 0)
		r = write_incident(contents, incident);
	start_ns = MAX(contents->started.boottime_ns, contents->since_ns);
	if (ledger_total(&result->ledger).account.overwritten > 0)
		start_ns = MAX(start_ns, assembler_first_ns(contents->assembler));
	result->duration_ns = end_ns - MIN(start_ns, end_ns);
	if (r == 0)
		r = write_own_work(contents, start_ns, end_ns);
	if (r == 0)
		r = assembler_add_note(contents->assembler, end_ns, "snapshot", about,
				       ARRAY_SIZE(about) - (contents->continuous[0] == '\0'));
	if (r == 0)
		r = contents->sink->finish(contents->sink);
	return r;
}
