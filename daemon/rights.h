/* Who may control the daemon and read its snapshots: root, its own user, and the group judder. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

#include "ipc/sockets.h"

#define CONTROL_REFUSAL \
	"only root, judderd's own user and the group " CONTROL_GROUP " may control judderd"

/* False if the machine has no such group. Looked up once, since that may block. */
bool control_group(gid_t *group);

/* `groups` has the primary one too. */
bool user_may_control(uid_t uid, const gid_t *groups, size_t n_groups);

/* By what the peer had when it connected, as the kernel recorded it. */
bool may_control(int fd, const struct ucred *peer);
