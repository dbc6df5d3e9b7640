#include "daemon/uplink/remote_write.h"

#include <event2/event.h>
#include <limits.h>
#include <string.h>

#include "base/io.h"
#include "base/log.h"
#include "daemon/uplink/backoff.h"
#include "daemon/uplink/reading.h"
#include "daemon/uplink/sender.h"
#include "daemon/uplink/status.h"
#include "ipc/control_client.h"

#define FIRST_READING_WITHIN_NS (10 * NS_PER_S)
#define BATCH_READINGS_MAX 60

struct remote_write {
	struct uplink *uplink;
	struct spool *spool;
	struct stamper stamper;
	struct sender *sender;
	struct event *timer;
	uint64_t due_ns; /* the next reading, on MONOTONIC */
	uint64_t n_readings, n_left_in_batch;
	uint64_t heard_ns, previous_ns; /* as in spool.proto */
	bool is_asking, is_disk_failing;
};

int
remote_write_prepare(const struct uplink *uplink, Control__Telemetry *telemetry)
{
	for (size_t i = 0; i < telemetry->n_families; i++)
		telemetry->families[i]->help[0] = '\0';
	return telemetry_add_label(telemetry, "job", uplink->config->job)
		       ?: telemetry_add_label(telemetry, "instance", uplink->instance);
}

static void
spool_answer(struct remote_write *writer, const Control__Reply *reply, const char *problem)
{
	CLEANUP(telemetry_message_freep)
	Control__Telemetry *telemetry = reading_new(writer->uplink, reply, problem);
	Spool__Reading reading = SPOOL__READING__INIT;
	int r = telemetry ? remote_write_prepare(writer->uplink, telemetry) : -ENOMEM;

	if (r == 0) {
		if (reply && reply->telemetry)
			writer->heard_ns = telemetry->taken_ns;
		reading.boot_id = writer->stamper.boot_id;
		reading.offset_ms = stamper_present_offset_ms(&writer->stamper);
		reading.heard_ns = writer->heard_ns;
		reading.has_previous_ns = true;
		reading.previous_ns = writer->previous_ns;
		writer->previous_ns = telemetry->taken_ns;
		reading.telemetry = telemetry;
		r = spool_add(writer->spool, &reading);
	}
	if (r == -ENOMEM)
		status_note_error(writer->uplink, QUEUE_REMOTE_WRITE, "out of memory");
	else if (r < 0 && !writer->is_disk_failing)
		status_note_error(writer->uplink, QUEUE_REMOTE_WRITE,
				  "cannot write to %s/spool: %s; readings wait in memory",
				  writer->uplink->state_dir, strerror(-r));
	writer->is_disk_failing = r < 0;
}

/*
 * The first reading goes at once, to show that the set-up works. The second batch has a random
 * length, which spreads out the requests of devices that were switched on together.
 */
static void
on_answer(void *data, const Control__Reply *reply, const char *problem)
{
	struct remote_write *writer = data;
	const struct remote_write_config *config = &writer->uplink->config->remote_write;
	uint64_t length = config->send_every_ns / config->interval_ns;

	writer->is_asking = false;
	spool_answer(writer, reply, problem);
	writer->n_readings++;
	if (--writer->n_left_in_batch == 0 || spool_open_batch_is_full(writer->spool)) {
		spool_close_batch(writer->spool);
		length = MIN(MAX(length, 1), BATCH_READINGS_MAX);
		writer->n_left_in_batch =
			length - (writer->n_readings == 1 ? jitter_ns(length) : 0);
	}
	sender_note_growth(writer->sender);
}

static void
read_after(struct remote_write *writer, uint64_t wait_ns)
{
	uint64_t now_ns = monotonic_ns();
	struct timeval delay;

	writer->due_ns += wait_ns;
	if (writer->due_ns < now_ns)
		writer->due_ns = now_ns + wait_ns;
	delay = timeval_from_ns(writer->due_ns - now_ns);
	evtimer_add(writer->timer, &delay);
}

static void
on_timer(evutil_socket_t fd, short what, void *data)
{
	struct remote_write *writer = data;
	uint64_t interval_ns = writer->uplink->config->remote_write.interval_ns;

	read_after(writer, interval_ns - (writer->n_readings == 0 ? jitter_ns(interval_ns) : 0));
	if (!writer->is_asking)
		writer->is_asking = reading_ask(writer->uplink, on_answer, writer) == 0;
}

static int
resume_from_spool(struct remote_write *writer)
{
	CLEANUP(batch_deinit) struct batch batch = { 0 };
	int r = 0;

	for (size_t i = spool_count(writer->spool); r == 0 && i > 0 && batch.readings.count == 0;)
		r = spool_load(writer->spool, --i, &batch);
	if (r == 0 && batch.readings.count == 0)
		r = spool_load_delivered(writer->spool, &batch);
	if (r < 0 || batch.readings.count == 0) {
		/* For all we know, the server has every series that there is. */
		writer->previous_ns = writer->heard_ns = boottime_ns();
		return r;
	}
	reading_remember_labels(writer->uplink, batch_last(&batch)->telemetry);
	if (strcmp(batch_last(&batch)->boot_id, writer->stamper.boot_id) == 0) {
		writer->heard_ns = batch_last(&batch)->heard_ns;
		writer->previous_ns = batch_last(&batch)->telemetry->taken_ns;
	}
	return 0;
}

int
remote_write_start(struct uplink *uplink)
{
	const struct remote_write_config *config = &uplink->config->remote_write;
	struct remote_write *writer;
	char path[PATH_MAX];
	int r;

	if (!config->endpoint.url)
		return 0;
	writer = uplink->remote_write = malloc(sizeof(*writer));
	if (!writer)
		return -ENOMEM;
	*writer = (struct remote_write){ .uplink = uplink,
					 .timer = evtimer_new(uplink->events, on_timer, writer),
					 .n_left_in_batch = 1 };
	r = (int)read_text_file(BOOT_ID_PATH, writer->stamper.boot_id, BOOT_ID_SIZE);
	if (r < 0) {
		log_error("cannot read " BOOT_ID_PATH ": %s", strerror(-r));
		return r;
	}
	snprintf(path, sizeof(path), "%s/spool", uplink->state_dir);
	r = writer->timer ? spool_open(path, config->spool_bytes, &writer->spool) : -ENOMEM;
	if (r == 0)
		r = resume_from_spool(writer);
	if (r == 0)
		r = sender_new(uplink, writer->spool, &writer->stamper, &writer->sender);
	if (r < 0) {
		log_error("cannot start remote write from %s: %s", path, strerror(-r));
		return r;
	}
	read_after(writer, jitter_ns(MIN(config->interval_ns, FIRST_READING_WITHIN_NS)));
	return 0;
}

void
remote_write_stop(struct uplink *uplink)
{
	CLEANUP(control_reply_freep) Control__Reply *reply = NULL;
	struct remote_write *writer = uplink->remote_write;

	if (!writer)
		return;
	daemon_forget(uplink, writer);
	/* At a shutdown, judderd's counts since the last reading would go with it. */
	if (writer->sender && (reply = reading_ask_and_wait()) && reply->telemetry)
		spool_answer(writer, reply, NULL);
	sender_free(writer->sender);
	spool_free(writer->spool);
	if (writer->timer)
		event_free(writer->timer);
	free(STEAL(uplink->remote_write));
}
