#include "daemon/ring_users.h"

#include <errno.h>

static struct ring_user *
find_user(struct ring_users *users, uint32_t uid)
{
	ARRAY_FOR_EACH (user, &users->all)
		if (user->uid == uid)
			return user;
	return NULL;
}

int
ring_users_add(struct ring_users *users, uint32_t uid, bool has_departed, size_t n_pages)
{
	struct ring_user *user = find_user(users, uid), new_user = { .uid = uid };

	if (user) {
		user->n_pages[has_departed] += n_pages;
		return 0;
	}
	new_user.n_pages[has_departed] = n_pages;
	return n_pages && ARRAY_APPEND(&users->all, new_user) < 0 ? -ENOMEM : 0;
}

void
ring_users_take(struct ring_users *users, uint32_t uid, bool has_departed, size_t n_pages)
{
	struct ring_user *user = find_user(users, uid);

	if (!user)
		return;
	user->n_pages[has_departed] -= n_pages;
	if (!user->n_pages[false] && !user->n_pages[true])
		*user = users->all.items[--users->all.count];
}

struct ring_user
ring_users_fullest(const struct ring_users *users, bool has_departed, struct ring_user exempt)
{
	struct ring_user fullest = { 0 };

	for (size_t i = 0; i < users->all.count; i++) {
		struct ring_user user = users->all.items[i];

		if (user.uid == exempt.uid)
			user.n_pages[has_departed] -= exempt.n_pages[has_departed];
		if (user.n_pages[has_departed] > fullest.n_pages[has_departed])
			fullest = user;
	}
	return fullest;
}
