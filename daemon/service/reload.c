#include "daemon/service/reload.h"

#include <event2/event.h>
#include <signal.h>
#include <string.h>

#include "base/text.h"
#include "daemon/own_work.h"
#include "daemon/recovery/recovery.h"
#include "daemon/service/configured_sessions.h"
#include "daemon/service/journal.h"
#include "daemon/service/manager.h"
#include "daemon/store/store.h"
#include "daemon/telemetry/telemetry.h"
#include "daemon/triggers/triggers.h"
#include "ipc/sockets.h"

struct reload {
	struct event *hangup;
	bool is_refused;
	struct config *config; /* NULL while the daemon has its first, which is not ours */
	struct reload_status status;
};

static int
load(const char *path, struct config **out, struct problem *problem)
{
	int r;

	log_copy_next_error(problem->text, sizeof(problem->text));
	r = config_load(path, out);
	log_copy_next_error(NULL, 0);
	return r;
}

static int
switch_triggers(struct daemon *daemon, const struct config *config, struct problem *problem)
{
	const struct config *old = daemon->config;
	int r;

	daemon->config = config;
	r = triggers_configure(daemon);
	if (r == 0)
		return 0;
	daemon->config = old;
	triggers_configure(daemon);
	return problem_set(problem, r, "cannot set up the triggers: %s", strerror(-r));
}

static int
replace_config(struct daemon *daemon, struct problem *problem)
{
	CLEANUP(session_plan_deinit) struct session_plan plan = { 0 };
	CLEANUP(config_freep) struct config *config = NULL;
	int r = load(daemon->config->path, &config, problem);

	if (r == 0)
		r = session_plan_make(&plan, daemon, config, problem);
	if (r == 0)
		r = switch_triggers(daemon, config, problem);
	if (r < 0)
		return r;
	store_configure(daemon);
	telemetry_configure(daemon);
	session_plan_carry_out(&plan, daemon);
	config_free(daemon->reload->config);
	daemon->reload->config = STEAL(config);
	return 0;
}

static void
report_failure(const struct daemon *daemon, const char *error)
{
	const struct log_field fields[] = {
		{ "MESSAGE_ID", MESSAGE_ID_RELOAD_FAILED },
		{ "JUDDER_CONFIG", daemon->config->path ?: CONFIG_DEFAULT_PATH },
		{ "JUDDER_ERROR", error },
		{ 0 },
	};

	log_with_fields(LOG_LEVEL_ERROR, fields, "the reload failed, and the old config stays: %s",
			error);
}

static void
on_hangup(evutil_socket_t fd, short what, void *data)
{
	struct daemon *daemon = data;
	struct reload_status *status = &daemon->reload->status;
	uint64_t began_ns = boottime_ns();

	if (daemon->reload->is_refused)
		return;
	manager_tell_reloading(daemon);
	if (replace_config(daemon, &status->error) < 0) {
		status->n_failed++;
		text_make_printable(status->error.text);
		report_failure(daemon, status->error.text);
	} else {
		status->n_applied++;
		status->error.text[0] = '\0';
		log_info("reloaded the config");
	}
	own_work_note(daemon, "reloading its config", began_ns, boottime_ns());
	manager_tell_ready(daemon);
	recovery_retry(daemon);
}

int
reload_start(struct daemon *daemon)
{
	struct reload *reload = daemon->reload = calloc(1, sizeof(*reload));

	if (reload)
		reload->hangup = evsignal_new(daemon->events, SIGHUP, on_hangup, daemon);
	return reload && reload->hangup && event_add(reload->hangup, NULL) == 0 ? 0 : -ENOMEM;
}

void
reload_refuse(struct daemon *daemon)
{
	if (daemon->reload)
		daemon->reload->is_refused = true;
}

void
reload_stop(struct daemon *daemon)
{
	struct reload *reload = STEAL(daemon->reload);

	if (!reload)
		return;
	if (reload->hangup)
		event_free(reload->hangup);
	config_free(reload->config);
	free(reload);
}

const struct reload_status *
reload_status(const struct daemon *daemon)
{
	return daemon->reload ? &daemon->reload->status : NULL;
}
