#include "daemon/snapshot.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/io.h"
#include "daemon/producers.h"
#include "daemon/rights.h"

int
snapshot_start(struct session *session, const struct exporter_options *options,
	       struct exporter **out)
{
	struct exporter *exporter;
	struct chunk_list chunks;
	int r = exporter_new(session, options, &exporter);

	if (r < 0)
		return r;
	producers_prepare_snapshot(session->daemon, session);
	r = ring_reference_all(session->ring, &chunks);
	if (r == 0)
		r = exporter_finish(exporter, chunks, session);
	if (r < 0)
		exporter_free(exporter);
	else
		*out = exporter;
	return r;
}

/* Each call gives a later millisecond, so two snapshots in progress never share a name. */
static char *
next_path(const char *directory, const char *session)
{
	static uint64_t last_ms;
	uint64_t ms = clock_ns(CLOCK_REALTIME) / NS_PER_MS;
	char stamp[32], *path;
	struct tm utc;
	time_t seconds;

	if (ms <= last_ms && last_ms - ms < 1000)
		ms = last_ms + 1;
	last_ms = ms;
	seconds = (time_t)(ms / 1000);
	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%S", gmtime_r(&seconds, &utc));
	if (asprintf(&path, "%s/%s-%s.%03uZ.pftrace", directory, session, stamp,
		     (unsigned)(ms % 1000)) < 0)
		return NULL;
	return path;
}

int
snapshot_open_file(const struct session *session, struct atomic_file **file, char **out_path,
		   struct problem *problem)
{
	const char *state_dir = session->daemon->state_dir;
	autofree char *path = NULL, *absolute = NULL;
	char directory[PATH_MAX];
	gid_t group;
	int r;

	if (!state_dir)
		return problem_set(problem, -ENOENT,
				   "this judderd has no state directory; use -o FILE");
	snprintf(directory, sizeof(directory), "%s/" SNAPSHOTS_DIRECTORY, state_dir);
	r = make_directories(directory, 0750);
	if (r == 0 && !(absolute = realpath(directory, NULL)))
		r = -errno;
	/* A clock that starts at 1970 repeats itself. */
	while (r == 0 && (!path || access(path, F_OK) == 0)) {
		free(path);
		path = next_path(absolute, session->config.name);
		r = path ? 0 : -ENOMEM;
	}
	if (r == 0)
		r = atomic_file_open(path, 0600, file);
	if (r < 0)
		return problem_set(problem, r,
				   "judderd cannot write in %s: %s; use -o FILE, or give judderd "
				   "another --state-dir",
				   directory, strerror(-r));
	if (control_group(&group) && chown(directory, (uid_t)-1, group) == 0 &&
	    fchown(atomic_file_fd(*file), (uid_t)-1, group) == 0)
		fchmod(atomic_file_fd(*file), 0640);
	*out_path = STEAL(path);
	return 0;
}
