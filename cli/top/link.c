#include "cli/top/link.h"

#include <string.h>

#include "base/log.h"
#include "base/text.h"

/* After this long without a reply, the last one is no longer shown. */
#define PATIENCE_NS (2 * NS_PER_S)

static Control__Request
top_request(void)
{
	static Control__GetTop get_top = CONTROL__GET_TOP__INIT;
	Control__Request request = CONTROL__REQUEST__INIT;

	request.command_case = CONTROL__REQUEST__COMMAND_TOP;
	request.top = &get_top;
	return request;
}

int
top_link_open(struct top_link *link, const char *directory, uint64_t interval_ns)
{
	CLEANUP(control_reply_freep) Control__Reply *reply = NULL;
	Control__Request request = top_request();
	int r;

	*link = (struct top_link){ .client = CLIENT_INIT, .interval_ns = interval_ns };
	r = client_connect(&link->client, directory);
	if (r == 0)
		r = client_call(&link->client, &request, &reply);
	if (r != 0)
		return r;
	if (!reply->top)
		return client_bad_reply(&link->client);
	link->due_ns = monotonic_ns() + interval_ns;
	r = top_model_update(&link->model, STEAL(reply), boottime_ns());
	if (r < 0)
		log_error("out of memory");
	return r;
}

void
top_link_close(struct top_link *link)
{
	client_close(&link->client);
	top_model_clear(&link->model);
}

/* The daemon's counts end with the connection, so ours do too. */
static void
hang_up(struct top_link *link, const char *problem)
{
	top_link_close(link);
	text_copy(link->model.problem, sizeof(link->model.problem), problem);
	link->n_intervals += link->asked_ns != 0;
	link->asked_ns = 0;
}

static void
fail(struct top_link *link, int error)
{
	hang_up(link,
		client_describe(&link->client, error == -ECONNRESET ? -ECONNREFUSED : error).text);
}

static bool
receive(struct top_link *link)
{
	CLEANUP(control_reply_freep) Control__Reply *reply = NULL;
	int r = control_receive(&link->client.channel, 0, &reply);

	if (r == -ETIMEDOUT)
		return false;
	if (r == 0 && reply->error) {
		hang_up(link, reply->error);
		return true;
	}
	if (r == 0)
		r = reply->top ? top_model_update(&link->model, STEAL(reply), boottime_ns())
			       : -EBADMSG;
	if (r < 0) {
		fail(link, r);
		return true;
	}
	link->asked_ns = 0;
	link->n_intervals++;
	return true;
}

static bool
ask(struct top_link *link, uint64_t now_ns)
{
	Control__Request request = top_request();
	int r = 0;

	link->asked_ns = now_ns;
	if (link->client.channel.fd < 0)
		r = control_connect(&link->client.channel, link->client.directory);
	if (r == 0)
		r = control_send(&link->client.channel, &request);
	if (r < 0)
		fail(link, r);
	return r < 0;
}

bool
top_link_serve(struct top_link *link)
{
	uint64_t now_ns = monotonic_ns();

	if (link->client.channel.fd >= 0 && receive(link))
		return true;
	if (now_ns < link->due_ns)
		return false;
	/* No drift, and no burst after a pause. */
	link->due_ns += link->interval_ns;
	if (link->due_ns < now_ns + link->interval_ns / 2)
		link->due_ns = now_ns + link->interval_ns;
	if (!link->asked_ns)
		return ask(link, now_ns);
	if (now_ns - link->asked_ns + link->interval_ns / 2 < PATIENCE_NS)
		return false;
	text_copy(link->model.problem, sizeof(link->model.problem),
		  client_describe(&link->client, -ETIMEDOUT).text);
	link->n_intervals++;
	return true;
}
