#include "daemon/rights.h"

#include <grp.h>

#include "base/cleanup.h"
#include "ipc/sockets.h"

bool
control_group(gid_t *group)
{
	static bool is_looked_up, exists;
	static gid_t gid;

	if (!is_looked_up) {
		const struct group *entry = getgrnam(CONTROL_GROUP);

		exists = entry != NULL;
		gid = exists ? entry->gr_gid : (gid_t)-1;
		is_looked_up = true;
	}
	*group = gid;
	return exists;
}

/* The groups that the peer had when it connected, as the kernel recorded them. */
static bool
peer_is_in_group(int fd, gid_t group)
{
	autofree gid_t *groups = NULL;
	socklen_t size = 0;

	getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);
	if (size == 0 || !(groups = malloc(size)) ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
		return false;
	for (size_t i = 0; i < size / sizeof(*groups); i++)
		if (groups[i] == group)
			return true;
	return false;
}

bool
may_control(int fd, const struct ucred *peer)
{
	gid_t group;

	if (peer->uid == 0 || peer->uid == geteuid())
		return true;
	return control_group(&group) && (peer->gid == group || peer_is_in_group(fd, group));
}
