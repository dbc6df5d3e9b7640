/* One producer's connection: its messages, and the drains that they ask for. */
#pragma once

#include "daemon/connection.h"
#include "daemon/producer.h"
#include "daemon/quota.h"
#include "daemon/rendering.h"

#define PEER_MESSAGE_MAX_BYTES 1024

struct peer {
	struct producer producer;
	struct connection connection;
	struct quota_share quota;
	struct rendering_seen rendering;
	bool has_greeted;
	/* A collection ends with one drain of everything, which meets the requests before it. */
	bool is_being_collected, is_owed_flush;
	uint64_t flush_number;
	uint64_t serial_sent, serial_applied;
	uint64_t heard_ns; /* its latest message */
	unsigned turn;
	bool had_events; /* at its latest poll */
	struct peer *prev, *next;
};

struct producers {
	struct listener *listener;
	struct peer *peers;
	struct quotas quotas;
	uint64_t settings_serial, n_rejected;
	struct event *poll;
	uint64_t poll_interval_ns, usual_poll_ns, usual_read_ns;
	bool expects_more;
	unsigned n_peers, n_connections, n_polls;
};

void peer_free(struct peer *peer);

/* Says why, and frees it. What its sound buffers hold is kept. */
void peer_reject(struct peer *peer, struct problem *problem);

/* One turn of each. They may free the peer, and then return a negative number. */
int peer_drain(struct peer *peer);
int peer_serve(struct peer *peer);

void peer_look_for_rendering(struct peer *peer);

/* Has every producer told what the sessions and the clock now ask of it. */
void peers_change_settings(struct producers *producers);
