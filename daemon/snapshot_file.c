#include "daemon/snapshot_file.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/io.h"
#include "daemon/rights.h"

int
snapshot_file_open(const char *state_dir, struct atomic_file **out)
{
	char directory[PATH_MAX], path[PATH_MAX + sizeof("/unnamed")];
	gid_t group;
	int r;

	snprintf(directory, sizeof(directory), "%s/" SNAPSHOTS_DIRECTORY, state_dir);
	snprintf(path, sizeof(path), "%s/unnamed", directory);
	r = make_directories(directory, 0750);
	if (r == 0)
		r = atomic_file_open(path, 0600, out);
	if (r == 0 && control_group(&group) && chown(directory, (uid_t)-1, group) == 0 &&
	    fchown(atomic_file_fd(*out), (uid_t)-1, group) == 0)
		fchmod(atomic_file_fd(*out), 0640);
	return r;
}

int
snapshot_file_commit(struct atomic_file *file, const char *state_dir, const char *session,
		     uint64_t realtime_ns, char **path)
{
	autofree char *absolute = realpath(state_dir, NULL);
	char name[NAME_MAX + 1];
	int r = absolute ? -EEXIST : -errno;

	/* A clock that starts at 1970 repeats itself. */
	for (uint64_t ms = realtime_ns / NS_PER_MS; r == -EEXIST; ms++) {
		time_t seconds = (time_t)(ms / 1000);
		char stamp[32];
		struct tm utc;

		strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%S", gmtime_r(&seconds, &utc));
		snprintf(name, sizeof(name), "%s-%s.%03uZ.pftrace", session, stamp,
			 (unsigned)(ms % 1000));
		r = atomic_file_commit_new(file, name);
	}
	if (r == 0 && asprintf(path, "%s/" SNAPSHOTS_DIRECTORY "/%s", absolute, name) < 0) {
		*path = NULL;
		return -ENOMEM;
	}
	return r;
}
