#include "daemon/quota.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <utlist.h>

#define CONNECTIONS_MAX 2048
#define THREADS_MAX 8192
#define BUFFER_BYTES_MAX (sizeof(void *) > 4 ? 8 * GIB : 512 * MIB)
#define NAME_BYTES_MAX (64 * MIB)

struct user_quota {
	uid_t uid;
	uint64_t connections;
	struct usage usage;
	struct user_quota *prev, *next;
};

void
quotas_init(struct quotas *quotas)
{
	struct rlimit limit = { 1024, 1024 };

	getrlimit(RLIMIT_NOFILE, &limit);
	quotas->connections_per_user = MIN(limit.rlim_cur / 2, CONNECTIONS_MAX);
}

int
quota_join(struct quotas *quotas, uid_t uid, struct quota_share *share, struct problem *problem)
{
	struct user_quota *user;

	DL_SEARCH_SCALAR(quotas->users, user, uid, uid);
	if (!user) {
		user = calloc(1, sizeof(*user));
		if (!user)
			return problem_set(problem, -ENOMEM, "judderd is out of memory");
		user->uid = uid;
		DL_APPEND(quotas->users, user);
	}
	share->user = user;
	if (++user->connections > quotas->connections_per_user)
		return problem_set(problem, -EDQUOT,
				   "its user is at the limit of %" PRIu64 " connections",
				   quotas->connections_per_user);
	return 0;
}

static void
set_usage(struct quota_share *share, struct usage now)
{
	struct usage *total = &share->user->usage;

	total->threads += now.threads - share->usage.threads;
	total->buffer_bytes += now.buffer_bytes - share->usage.buffer_bytes;
	total->name_bytes += now.name_bytes - share->usage.name_bytes;
	share->usage = now;
}

int
quota_charge(struct quota_share *share, struct usage now, struct problem *problem)
{
	const struct usage *total = &share->user->usage;

	set_usage(share, now);
	if (total->threads > THREADS_MAX)
		return problem_set(problem, -EDQUOT, "its user is at the limit of %d threads",
				   THREADS_MAX);
	if (total->buffer_bytes > BUFFER_BYTES_MAX)
		return problem_set(problem, -EDQUOT, "its user is at the limit of %s of buffers",
				   format_size(BUFFER_BYTES_MAX).text);
	if (total->name_bytes > NAME_BYTES_MAX)
		return problem_set(problem, -EDQUOT, "its user is at the limit of %s of names",
				   format_size(NAME_BYTES_MAX).text);
	return 0;
}

void
quota_release(struct quotas *quotas, struct quota_share *share)
{
	if (!share->user)
		return;
	set_usage(share, (struct usage){ 0 });
	if (--share->user->connections == 0) {
		DL_DELETE(quotas->users, share->user);
		free(share->user);
	}
	share->user = NULL;
}
