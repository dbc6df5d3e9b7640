/*
 * What an app tells the judder command that started it: one datagram each, to an abstract socket.
 * That needs no daemon, file, permission or lasting descriptor. Any user can send to it, so each
 * carries a secret that only the command's environment holds.
 */
#pragma once

#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

#define ANNOUNCE_VARIABLE "JUDDER_ANNOUNCE"
#define ANNOUNCE_PART_LENGTH 16

/* The variable's value. */
struct announce_key {
	char socket[ANNOUNCE_PART_LENGTH], secret[ANNOUNCE_PART_LENGTH];
};

enum announcement_kind {
	ANNOUNCE_SURFACE,
	ANNOUNCE_UNRECORDED, /* the process swaps, and no session records frames */
	ANNOUNCE_RECORDED,   /* that is over */
	ANNOUNCE_NESTED,     /* from a judder further in, which has heard of frames */
	N_ANNOUNCE_KINDS,
};

struct announcement {
	char secret[ANNOUNCE_PART_LENGTH];
	uint8_t kind;
	uint8_t api, gpu, display; /* as in struct frame_sources */
	uint8_t is_young;          /* too few frames to say that a source is missing */
	char name[128];            /* of the surface, or else of the program */
};

/* 0, or -ENOENT if the environment names no listener. */
int announce_key_from_environment(struct announce_key *out);

/* Returns the address's length. */
socklen_t announce_address(const struct announce_key *key, struct sockaddr_un *out);

/* Fills in the secret. Never waits: -EAGAIN if the listener's queue is full. */
int announcement_send(const struct announce_key *key, struct announcement *announcement);
