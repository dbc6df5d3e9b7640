#include "daemon/service/saved_snapshots.h"

#include <stdio.h>

#include "daemon/service/journal.h"
#include "daemon/store/store.h"

static void
on_saved(struct store_listener *listener, const char *session, const char *path,
	 const struct incident *incident)
{
	char pid[16] = "", severity[32] = "";
	const struct log_field fields[] = {
		{ "MESSAGE_ID", MESSAGE_ID_SNAPSHOT_SAVED },
		{ "JUDDER_PATH", path },
		{ "JUDDER_SESSION", session },
		{ "JUDDER_KIND", incident_kind_name(incident->kind) },
		{ "JUDDER_TRIGGER", incident->trigger },
		{ "JUDDER_SEVERITY", severity },
		{ "JUDDER_APP", incident->app },
		{ "JUDDER_APP_PID", pid },
		{ "JUDDER_SURFACE", incident->surface },
		{ "JUDDER_DETAIL", incident->detail },
		{ "JUDDER_CAUSE", incident->cause },
		{ "JUDDER_EXPLANATION", incident->explanation },
		{ "JUDDER_NOTE", incident->note },
		{ 0 },
	};

	if (incident->pid > 0)
		snprintf(pid, sizeof(pid), "%d", incident->pid);
	if (incident->severity > 0)
		snprintf(severity, sizeof(severity), "%.3g", incident->severity);
	log_with_fields(LOG_LEVEL_INFO, fields, "saved a %s snapshot as %s",
			incident_kind_name(incident->kind), path);
}

void
log_saved_snapshots(struct daemon *daemon)
{
	static struct store_listener listener = { .on_saved = on_saved };

	store_listen(daemon, &listener);
}
