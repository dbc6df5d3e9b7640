/*
 * What producers may cost the daemon. A process has less than its user, and a user less than all
 * together, so that whoever reaches a limit leaves room for the others.
 */
#pragma once

#include <sys/socket.h>

#include "daemon/daemon.h"

struct usage {
	uint64_t connections, threads;
	uint64_t buffer_bytes; /* the producer's memory, which the daemon maps */
	uint64_t heap_bytes;   /* the daemon's own, for names and open spans */
};

enum quota_scope {
	QUOTA_PROCESS,
	QUOTA_USER,
	QUOTA_ALL,
	N_QUOTA_SCOPES,
};

struct quotas {
	struct usage limits[N_QUOTA_SCOPES];
	struct quota_account *accounts[N_QUOTA_SCOPES];
};

/* One connection's part. Start from zero. */
struct quota_share {
	struct quota_account *accounts[N_QUOTA_SCOPES];
	struct usage usage;
};

void quotas_init(struct quotas *quotas);

/* Both fail with -EDQUOT when it is then over a limit. */
int quota_join(struct quotas *quotas, const struct ucred *peer, struct quota_share *share,
	       struct problem *problem);
int quota_charge(struct quota_share *share, struct usage now, struct problem *problem);

void quota_release(struct quotas *quotas, struct quota_share *share);
