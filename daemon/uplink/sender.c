/*
 * A batch that gets a 4xx must not be sent again. So an empty request, a knock, goes first and
 * after each refusal: a wrong token or path does not use up the backlog. Its reply also tells the
 * server's time.
 */
#include "daemon/uplink/sender.h"

#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/uplink/backoff.h"
#include "daemon/uplink/http_client.h"
#include "daemon/uplink/status.h"
#include "daemon/uplink/write_request.h"

#define BACKOFF_MIN_NS (5 * NS_PER_S)
/* Readings are left out until time has caught up with what was sent, but for no longer. */
#define CATCH_UP_MAX_MS ((int64_t)(NS_PER_DAY / NS_PER_MS))

enum verdict {
	ACCEPTED,
	RETRY,
	BATCH_REFUSED,
	SENDER_REFUSED,
};

struct sender {
	struct uplink *uplink;
	struct queue_status *status;
	struct spool *spool;
	struct stamper *stamper;
	struct http_client *client;
	struct event *timer;
	struct backoff backoff;
	bool is_admitted, takes_knocks;
	int64_t asked_ms;

	struct batch delivered; /* last */
	struct batch batch;     /* the oldest, while it is on its way */
	struct bytes body;
	uint64_t tried_number; /* the batch that the next is about */
	bool may_have_arrived;
};

static int64_t
boottime_ms(void)
{
	return (int64_t)(boottime_ns() / NS_PER_MS);
}

static void
send_after(struct sender *sender, uint64_t delay_ns)
{
	struct timeval delay = timeval_from_ns(delay_ns);

	evtimer_add(sender->timer, &delay);
}

static void
back_off(struct sender *sender, uint64_t retry_after_ns)
{
	send_after(sender, backoff_next_ns(&sender->backoff, retry_after_ns));
}

static uint64_t
oldest_wall_ns(const struct sender *sender)
{
	CLEANUP(batch_deinit) struct batch batch = { 0 };
	const Spool__Reading *first;
	int64_t time_ms;

	if (spool_count(sender->spool) == 0 || spool_load(sender->spool, 0, &batch) < 0 ||
	    batch.readings.count == 0)
		return 0;
	first = batch.readings.items[0];
	time_ms = reading_time_ms(first);
	if (strcmp(first->boot_id, sender->stamper->boot_id) == 0)
		time_ms += device_offset_ms();
	else if ((time_ms += first->offset_ms) < TIME_EARLIEST_MS)
		return 0;
	return (uint64_t)time_ms * NS_PER_MS;
}

static void
update_status(struct sender *sender)
{
	int64_t device_ms = device_offset_ms();
	int64_t best_ms = best_offset_ms(&sender->stamper->server, device_ms);
	struct queue_status *status = sender->status;

	status->backlog = spool_count(sender->spool);
	status->backlog_bytes = spool_bytes(sender->spool);
	status->oldest_wall_ns = oldest_wall_ns(sender);
	status->note[0] = '\0';
	if (best_ms < TIME_EARLIEST_MS)
		text_copy(status->note, sizeof(status->note), "the device's clock is not set");
	else if (best_ms != device_ms)
		snprintf(status->note, sizeof(status->note),
			 "the device's clock is %s %s the server's, which is used instead",
			 format_duration((uint64_t)imaxabs(device_ms - best_ms) * NS_PER_MS).text,
			 device_ms > best_ms ? "ahead of" : "behind");
	status_changed(sender->uplink);
}

/*
 * A web page comes from a proxy that did not pass the request on: it wants TLS, or another
 * certificate. Servers in Go say the first in plain text.
 */
static bool
never_reached_receiver(const struct http_result *result)
{
	return strcasestr(result->reply, "<html") ||
	       strstr(result->reply, "HTTP request to an HTTPS server");
}

static enum verdict
judge(const struct http_result *result)
{
	switch (result->status) {
	case 400:
		return never_reached_receiver(result) ? SENDER_REFUSED : BATCH_REFUSED;
	case 401:
	case 403:
	case 404:
	case 405:
	case 407:
	case 410:
		return SENDER_REFUSED;
	case 429:
		return RETRY;
	case 500:
		/* Prometheus 2.42 says this of what is older than its window, and will for ever. */
		return strstr(result->reply, "too old sample") ? BATCH_REFUSED : RETRY;
	default:
		if (result->is_success)
			return ACCEPTED;
		return result->status / 100 == 4 ? BATCH_REFUSED : RETRY;
	}
}

/* A refusal counts too, since a wrong time may be its cause. An error page may be anybody's. */
static void
note_server_time(struct sender *sender, const struct http_result *result)
{
	enum verdict verdict = judge(result);

	if ((verdict == ACCEPTED || verdict == BATCH_REFUSED) &&
	    !sender->uplink->config->remote_write.keeps_device_clock)
		server_clock_note(&sender->stamper->server, result->date_s, sender->asked_ms,
				  boottime_ms());
}

static void
note_error(struct sender *sender, const char *before, const char *error)
{
	status_note_error(sender->uplink, QUEUE_REMOTE_WRITE, "%s%s", before, error);
}

static void
on_knock_done(const struct http_result *result, void *data)
{
	struct sender *sender = data;
	enum verdict verdict = judge(result);

	note_server_time(sender, result);
	sender->takes_knocks |= verdict == ACCEPTED;
	/* A 400 may be about the emptiness, unless the server has taken that before. */
	sender->is_admitted =
		verdict == ACCEPTED || (verdict == BATCH_REFUSED && !sender->takes_knocks);
	if (sender->is_admitted) {
		send_after(sender, 0);
	} else {
		note_error(sender, "", result->error);
		back_off(sender, result->retry_after_ns);
	}
}

static void
finish_batch(struct sender *sender, bool was_delivered)
{
	spool_remove_oldest(sender->spool, was_delivered);
	if (was_delivered) {
		batch_deinit(&sender->delivered);
		sender->delivered = sender->batch;
		sender->batch = (struct batch){ 0 };
		sender->backoff.failures = 0;
		status_note_success(sender->uplink, QUEUE_REMOTE_WRITE);
	}
	batch_deinit(&sender->batch);
	update_status(sender);
	send_after(sender, 0);
}

static void
on_batch_done(const struct http_result *result, void *data)
{
	struct sender *sender = data;
	enum verdict verdict = judge(result);

	note_server_time(sender, result);
	sender->status->sent_bytes += result->sent_bytes;
	bytes_deinit(&sender->body);
	if (verdict == ACCEPTED) {
		sender->status->sent++;
		finish_batch(sender, true);
	} else if (verdict == RETRY) {
		sender->may_have_arrived |=
			result->sent_bytes > 0 && (result->status == 0 || result->status >= 500);
		batch_deinit(&sender->batch);
		note_error(sender, "", result->error);
		back_off(sender, result->retry_after_ns);
	} else if (sender->may_have_arrived && verdict == BATCH_REFUSED &&
		   (result->status == 400 || result->status == 409)) {
		/* Without an out-of-order window, Prometheus turns down what it has already. */
		log_info("remote write: a repeated batch, which the server may have had: %s",
			 result->error);
		sender->status->repeats++;
		finish_batch(sender, true);
	} else {
		sender->status->refused++;
		note_error(sender, "a batch was refused for good: ", result->error);
		finish_batch(sender, false);
		sender->is_admitted = false;
		if (verdict == SENDER_REFUSED || !sender->takes_knocks)
			back_off(sender, result->retry_after_ns);
	}
}

static void
post(struct sender *sender, const void *body, size_t size, http_done *done)
{
	static const char *const headers[] = { "Content-Encoding: snappy",
					       "Content-Type: application/x-protobuf",
					       "X-Prometheus-Remote-Write-Version: 0.1.0",
					       "Accept:", /* leaves out libcurl's own */
					       NULL };
	const struct http_request request = {
		.method = HTTP_POST, .headers = headers, .body = body, .size = size
	};

	sender->asked_ms = boottime_ms();
	http_client_send(sender->client, &request, done, sender);
}

/* 0 if nothing is known to have been sent, or if that lies too far ahead to wait for. */
static int64_t
sent_until_ms(const struct sender *sender)
{
	const struct batch *delivered = &sender->delivered;
	int64_t now_ms = boottime_ms() + stamper_present_offset_ms(sender->stamper), until_ms;

	if (!delivered->is_stamped || delivered->readings.count == 0)
		return 0;
	until_ms = reading_time_ms(batch_last(delivered)) + delivered->offset_ms;
	return until_ms > now_ms + CATCH_UP_MAX_MS ? 0 : until_ms;
}

/* As write_request_encode(), or -EAGAIN. */
static int
prepare_oldest(struct sender *sender)
{
	int64_t until_ms = sent_until_ms(sender);
	struct batch *batch = &sender->batch;
	int r = spool_load(sender->spool, 0, batch);

	if (r < 0 || batch->readings.count == 0)
		return r < 0 ? r : -EBADMSG;
	if (sender->tried_number != spool_oldest_number(sender->spool)) {
		sender->tried_number = spool_oldest_number(sender->spool);
		sender->may_have_arrived = batch->is_stamped;
		if (batch->has_damage)
			note_error(sender, "",
				   "a damaged part of a batch in the spool is left out");
	}
	if (!batch->is_stamped &&
	    (r = stamper_stamp(sender->stamper, sender->spool, batch, until_ms)) < 0)
		return r;
	return write_request_encode(batch, until_ms ? &sender->delivered : NULL, &sender->body);
}

static void
drop_oldest(struct sender *sender, const char *why)
{
	sender->status->dropped++;
	note_error(sender, "a batch was dropped: ", why);
	finish_batch(sender, false);
}

static void
on_timer(evutil_socket_t fd, short what, void *data)
{
	struct sender *sender = data;
	int r;

	if (spool_count(sender->spool) == 0) {
		/* Prometheus takes only 512 connections. Without TLS, a new one costs little. */
		if (!endpoint_uses_tls(&sender->uplink->config->remote_write.endpoint))
			http_client_hang_up(sender->client);
		return;
	}
	if (!sender->is_admitted) {
		/* Snappy's form of nothing. */
		post(sender, "\0", 1, on_knock_done);
		return;
	}
	r = prepare_oldest(sender);
	if (r > 0) {
		post(sender, sender->body.items, sender->body.count, on_batch_done);
	} else if (r == 0) {
		drop_oldest(sender, "the clock went back, and the server has later readings");
	} else if (r == -EBADMSG) {
		drop_oldest(sender, sender->batch.has_later_format ? "a later release wrote it"
								   : "its file is damaged");
	} else {
		batch_deinit(&sender->batch);
		if (r != -EAGAIN)
			note_error(sender, "cannot read the spool: ", strerror(-r));
		back_off(sender, 0);
	}
}

void
sender_note_growth(struct sender *sender)
{
	size_t n_dropped = spool_trim(sender->spool, sender->batch.readings.count > 0);

	if (n_dropped > 0 && sender->status->dropped == 0)
		log_warning("remote write: the spool is full, so its oldest batches are dropped");
	sender->status->dropped += n_dropped;
	update_status(sender);
	if (!http_client_is_busy(sender->client) && !evtimer_pending(sender->timer, NULL))
		send_after(sender, 0);
}

DEFINE_CLEANUP(struct sender *, sender_free)

int
sender_new(struct uplink *uplink, struct spool *spool, struct stamper *stamper, struct sender **out)
{
	CLEANUP(sender_freep) struct sender *sender = malloc(sizeof(*sender));
	const struct remote_write_config *config = &uplink->config->remote_write;
	int r;

	if (!sender)
		return -ENOMEM;
	*sender = (struct sender){
		.uplink = uplink,
		.status = status_of(uplink, QUEUE_REMOTE_WRITE),
		.spool = spool,
		.stamper = stamper,
		.timer = evtimer_new(uplink->events, on_timer, sender),
		.backoff = { .min_ns = BACKOFF_MIN_NS, .max_ns = config->send_every_ns },
	};
	r = sender->timer ? spool_load_delivered(spool, &sender->delivered) : -ENOMEM;
	if (r == 0)
		r = http_client_new(uplink->events, &config->endpoint, &sender->client);
	if (r < 0)
		return r;
	sender->status->is_on = true;
	update_status(sender);
	*out = STEAL(sender);
	return 0;
}

void
sender_free(struct sender *sender)
{
	if (!sender)
		return;
	http_client_free(sender->client);
	if (sender->timer)
		event_free(sender->timer);
	batch_deinit(&sender->delivered);
	batch_deinit(&sender->batch);
	bytes_deinit(&sender->body);
	free(sender);
}
