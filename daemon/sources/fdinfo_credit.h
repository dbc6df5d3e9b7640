/* Which of the processes that hold a client really uses it. The kernel does not say. */
#pragma once

#include "daemon/sources/fdinfo_descriptors.h"

/*
 * The open descriptor of the client's likeliest user, or NULL if it has none. It reads files only
 * if several processes come into question, and then sets `*is_contested`.
 */
struct fdinfo_descriptor *fdinfo_find_user(struct fdinfo_descriptors *descriptors,
					   const struct fdinfo_client *client, bool *is_contested);
