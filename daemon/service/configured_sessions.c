#include "daemon/service/configured_sessions.h"

static bool
stays(const struct session *session, const struct config *config)
{
	return !session->is_configured || config_find_session(config, session->config.name);
}

static bool
keeps_its_ring(const struct session *session, const struct session_config *wanted)
{
	return !session->is_configured || wanted->buffer_bytes == session->config.buffer_bytes;
}

static size_t
count_staying(const struct daemon *daemon, const struct config *config)
{
	size_t count = 0;

	for (size_t slot = 0; slot < SESSIONS_MAX; slot++)
		count += daemon->sessions[slot] && stays(daemon->sessions[slot], config);
	return count;
}

int
session_plan_make(struct session_plan *plan, struct daemon *daemon, const struct config *config,
		  struct problem *problem)
{
	size_t count = count_staying(daemon, config);

	for (size_t i = 0; i < config->n_sessions; i++) {
		const struct session_config *wanted = &config->sessions[i];
		const struct session *running = session_find(daemon, wanted->name);
		const char *place = config->session_places[i];
		struct problem cause;
		int r;

		if (running && keeps_its_ring(running, wanted))
			continue;
		if (!running && ++count > SESSIONS_MAX)
			r = problem_set(&cause, -ENOSPC,
					"session '%s' would be one more than the limit of %d; stop "
					"one that 'judder start' made",
					wanted->name, SESSIONS_MAX);
		else
			r = session_new(daemon, wanted, false, &plan->made[i], &cause);
		if (r < 0)
			return problem_set(problem, r, "%s%s%s", place ?: "", place ? ": " : "",
					   cause.text);
		plan->made[i]->is_configured = true;
	}
	return 0;
}

void
session_plan_carry_out(struct session_plan *plan, struct daemon *daemon)
{
	const struct config *config = daemon->config;

	for (size_t slot = 0; slot < SESSIONS_MAX; slot++)
		if (daemon->sessions[slot] && !stays(daemon->sessions[slot], config))
			session_free(daemon->sessions[slot]);
	for (size_t i = 0; i < config->n_sessions; i++) {
		struct session *running = session_find(daemon, config->sessions[i].name);

		if (!running)
			session_begin(STEAL(plan->made[i]));
		else if (running->is_configured)
			session_change(running, &config->sessions[i], STEAL(plan->made[i]));
		else
			log_warning("session '%s' was started by a client, and keeps its settings; "
				    "stop it and reload to get the config's",
				    running->config.name);
	}
}

void
session_plan_deinit(struct session_plan *plan)
{
	for (size_t i = 0; i < SESSIONS_MAX; i++)
		session_free(STEAL(plan->made[i]));
}
