/*
 * Who may control the daemon and read its snapshots: root, its own user, and the group judder. The
 * uplink's user has the network, so it never controls, and the group only lets it read.
 */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

#include "ipc/sockets.h"

#define CONTROL_REFUSAL \
	"only root, judderd's own user and the group " CONTROL_GROUP " may control judderd"
#define UPLINK_REFUSAL \
	"only the user " UPLINK_USER " and those who may control judderd may use " UPLINK_SOCKET

/* False if the machine has no such group. Looked up once, since that may block. */
bool control_group(gid_t *group);

/* `groups` has the primary one too. */
bool user_may_control(uid_t uid, const gid_t *groups, size_t n_groups);

/* False if the machine has no such user. Looked up once, too. */
bool is_uplink_user(uid_t uid);

/* By what the peer had when it connected, as the kernel recorded it. */
bool may_read_snapshots(int fd, const struct ucred *peer);
bool may_control(int fd, const struct ucred *peer);
