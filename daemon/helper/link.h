/* In judderd: a connection to the helper. No call blocks. */
#pragma once

#include "daemon/helper/protocol.h"

struct helper_link;

struct helper_listener {
	/* Before the records of each read. */
	void (*heard)(struct helper_listener *listener);
	/* Any record but the greeting. It must not free the link. */
	void (*record)(struct helper_listener *listener, const struct helper_record *record);
	/*
	 * -ETIMEDOUT comes once for a silence, after which the link may yet speak. After any other
	 * error it must be freed: -ECONNRESET, -EBADMSG, or -EPROTO for another version.
	 */
	void (*trouble)(struct helper_listener *listener, int error);
};

/* NULL if this daemon is not to use a helper. */
const char *helper_socket_path(void);

int helper_link_new(struct event_base *events, struct helper_listener *listener,
		    struct helper_link **out);
void helper_link_free(struct helper_link *link);

/* If the helper cannot take it, the listener soon hears of trouble. */
void helper_link_ask(struct helper_link *link, enum helper_verb verb, uint32_t subject,
		     uint64_t ns);

/* Runs the source, or wakes it, at the host's period and beat. */
void helper_link_run(struct helper_link *link, enum helper_source_id id,
		     const struct source_host *host);

/* Passes on the records that have arrived. Trouble is left for the event loop to tell. */
void helper_link_collect(struct helper_link *link);
