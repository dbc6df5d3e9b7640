#include "daemon/triggers/messages.h"

#include <utlist.h>

#include "daemon/store/store.h"
#include "daemon/triggers/periodic.h"
#include "ipc/sockets.h"

#define WITH_BUILT_IN_MAX (TRIGGERS_MAX + 2)

struct description {
	Control__Triggers message;
	Control__Trigger triggers[WITH_BUILT_IN_MAX], *trigger_pointers[WITH_BUILT_IN_MAX];
	Control__Periodic periodics[SESSIONS_MAX], *periodic_pointers[SESSIONS_MAX];
};

static char *
unless_empty(char *text)
{
	return *text ? text : NULL;
}

static Control__Trigger *
describe_trigger(struct trigger *trigger, Control__Trigger *out)
{
	uint64_t now_ns = store_age_ns(trigger->triggers->daemon);
	struct trigger_config *config = &trigger->config;

	control__trigger__init(out);
	out->name = config->name;
	out->session = unless_empty(config->session);
	out->when = unless_empty(config->when.text);
	out->started = trigger->counts.started;
	out->joined = trigger->counts.joined;
	out->suppressed = trigger->counts.suppressed;
	out->saved = trigger->counts.saved;
	out->failed = trigger->counts.failed;
	out->today = allowance_count_today(&trigger->allowance, now_ns);
	out->max_per_day = config->max_per_day;
	out->cooldown_left_ns = allowance_cooldown_left_ns(&trigger->allowance, config, now_ns);
	out->under_way = burst_is_under_way(trigger);
	out->failure = unless_empty(trigger->failure.text);
	return out;
}

static Control__Periodic *
describe_periodic(struct periodic *periodic, Control__Periodic *out)
{
	control__periodic__init(out);
	out->session = periodic->session;
	out->every_ns = periodic->every_ns;
	out->saved = periodic->n_saved;
	out->skipped = periodic->n_skipped;
	out->failed = periodic->n_failed;
	return out;
}

Control__Triggers *
triggers_describe(struct daemon *daemon)
{
	struct description *all = daemon->triggers ? malloc(sizeof(*all)) : NULL;
	struct periodic *periodic;
	struct trigger *trigger;
	Control__Triggers *out;

	if (!all)
		return NULL;
	out = &all->message;
	control__triggers__init(out);
	out->triggers = all->trigger_pointers;
	out->periodic = all->periodic_pointers;
	DL_FOREACH (daemon->triggers->list, trigger) {
		size_t i = out->n_triggers++;

		out->triggers[i] = describe_trigger(trigger, &all->triggers[i]);
	}
	DL_FOREACH (daemon->triggers->periodics, periodic) {
		size_t i = out->n_periodic++;

		out->periodic[i] = describe_periodic(periodic, &all->periodics[i]);
	}
	return out;
}

int
triggers_run_request(struct client *client, const Control__Fire *request, struct problem *problem)
{
	static const Control__Firing__Result results[] = {
		[FIRING_STARTED] = CONTROL__FIRING__RESULT__STARTED,
		[FIRING_JOINED] = CONTROL__FIRING__RESULT__JOINED,
		[FIRING_SUPPRESSED] = CONTROL__FIRING__RESULT__SUPPRESSED,
	};
	Control__Firing firing = CONTROL__FIRING__INIT;
	Control__Reply reply = CONTROL__REPLY__INIT;
	enum firing_result result;
	int r = triggers_fire(client->daemon, request->name, "judder", client->pid, &result,
			      problem);

	if (r < 0)
		return r;
	firing.result = results[result];
	firing.why = problem->text;
	firing.configured = trigger_find(client->daemon->triggers, request->name) != NULL;
	reply.version = PROTOCOL_VERSION;
	reply.firing = &firing;
	connection_send(&client->connection, &reply.base);
	return 0;
}
