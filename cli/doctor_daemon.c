#include <grp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/client.h"
#include "cli/doctor_checks.h"
#include "cli/telemetry_status.h"
#include "cli/uplink_status.h"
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

static void
add_to_group(FILE *steps, const struct group *group, const char *user)
{
	if (!group || !is_member(group, user))
		fprintf(steps, "%susermod -aG " CONTROL_GROUP " %s", ftell(steps) ? " && " : "",
			user);
}

/* The daemon gives its socket to the group when it starts, if it is root or a member. */
static void
advise_on_rights(struct doctor_report *report, const struct stat *socket)
{
	char owner[DOCTOR_USER_SIZE], commands[3 * DOCTOR_USER_SIZE] = "";
	autofclose FILE *steps = fmemopen(commands, sizeof(commands) - 1, "w");
	const struct group *group;
	bool needs_restart;

	if (!steps)
		return;
	doctor_name_user(socket->st_uid, owner);
	group = getgrnam(CONTROL_GROUP);
	needs_restart = !group || socket->st_gid != group->gr_gid || !(socket->st_mode & S_IWGRP);
	if (!group)
		fputs("groupadd -r " CONTROL_GROUP, steps);
	add_to_group(steps, group, report->user);
	if (needs_restart && socket->st_uid != 0)
		add_to_group(steps, group, owner);
	fflush(steps);
	doctor_advise(report, "%s%s%slog in again", commands, commands[0] ? "; then " : "",
		      needs_restart ? RESTART ", and " : "");
}

static void
report_refusal(struct doctor_report *report, const char *directory)
{
	char path[PATH_MAX];
	struct stat socket;

	snprintf(path, sizeof(path), "%s/" CONTROL_SOCKET, directory);
	if (stat(path, &socket) < 0) {
		doctor_find(report, STATE_FIXABLE, "control",
			    "you may not enter %s, so neither you nor your apps can reach a daemon "
			    "there",
			    directory);
		doctor_advise(report, "chmod a+x %s, and its parents", directory);
		return;
	}
	doctor_find(report, STATE_FIXABLE, "control",
		    "only the group " CONTROL_GROUP
		    " may control the daemon in %s, or see its sources; "
		    "'judder record' starts its own instead",
		    directory);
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
report_helper(struct doctor_report *report, const Control__Source *source)
{
	if (source->helper_problem && source->helper_fix) {
		doctor_find(report, STATE_FIXABLE, "helper",
			    "judderd reads %s with its own rights, since the helper %s",
			    source->name, source->helper_problem);
		doctor_advise(report, "%s", source->helper_fix);
	} else if (source->helper) {
		doctor_find(report, STATE_OK, "helper", "it reads %s for judderd", source->name);
	}
}

static void
report_bus(struct doctor_report *report, const Control__Bus *bus)
{
	bool is_absent = strcmp(bus->state, "absent") == 0 || strcmp(bus->state, "off") == 0;
	enum doctor_state state = is_absent ? STATE_ABSENT : STATE_FIXABLE;

	doctor_find(report, strcmp(bus->state, "serving") == 0 ? STATE_OK : state, "bus", "%s",
		    bus->detail);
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
	doctor_find(report, STATE_OK, "control", "you may control it");
	if (status->bus)
		report_bus(report, status->bus);
	if (status->storage && status->storage->failing)
		doctor_find(report, STATE_FIXABLE, "storage", "the last snapshot failed: %s",
			    status->storage->last_failure ?: "");
	if (status->reload && status->reload->error) {
		doctor_find(report, STATE_FIXABLE, "reload", "it runs with an earlier config: %s",
			    status->reload->error);
		doctor_advise(report, "correct that, and send judderd SIGHUP");
	}
	telemetry_state_diagnose(report, status->telemetry);
	uplink_diagnose(report, status->uplink);
	for (size_t i = 0; i < status->n_sources; i++) {
		const Control__Source *source = status->sources[i];

		doctor_find(report, source->running && source->available ? STATE_OK : STATE_ABSENT,
			    source->name, "%s",
			    source->running ? source->detail : "no session uses it");
		report_helper(report, source);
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
