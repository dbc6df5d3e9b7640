/* What one user's producers may cost the daemon together, so that others can still connect. */
#pragma once

#include <sys/types.h>

#include "daemon/daemon.h"

struct usage {
	uint64_t threads, buffer_bytes, name_bytes;
};

struct quotas {
	uint64_t connections_per_user;
	struct user_quota *users;
};

/* One producer's part. Start from zero. */
struct quota_share {
	struct user_quota *user;
	struct usage usage;
};

void quotas_init(struct quotas *quotas);

/* Both fail with -EDQUOT when the user is then over a limit. */
int quota_join(struct quotas *quotas, uid_t uid, struct quota_share *share,
	       struct problem *problem);
int quota_charge(struct quota_share *share, struct usage now, struct problem *problem);

void quota_release(struct quotas *quotas, struct quota_share *share);
