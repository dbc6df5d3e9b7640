#include "daemon/uplink/reading.h"

#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "daemon/uplink/status.h"
#include "ipc/control_client.h"
#include "ipc/message.h"
#include "ipc/sockets.h"

#define LAST_WAIT_MS 1000

struct readings {
	uint64_t started_ns;
	Control__Telemetry *labels;
	bool is_down;
};

#define QUEUE_METRIC(suffix, kind, field, text)              \
	{                                                    \
		{ .name = "judder_uplink_" suffix,           \
		  .type = TELEMETRY_##kind,                  \
		  .help = (text),                            \
		  .labels = { "queue" } },                   \
			offsetof(struct queue_status, field) \
	}

static const struct queue_metric {
	struct telemetry_family family;
	size_t offset; /* of a uint64_t */
} queue_metrics[] = {
	QUEUE_METRIC("backlog", GAUGE, backlog, "Batches or snapshots that wait to be sent."),
	QUEUE_METRIC("backlog_bytes", GAUGE, backlog_bytes, "Their size on the device."),
	QUEUE_METRIC("sent_total", COUNTER, sent, "Batches or snapshots that the server took."),
	QUEUE_METRIC("sent_bytes_total", COUNTER, sent_bytes, "Bytes pushed, or uploaded whole."),
	QUEUE_METRIC("refused_total", COUNTER, refused, "Those that the server refused for good."),
	QUEUE_METRIC("dropped_total", COUNTER, dropped, "Those that the device gave up."),
	QUEUE_METRIC("errors_total", COUNTER, errors, "Failures of any kind."),
};

static const char *const queue_labels[N_QUEUES] = { "remote_write", "upload" };

static Control__Request *
telemetry_request(void)
{
	static Control__GetTelemetry get = CONTROL__GET_TELEMETRY__INIT;
	static Control__Request request = CONTROL__REQUEST__INIT;

	request.command_case = CONTROL__REQUEST__COMMAND_TELEMETRY;
	request.telemetry = &get;
	return &request;
}

int
reading_ask(struct uplink *uplink, daemon_answer *answer, void *data)
{
	return daemon_ask(uplink, telemetry_request(), answer, data);
}

Control__Reply *
reading_ask_and_wait(void)
{
	CLEANUP(channel_deinit) struct channel channel = { .fd = -1 };
	Control__Reply *reply = NULL;

	if (control_connect_to(&channel, runtime_dir(), UPLINK_SOCKET) == 0 &&
	    control_send(&channel, telemetry_request()) == 0)
		control_receive(&channel, LAST_WAIT_MS, &reply);
	return reply;
}

/* NULL takes the empty set. `job` and `instance` are the sender's, and not the device's. */
static Control__Telemetry *
new_with_labels(const Control__Telemetry *from)
{
	CLEANUP(telemetry_message_freep) Control__Telemetry *telemetry = telemetry_message_new();

	for (size_t i = 0; telemetry && from && i < from->n_labels; i++) {
		const Control__Label *label = from->labels[i];

		if (strcmp(label->name, "job") != 0 && strcmp(label->name, "instance") != 0 &&
		    telemetry_add_label(telemetry, label->name, label->value) < 0)
			return NULL;
	}
	return STEAL(telemetry);
}

static void
forget_labels(struct readings *readings)
{
	if (readings->labels)
		telemetry_message_free(STEAL(readings->labels));
}

void
reading_remember_labels(struct uplink *uplink, const Control__Telemetry *telemetry)
{
	forget_labels(uplink->readings);
	uplink->readings->labels = new_with_labels(telemetry);
}

static bool
mark_start(const struct uplink *uplink, Control__Series *series)
{
	if (series) {
		series->has_created_ns = true;
		series->created_ns = uplink->readings->started_ns;
	}
	return series != NULL;
}

static bool
add_queue_metric(struct uplink *uplink, Control__Telemetry *telemetry,
		 const struct queue_metric *metric)
{
	Control__Family *family = telemetry_add_family(telemetry, &metric->family);

	for (enum queue queue = 0; queue < N_QUEUES; queue++) {
		const struct queue_status *status = status_of(uplink, queue);
		Control__Series *series;
		uint64_t value;

		if (!status->is_on)
			continue;
		memcpy(&value, (const char *)status + metric->offset, sizeof(value));
		series = telemetry_add_series(family, &queue_labels[queue], (double)value);
		if (!series)
			return false;
		if (metric->family.type == TELEMETRY_COUNTER)
			mark_start(uplink, series);
	}
	return true;
}

static bool
add_own_metrics(struct uplink *uplink, Control__Telemetry *telemetry)
{
	bool is_whole =
		telemetry_add_single(telemetry, "judder_up", TELEMETRY_GAUGE,
				     "Whether judderd answered.", !uplink->readings->is_down);

	for (size_t i = 0; is_whole && i < ARRAY_SIZE(queue_metrics); i++)
		is_whole = add_queue_metric(uplink, telemetry, &queue_metrics[i]);
	if (!is_whole || !uplink->listen[0])
		return is_whole;
	return mark_start(uplink, telemetry_add_single(
					  telemetry, "judder_uplink_scrapes_refused_total",
					  TELEMETRY_COUNTER,
					  "Connections to /metrics that were too many or too slow.",
					  (double)uplink->n_scrapes_refused));
}

Control__Telemetry *
reading_new(struct uplink *uplink, const Control__Reply *reply, const char *problem)
{
	CLEANUP(telemetry_message_freep) Control__Telemetry *telemetry = NULL;
	struct readings *readings = uplink->readings;
	bool is_down = !reply || !reply->telemetry;

	if (is_down && !readings->is_down)
		log_warning("no metrics from judderd: %s", problem ?: "its answer has none");
	else if (!is_down && readings->is_down)
		log_info("judderd answers again");
	readings->is_down = is_down;
	if (!is_down)
		reading_remember_labels(uplink, reply->telemetry);
	telemetry =
		is_down ? new_with_labels(readings->labels) : message_copy(&reply->telemetry->base);
	return telemetry && add_own_metrics(uplink, telemetry) ? STEAL(telemetry) : NULL;
}

int
readings_start(struct uplink *uplink)
{
	uplink->readings = calloc(1, sizeof(*uplink->readings));
	if (!uplink->readings)
		return -ENOMEM;
	uplink->readings->started_ns = boottime_ns();
	return 0;
}

void
readings_stop(struct uplink *uplink)
{
	if (uplink->readings)
		forget_labels(uplink->readings);
	free(STEAL(uplink->readings));
}
