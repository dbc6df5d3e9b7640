/* Who may control the daemon and read its snapshots: root, its own user, and the group judder. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

/* False if the machine has no such group. Looked up once, since that may block. */
bool control_group(gid_t *group);

bool may_control(int fd, const struct ucred *peer);
