#include <grp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/client.h"
#include "cli/doctor_checks.h"
#include "ipc/sockets.h"

#define RESTART "restart judderd"

static bool
is_member(const struct group *group, const char *user)
{
	for (char **member = group->gr_mem; *member; member++) {
		if (strcmp(*member, user) == 0)
			return true;
	}
	return false;
}

/* The daemon gives its socket to the group when it starts, if it can. */
static void
advise_on_rights(struct doctor_report *report, const struct stat *socket)
{
	const struct group *group = getgrnam(CONTROL_GROUP);
	const char *user = report->user;
	char owner[DOCTOR_USER_SIZE];

	doctor_name_user(socket->st_uid, owner);
	if (!group || socket->st_gid != group->gr_gid || !(socket->st_mode & S_IWGRP))
		doctor_advise(report,
			      "%sgpasswd -a %s " CONTROL_GROUP "%s%s%s; then " RESTART
			      ", and log in again",
			      group ? "" : "groupadd -r " CONTROL_GROUP " && ", user,
			      socket->st_uid ? " && gpasswd -a " : "", socket->st_uid ? owner : "",
			      socket->st_uid ? " " CONTROL_GROUP : "");
	else if (is_member(group, user))
		doctor_advise(report, "log in again, or run 'newgrp " CONTROL_GROUP "'");
	else
		doctor_advise(report, "usermod -aG " CONTROL_GROUP " %s; then log in again", user);
}

static void
report_refusal(struct doctor_report *report, const char *directory)
{
	char path[PATH_MAX];
	struct stat socket;

	snprintf(path, sizeof(path), "%s/" CONTROL_SOCKET, directory);
	if (stat(path, &socket) < 0) {
		doctor_find(report, STATE_FIXABLE, "control",
			    "%s may not enter %s, so neither judder nor an app can reach a daemon "
			    "there",
			    report->user, directory);
		doctor_advise(report, "chmod a+x %s, and its parents", directory);
		return;
	}
	doctor_find(report, STATE_FIXABLE, "control",
		    "%s may not control the daemon in %s, or ask it how its sources are; 'judder "
		    "record' starts its own instead",
		    report->user, directory);
	advise_on_rights(report, &socket);
}

static void
report_failure(struct doctor_report *report, const char *directory, int error)
{
	switch (-error) {
	case ENOENT:
	case ENOTDIR:
	case ECONNREFUSED:
		doctor_find(report, STATE_ABSENT, "daemon",
			    "none runs in %s; 'judder record' needs none, and 'judderd' starts one",
			    directory);
		break;
	case EACCES:
	case EPERM:
		report_refusal(report, directory);
		break;
	case ENAMETOOLONG:
		doctor_find(report, STATE_BROKEN, "daemon", "%s is too long for a socket's path",
			    directory);
		doctor_advise(report, "shorten " RUNTIME_DIR_VARIABLE);
		break;
	case EAGAIN:
	case ETIMEDOUT:
		doctor_find(report, STATE_BROKEN, "daemon", "the one in %s is not responding",
			    directory);
		doctor_advise(report, "if it is stopped, send it SIGCONT; otherwise " RESTART);
		break;
	default:
		doctor_find(report, STATE_BROKEN, "daemon", "cannot talk to the one in %s: %s",
			    directory,
			    error == -EBADMSG ? "its answer makes no sense" : strerror(-error));
		doctor_advise(report, RESTART);
	}
}

static void
report_status(struct doctor_report *report, const char *directory, const Control__Status *status)
{
	bool is_same = strcmp(status->daemon_version, PACKAGE_VERSION) == 0;

	doctor_find(report, is_same ? STATE_OK : STATE_FIXABLE, "daemon",
		    "judderd %s, pid %d, runs in %s%s", status->daemon_version, status->pid,
		    directory, is_same ? "" : ", but this is " PACKAGE_STRING);
	if (!is_same)
		doctor_advise(report, RESTART ", or use the judder that came with it");
	doctor_find(report, STATE_OK, "control", "%s may control it", report->user);
	for (size_t i = 0; i < status->n_sources; i++) {
		const Control__Source *source = status->sources[i];

		doctor_find(report, source->running && source->available ? STATE_OK : STATE_ABSENT,
			    source->name, "%s",
			    source->running ? source->detail : "no session uses it");
	}
}

static void
name_peer(struct doctor_report *report, int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0)
		doctor_name_user(peer.uid, report->daemon_user);
}

void
doctor_check_daemon(struct doctor_report *report, char config_path[PATH_MAX])
{
	CLEANUP(channel_deinit) struct channel channel = { .fd = -1 };
	CLEANUP(control_reply_freep) Control__Reply *reply = NULL;
	const char *directory = runtime_dir();
	int r = daemon_ask_status(&channel, directory, &reply);

	report->section = SECTION_DAEMON;
	if (r < 0) {
		report_failure(report, directory, r);
	} else if (reply->version != PROTOCOL_VERSION) {
		doctor_find(report, STATE_BROKEN, "daemon",
			    "the one in %s speaks protocol version %u, and this judder %d",
			    directory, reply->version, PROTOCOL_VERSION);
		doctor_advise(report, RESTART ", or use the judder that came with it");
	} else if (reply->error && strstr(reply->error, "group " CONTROL_GROUP)) {
		report_refusal(report, directory);
	} else if (reply->error) {
		doctor_find(report, STATE_BROKEN, "daemon", "the one in %s answers: %s", directory,
			    reply->error);
	} else if (!reply->status) {
		report_failure(report, directory, -EBADMSG);
	} else {
		name_peer(report, channel.fd);
		text_copy(config_path, PATH_MAX, reply->status->config_path ?: "");
		report_status(report, directory, reply->status);
	}
}
