/*
 * evhttp has no limit on connections, and its timeout starts anew with every byte. This gives it
 * both a count and a deadline, for connections that carry one request each.
 */
#pragma once

#include <event2/http.h>
#include <stdint.h>

#define CONNECTIONS_MAX 16

struct connection_guard;

/* Adds to *n_refused for each that it turns away. NULL without memory. */
struct connection_guard *connection_guard_new(struct evhttp *http, uint64_t timeout_ns,
					      uint64_t *n_refused);

/* After evhttp_free(). */
void connection_guard_free(struct connection_guard *guard);

/* The request has come whole. Its client gets the timeout again, after `wait_ns` for the reply. */
void connection_guard_note_request(struct connection_guard *guard, struct evhttp_request *request,
				   uint64_t wait_ns);
