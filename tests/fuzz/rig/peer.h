/* A client of the rig's daemon. What it is sent is read as it comes, and must be well formed. */
#pragma once

#include "ipc/channel.h"
#include "ipc/control.pb-c.h"
#include "ipc/shm.h"
#include "tests/fuzz/rig/rig.h"

/* Start from zero. */
struct rig_peer {
	struct channel channel;
	const ProtobufCMessageDescriptor *reply_type;
	struct event *readable;       /* NULL unless it is connected */
	struct event *trace;          /* a pipe that it was given */
	unsigned n_answers, n_errors; /* among control replies */
};

/* Unless it is connected. */
void rig_peer_connect(struct rig_peer *peer, struct daemon *daemon, const char *socket_name);
void rig_peer_hang_up(struct rig_peer *peer);

/* Both let the daemon answer. `fd` may be -1. */
void rig_peer_send(struct rig_peer *peer, const ProtobufCMessage *message, int fd);
void rig_peer_send_bytes(struct rig_peer *peer, struct operand bytes, bool adds_length, int fd);

/* Requires that a control client gets the status, top, telemetry and incidents. */
void rig_peer_ask_for_everything(struct rig_peer *peer);

/* Sealed memfds with a sound header, as libjudder makes them. */
int rig_names_new(void);
int rig_buffer_new(void);

#define RIG_BUFFER_WORDS SHM_BUFFER_MIN_WORDS
#define RIG_BUFFER_BYTES (sizeof(struct shm_buffer) + RIG_BUFFER_WORDS * sizeof(uint64_t))
