#include "daemon/store/user_writes.h"

#include <stddef.h>

static struct user_tally *
find_user(struct user_writes *writes, uint32_t uid)
{
	for (size_t i = 0; i < USER_WRITES_USERS; i++)
		if (writes->users[i].latest_bytes && writes->users[i].uid == uid)
			return &writes->users[i];
	return NULL;
}

static struct user_tally *
replace_smallest(struct user_writes *writes, uint32_t uid, uint64_t age_ns)
{
	struct user_tally *smallest = writes->users;

	for (size_t i = 1; i < USER_WRITES_USERS; i++)
		if (day_tally_total(&writes->users[i].tally, age_ns) <
		    day_tally_total(&smallest->tally, age_ns))
			smallest = &writes->users[i];
	*smallest = (struct user_tally){ .uid = uid };
	return smallest;
}

void
user_writes_add(struct user_writes *writes, uint32_t uid, uint64_t age_ns, uint64_t bytes)
{
	struct user_tally *user = find_user(writes, uid) ?: replace_smallest(writes, uid, age_ns);

	user->latest_bytes = bytes;
	day_tally_add(&user->tally, age_ns, bytes);
}

bool
user_writes_have_room(struct user_writes *writes, uint32_t uid, uint64_t age_ns, uint64_t written,
		      uint64_t budget)
{
	struct user_tally *user = find_user(writes, uid);

	return !user || day_tally_total(&user->tally, age_ns) < budget / 4 ||
	       written + user->latest_bytes <= budget - budget / 4;
}
