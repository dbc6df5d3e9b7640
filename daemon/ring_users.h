/* How many of a ring's pages each user's producers hold. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

struct ring_user {
	uint32_t uid;
	size_t n_pages[2]; /* by whether the producer has departed */
};

/* Start from zero, and free the items. Only users with pages are in it. */
struct ring_users {
	ARRAY_OF(struct ring_user) all;
};

/* Fails only for a user that is new. */
int ring_users_add(struct ring_users *users, uint32_t uid, bool has_departed, size_t n_pages);
void ring_users_take(struct ring_users *users, uint32_t uid, bool has_departed, size_t n_pages);

/* The user with most pages of that kind, and their number. Those of `exempt` do not count. */
struct ring_user ring_users_fullest(const struct ring_users *users, bool has_departed,
				    struct ring_user exempt);
