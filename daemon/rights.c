#include "daemon/rights.h"

#include <grp.h>
#include <pwd.h>

#include "base/cleanup.h"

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

bool
is_uplink_user(uid_t uid)
{
	static bool is_looked_up, exists;
	static uid_t uplink_uid;

	if (!is_looked_up) {
		const struct passwd *entry = getpwnam(UPLINK_USER);

		exists = entry != NULL;
		uplink_uid = exists ? entry->pw_uid : 0;
		is_looked_up = true;
	}
	return exists && uid == uplink_uid;
}

static bool
is_owner(uid_t uid)
{
	return uid == 0 || uid == geteuid();
}

static bool
user_may_read(uid_t uid, const gid_t *groups, size_t n_groups)
{
	gid_t group;

	if (is_owner(uid))
		return true;
	for (size_t i = 0; i < n_groups; i++)
		if (control_group(&group) && groups[i] == group)
			return true;
	return false;
}

bool
user_may_control(uid_t uid, const gid_t *groups, size_t n_groups)
{
	return is_owner(uid) || (!is_uplink_user(uid) && user_may_read(uid, groups, n_groups));
}

bool
may_read_snapshots(int fd, const struct ucred *peer)
{
	autofree gid_t *groups = NULL;
	socklen_t size = 0;

	if (user_may_read(peer->uid, &peer->gid, 1))
		return true;
	getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);
	return size > 0 && (groups = malloc(size)) &&
	       getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) == 0 &&
	       user_may_read(peer->uid, groups, size / sizeof(*groups));
}

bool
may_control(int fd, const struct ucred *peer)
{
	return is_owner(peer->uid) || (!is_uplink_user(peer->uid) && may_read_snapshots(fd, peer));
}
