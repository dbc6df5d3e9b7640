/* libcurl's multi interface on libevent, for one transfer at a time. It keeps the connection. */
#pragma once

#include <curl/curl.h>
#include <event2/event.h>

struct curl_loop;

/* Comes from the event loop, and may free the curl_loop. */
typedef void curl_loop_done(CURLcode code, void *data);

/* NULL without memory. */
struct curl_loop *curl_loop_new(struct event_base *events, curl_loop_done *done, void *data);

/* Ends a transfer, without the callback, and closes the connection. */
void curl_loop_free(struct curl_loop *loop);

/* The handle is the loop's own, with every option at its default. */
CURL *curl_loop_prepare(struct curl_loop *loop);
CURLcode curl_loop_start(struct curl_loop *loop);
