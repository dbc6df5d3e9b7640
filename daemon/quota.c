#include "daemon/quota.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include <utlist.h>

/* One for each copy of the library, and those that an exec has yet to close. */
#define CONNECTIONS_PER_PROCESS 16
/* These are a user's. */
#define CONNECTIONS_MAX 2048
#define THREADS_MAX 8192
/* Of address space: the pages are the app's, and most are never touched. */
#define BUFFER_BYTES_MAX (sizeof(void *) > 4 ? 4 * GIB : GIB)
#define HEAP_BYTES_MAX (64 * MIB)

struct quota_account {
	uint32_t id; /* a pid or a uid */
	struct usage usage;
	const struct usage *limit;
	struct quota_account *prev, *next;
};

static struct usage
in_halves(struct usage usage, uint64_t count)
{
	return (struct usage){ usage.connections * count / 2, usage.threads * count / 2,
			       usage.buffer_bytes * count / 2, usage.heap_bytes * count / 2 };
}

void
quotas_init(struct quotas *quotas)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
	struct rlimit descriptors = { 1024, 1024 };
	struct usage user;

	getrlimit(RLIMIT_NOFILE, &descriptors);
	/* A connection can hold two descriptors, so all together leave a quarter of them. */
	user = (struct usage){ .connections = MIN(descriptors.rlim_cur / 4, CONNECTIONS_MAX),
			       .threads = THREADS_MAX,
			       .buffer_bytes = BUFFER_BYTES_MAX,
			       .heap_bytes = MIN(memory / 16, HEAP_BYTES_MAX) };
	quotas->limits[QUOTA_PROCESS] = in_halves(user, 1);
	quotas->limits[QUOTA_PROCESS].connections = CONNECTIONS_PER_PROCESS;
	quotas->limits[QUOTA_USER] = user;
	quotas->limits[QUOTA_ALL] = in_halves(user, 3);
}

/* One that is not shared is new, whatever its id. */
static struct quota_account *
find_account(struct quotas *quotas, enum quota_scope scope, uint32_t id, bool is_shared)
{
	struct quota_account *account = NULL;

	if (is_shared)
		DL_SEARCH_SCALAR(quotas->accounts[scope], account, id, id);
	if (!account && (account = calloc(1, sizeof(*account)))) {
		account->id = id;
		account->limit = &quotas->limits[scope];
		DL_APPEND(quotas->accounts[scope], account);
	}
	return account;
}

int
quota_join(struct quotas *quotas, const struct ucred *peer, struct quota_share *share,
	   struct problem *problem)
{
	int r;

	/* All processes outside our pid namespace have the pid 0. */
	share->accounts[QUOTA_PROCESS] =
		find_account(quotas, QUOTA_PROCESS, (uint32_t)peer->pid, peer->pid != 0);
	share->accounts[QUOTA_USER] = find_account(quotas, QUOTA_USER, peer->uid, true);
	share->accounts[QUOTA_ALL] = find_account(quotas, QUOTA_ALL, 0, true);
	r = quota_charge(share, (struct usage){ .connections = 1 }, problem);
	for (int scope = 0; scope < N_QUOTA_SCOPES; scope++)
		if (!share->accounts[scope])
			return problem_set(problem, -ENOMEM, "judderd is out of memory");
	return r;
}

static void
set_usage(struct quota_share *share, struct usage now)
{
	for (int scope = 0; scope < N_QUOTA_SCOPES; scope++) {
		struct usage *total;

		if (!share->accounts[scope])
			continue;
		total = &share->accounts[scope]->usage;
		total->connections += now.connections - share->usage.connections;
		total->threads += now.threads - share->usage.threads;
		total->buffer_bytes += now.buffer_bytes - share->usage.buffer_bytes;
		total->heap_bytes += now.heap_bytes - share->usage.heap_bytes;
	}
	share->usage = now;
}

static int
check_account(const struct quota_account *account, const char *who, struct problem *problem)
{
	const struct usage *usage = &account->usage, *limit = account->limit;

	if (usage->connections > limit->connections)
		return problem_set(problem, -EDQUOT, "%s at the limit of %" PRIu64 " connections",
				   who, limit->connections);
	if (usage->threads > limit->threads)
		return problem_set(problem, -EDQUOT, "%s at the limit of %" PRIu64 " threads", who,
				   limit->threads);
	if (usage->buffer_bytes > limit->buffer_bytes)
		return problem_set(problem, -EDQUOT, "%s at the limit of %s of buffers", who,
				   format_size(limit->buffer_bytes).text);
	if (usage->heap_bytes > limit->heap_bytes)
		return problem_set(problem, -EDQUOT,
				   "%s at the limit of %s of names and open spans", who,
				   format_size(limit->heap_bytes).text);
	return 0;
}

int
quota_charge(struct quota_share *share, struct usage now, struct problem *problem)
{
	static const char *const who[] = { [QUOTA_PROCESS] = "its process is",
					   [QUOTA_USER] = "its user is",
					   [QUOTA_ALL] = "all users together are" };
	int r = 0;

	/* The usual case, which then touches no account. */
	if (memcmp(&now, &share->usage, sizeof(now)) == 0)
		return 0;
	set_usage(share, now);
	for (int scope = 0; r == 0 && scope < N_QUOTA_SCOPES; scope++)
		if (share->accounts[scope])
			r = check_account(share->accounts[scope], who[scope], problem);
	return r;
}

void
quota_release(struct quotas *quotas, struct quota_share *share)
{
	set_usage(share, (struct usage){ 0 });
	for (int scope = 0; scope < N_QUOTA_SCOPES; scope++) {
		struct quota_account *account = share->accounts[scope];

		share->accounts[scope] = NULL;
		if (account && account->usage.connections == 0) {
			DL_DELETE(quotas->accounts[scope], account);
			free(account);
		}
	}
}
