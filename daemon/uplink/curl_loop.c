#include "daemon/uplink/curl_loop.h"

#include <stdlib.h>

#include "base/clock.h"

struct curl_loop {
	struct event_base *events;
	struct event *timer;
	CURLM *multi;
	CURL *easy;
	curl_loop_done *done;
	void *data;
};

static void
advance(struct curl_loop *loop, curl_socket_t fd, int readiness)
{
	int count;
	CURLMcode failure = curl_multi_socket_action(loop->multi, fd, readiness, &count);
	const CURLMsg *message = curl_multi_info_read(loop->multi, &count);
	CURLcode code = message ? message->data.result : CURLE_OUT_OF_MEMORY;

	if (!message && failure == CURLM_OK)
		return;
	curl_multi_remove_handle(loop->multi, loop->easy);
	loop->done(code, loop->data);
}

static void
on_ready(evutil_socket_t fd, short what, void *data)
{
	advance(data, fd,
		(what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static void
on_timer(evutil_socket_t fd, short what, void *data)
{
	advance(data, CURL_SOCKET_TIMEOUT, 0);
}

static int
watch_socket(CURL *easy, curl_socket_t fd, int wanted, void *data, void *earlier_event)
{
	struct curl_loop *loop = data;
	struct event *event = NULL;

	if (earlier_event)
		event_free(earlier_event);
	if (wanted != CURL_POLL_REMOVE)
		event = event_new(loop->events, fd,
				  (short)(EV_PERSIST | (wanted & CURL_POLL_IN ? EV_READ : 0) |
					  (wanted & CURL_POLL_OUT ? EV_WRITE : 0)),
				  on_ready, loop);
	curl_multi_assign(loop->multi, fd, event);
	return wanted == CURL_POLL_REMOVE || (event && event_add(event, NULL) == 0) ? 0 : -1;
}

static int
set_timer(CURLM *multi, long ms, void *data)
{
	struct curl_loop *loop = data;
	struct timeval delay = timeval_from_ns((uint64_t)ms * NS_PER_MS);

	return ms < 0 ? evtimer_del(loop->timer) : evtimer_add(loop->timer, &delay);
}

struct curl_loop *
curl_loop_new(struct event_base *events, curl_loop_done *done, void *data)
{
	struct curl_loop *loop = malloc(sizeof(*loop));

	if (!loop)
		return NULL;
	*loop = (struct curl_loop){ .events = events, .done = done, .data = data };
	if (!(loop->timer = evtimer_new(events, on_timer, loop)) ||
	    !(loop->easy = curl_easy_init()) || !(loop->multi = curl_multi_init())) {
		curl_loop_free(loop);
		return NULL;
	}
	curl_multi_setopt(loop->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
	curl_multi_setopt(loop->multi, CURLMOPT_SOCKETDATA, loop);
	curl_multi_setopt(loop->multi, CURLMOPT_TIMERFUNCTION, set_timer);
	curl_multi_setopt(loop->multi, CURLMOPT_TIMERDATA, loop);
	return loop;
}

void
curl_loop_free(struct curl_loop *loop)
{
	if (!loop)
		return;
	if (loop->multi) {
		curl_multi_remove_handle(loop->multi, loop->easy);
		curl_multi_cleanup(loop->multi);
	}
	curl_easy_cleanup(loop->easy);
	if (loop->timer)
		event_free(loop->timer);
	free(loop);
}

CURL *
curl_loop_prepare(struct curl_loop *loop)
{
	curl_easy_reset(loop->easy);
	return loop->easy;
}

CURLcode
curl_loop_start(struct curl_loop *loop)
{
	return curl_multi_add_handle(loop->multi, loop->easy) == CURLM_OK ? CURLE_OK
									  : CURLE_OUT_OF_MEMORY;
}
