#include "daemon/parts.h"

#include <string.h>

#include "daemon/bus/bus.h"
#include "daemon/clock_watch.h"
#include "daemon/control.h"
#include "daemon/idle.h"
#include "daemon/live/live.h"
#include "daemon/own_work.h"
#include "daemon/producers.h"
#include "daemon/recovery/recovery.h"
#include "daemon/rendering.h"
#include "daemon/service/configured_sessions.h"
#include "daemon/service/manager.h"
#include "daemon/service/reload.h"
#include "daemon/service/saved_snapshots.h"
#include "daemon/source_hub.h"
#include "daemon/store/store.h"
#include "daemon/telemetry/telemetry.h"
#include "daemon/triggers/triggers.h"

static int
start_sessions(struct daemon *daemon, struct problem *problem)
{
	CLEANUP(session_plan_deinit) struct session_plan plan = { 0 };
	int r = session_plan_make(&plan, daemon, daemon->config, problem);

	if (r == 0)
		session_plan_carry_out(&plan, daemon);
	return r;
}

int
parts_start(struct daemon *daemon, enum optional_parts wanted, struct problem *problem)
{
	int r = own_work_start(daemon);

	if (r == 0 && (wanted & PART_MANAGER))
		r = manager_start(daemon);
	if (r == 0 && (wanted & PART_RELOAD))
		r = reload_start(daemon);
	if (r == 0)
		r = store_start(daemon);
	if (r == 0 && (wanted & PART_JOURNAL))
		log_saved_snapshots(daemon);
	if (r == 0 && daemon->state_dir)
		r = recovery_start(daemon);
	if (r == 0)
		r = live_start(daemon);
	if (r == 0 && (wanted & PART_TELEMETRY))
		r = telemetry_start(daemon);
	if (r == 0)
		r = clock_watch_start(daemon);
	if (r == 0)
		r = source_hub_start(daemon);
	if (r == 0)
		r = rendering_start(daemon);
	if (r == 0)
		r = idle_start(daemon);
	if (r < 0)
		return problem_set(problem, r, "cannot start: %s", strerror(-r));

	r = producers_start(daemon, problem);
	if (r == 0)
		r = start_sessions(daemon, problem);
	if (r == 0 && (r = triggers_start(daemon)) < 0)
		problem_set(problem, r, "cannot start the triggers: %s", strerror(-r));
	if (r == 0)
		r = control_start(daemon, problem);
	if (r == 0 && (wanted & PART_BUS) && (r = bus_start(daemon)) < 0)
		problem_set(problem, r, "cannot start: %s", strerror(-r));
	return r;
}

void
parts_stop(struct daemon *daemon)
{
	triggers_stop(daemon);
	manager_stop(daemon);
	daemon->is_serving = false;
	recovery_stop(daemon);
	bus_stop(daemon);
	control_stop(daemon);
	for (size_t slot = 0; slot < SESSIONS_MAX; slot++)
		session_free(daemon->sessions[slot]);
	producers_stop(daemon);
	idle_stop(daemon);
	rendering_stop(daemon);
	source_hub_stop(daemon);
	clock_watch_stop(daemon);
	store_stop(daemon);
	telemetry_stop(daemon);
	live_stop(daemon);
	reload_stop(daemon);
	own_work_stop(daemon);
}
