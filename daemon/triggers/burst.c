/* A burst is the firings that one snapshot covers. */
#include <string.h>
#include <utlist.h>

#include "base/text.h"
#include "daemon/live/live.h"
#include "daemon/producer.h"
#include "daemon/store/store.h"
#include "daemon/triggers/trigger.h"

/* Worse firings can make a burst this many times as long as its `after`. */
#define AFTERS_MAX 3
#define MEMBERS_MAX 8

struct burst {
	struct queued_snapshot snapshot;
	struct triggers *triggers;
	struct blame *blame; /* NULL if memory was short */
	uint64_t latest_due_ns;
	bool is_stutter;
	/* Those whose allowance pays for it. */
	struct member {
		struct trigger *trigger; /* NULL once a reload has removed it */
		uint64_t spent_ns;
		double severity; /* of its worst firing; those of two triggers do not compare */
	} members[MEMBERS_MAX];
	size_t n_members;
	struct burst *prev, *next;
};

/* A sighting, with the time that its snapshot should cover. */
struct firing {
	struct trigger *trigger;
	const char *name;
	const struct sighting *sighting;
	uint64_t at_ns, since_ns; /* CLOCK_BOOTTIME */
	uint64_t due_ns;          /* CLOCK_MONOTONIC */
	uint64_t age_ns;
	bool is_stutter, is_by_name;
};

static struct firing
firing_of(struct trigger *trigger, const char *name, const struct sighting *sighting)
{
	const struct trigger_config *config = &trigger->config;
	uint64_t now_ns = boottime_ns(), at_ns = MIN(sighting->at_ns, now_ns);
	uint64_t began_ns = MIN(sighting->since_ns, at_ns);

	return (struct firing){
		.trigger = trigger,
		.name = name ?: config->name,
		.sighting = sighting,
		.at_ns = at_ns,
		.since_ns = began_ns - MIN(began_ns, config->before_ns),
		.due_ns = monotonic_ns() + config->after_ns - MIN(config->after_ns, now_ns - at_ns),
		.age_ns = store_age_ns(trigger->triggers->daemon),
		.is_by_name = name != NULL,
		.is_stutter = !name && condition_is_about_frames(&config->when),
	};
}

/* NULL unless the burst is open to the trigger. */
static struct member *
find_member(struct burst *burst, const struct trigger *trigger)
{
	for (size_t i = 0; burst->snapshot.session && i < burst->n_members; i++)
		if (burst->members[i].trigger == trigger)
			return &burst->members[i];
	return NULL;
}

bool
burst_is_under_way(const struct trigger *trigger)
{
	struct burst *burst;

	DL_FOREACH (trigger->triggers->bursts, burst)
		if (find_member(burst, trigger))
			return true;
	return false;
}

void
burst_forget_trigger(const struct trigger *trigger)
{
	struct burst *burst;

	DL_FOREACH (trigger->triggers->bursts, burst)
		for (size_t i = 0; i < burst->n_members; i++)
			if (burst->members[i].trigger == trigger)
				burst->members[i].trigger = NULL;
}

/* A name says only that something went wrong lately, and not where unless the caller draws. */
static struct blame_scope
scope_of(const struct firing *firing)
{
	const struct sighting *sighting = firing->sighting;
	struct blame_scope scope = { .pid = sighting->pid,
				     .since_ns = sighting->since_ns,
				     .until_ns = firing->at_ns,
				     .causes = firing->trigger->config.cause_set };

	text_copy(scope.surface, sizeof(scope.surface), sighting->surface);
	if (firing->is_by_name) {
		scope.since_ns = firing->since_ns;
		scope.causes = 0;
		if (!live_has_surfaces(firing->trigger->triggers->daemon, scope.pid))
			scope.pid = 0;
	}
	return scope;
}

static void
add_firing(struct burst *burst, struct member *member, const struct firing *firing)
{
	struct queued_snapshot *snapshot = &burst->snapshot;
	struct incident *incident = &snapshot->incident;
	const struct sighting *sighting = firing->sighting;

	incident->n_firings++;
	if (sighting->severity <= member->severity)
		return;
	member->severity = sighting->severity;
	/* Only a worse one makes it longer, so that a storm writes no more than one firing. */
	snapshot->since_ns = MIN(snapshot->since_ns, firing->since_ns);
	snapshot->due_ns = MAX(snapshot->due_ns, MIN(firing->due_ns, burst->latest_due_ns));
	/* The incident has the first member's name. */
	if (member != burst->members)
		return;
	incident->severity = sighting->severity;
	incident->pid = sighting->pid;
	text_copy_utf8(incident->app, sizeof(incident->app), sighting->app);
	text_copy_utf8(incident->surface, sizeof(incident->surface), sighting->surface);
	text_copy_utf8(incident->detail, sizeof(incident->detail), sighting->detail);
	if (burst->blame)
		blame_set_scope(burst->blame, scope_of(firing));
}

static void
add_member(struct burst *burst, const struct firing *firing)
{
	struct queued_snapshot *snapshot = &burst->snapshot;
	char *note = snapshot->incident.note;
	struct member *member = &burst->members[burst->n_members];
	size_t length = strlen(note);

	if (burst->n_members > 0) {
		snprintf(note + length, sizeof(snapshot->incident.note) - length, "%s%s",
			 length ? ", " : "also fired: ", firing->name);
		text_make_utf8(note, strlen(note));
	}
	*member = (struct member){ .trigger = firing->trigger, .spent_ns = firing->age_ns };
	burst->n_members++;
	allowance_spend(&firing->trigger->allowance, firing->age_ns);
	if (firing->sighting->producer)
		allowance_note_user(&firing->trigger->allowance,
				    firing->sighting->producer->identity.uid, firing->age_ns);
	snapshot->since_ns = MIN(snapshot->since_ns, firing->since_ns);
	snapshot->due_ns = MAX(snapshot->due_ns, firing->due_ns);
	add_firing(burst, member, firing);
}

static void
on_take(struct queued_snapshot *snapshot)
{
	struct burst *burst = CONTAINER_OF(snapshot, struct burst, snapshot);

	if (burst->blame)
		blame_conclude(burst->blame, &snapshot->incident);
}

static void
on_done(struct queued_snapshot *snapshot, const char *failure)
{
	struct burst *burst = CONTAINER_OF(snapshot, struct burst, snapshot);
	struct triggers *triggers = burst->triggers;

	for (size_t i = 0; i < burst->n_members; i++) {
		struct trigger *trigger = burst->members[i].trigger;

		if (!trigger)
			continue;
		allowance_settle(&trigger->allowance, burst->members[i].spent_ns,
				 store_age_ns(triggers->daemon), failure != NULL);
		*(failure ? &trigger->counts.failed : &trigger->counts.saved) += 1;
		problem_set(&trigger->failure, 0, "%s", failure ?: "");
	}
	DL_DELETE(triggers->bursts, burst);
	blame_free(burst->blame);
	free(burst);
	saved_state_update(triggers);
}

static bool
start_burst(struct session *session, const struct firing *firing)
{
	struct triggers *triggers = firing->trigger->triggers;
	struct burst *burst = malloc(sizeof(*burst));

	if (!burst)
		return false;
	*burst = (struct burst){
		.snapshot = { .session = session,
			      .since_ns = firing->since_ns,
			      .incident = { .kind = INCIDENT_TRIGGERED, .at_ns = firing->at_ns },
			      .on_take = on_take,
			      .on_done = on_done },
		.triggers = triggers,
		.blame = blame_new(triggers->misses),
		.latest_due_ns =
			firing->due_ns + (AFTERS_MAX - 1) * firing->trigger->config.after_ns,
		.is_stutter = firing->is_stutter,
	};
	text_copy_utf8(burst->snapshot.incident.trigger, INCIDENT_NAME_BYTES, firing->name);
	add_member(burst, firing);
	DL_APPEND(triggers->bursts, burst);
	snapshot_queue_add(triggers->queue, &burst->snapshot);
	return true;
}

/* Triggers that see one app's stutter in different ways need only one snapshot of it. */
static bool
share_burst(const struct session *session, const struct firing *firing)
{
	struct burst *burst;

	DL_FOREACH (firing->trigger->triggers->bursts, burst) {
		if (burst->is_stutter && firing->is_stutter && burst->snapshot.session == session &&
		    burst->snapshot.incident.pid == firing->sighting->pid &&
		    firing->due_ns <= burst->latest_due_ns && burst->n_members < MEMBERS_MAX) {
			add_member(burst, firing);
			return true;
		}
	}
	return false;
}

static bool
join_own_bursts(const struct firing *firing, struct problem *why)
{
	bool has_joined = false;
	struct burst *burst;

	DL_FOREACH (firing->trigger->triggers->bursts, burst) {
		struct member *member = find_member(burst, firing->trigger);

		if (!member)
			continue;
		add_firing(burst, member, firing);
		has_joined = true;
		if (why)
			problem_set(why, 0, "the incident '%s' is still being recorded",
				    burst->snapshot.incident.trigger);
	}
	return has_joined;
}

/* A mask of slots. */
static uint32_t
sessions_of(const struct trigger *trigger)
{
	const struct daemon *daemon = trigger->triggers->daemon;
	const char *name = trigger->config.session;
	uint32_t all = 0, named = 0;

	FOR_EACH_SLOT (slot, daemon->recording) {
		const struct session *session = daemon->sessions[slot];

		if (session->is_stream)
			continue;
		all |= UINT32_C(1) << slot;
		if (strcasecmp(session->config.name, *name ? name : SESSION_DEFAULT_NAME) == 0)
			named = UINT32_C(1) << slot;
	}
	if (strcasecmp(trigger->config.name, TRIGGER_SIGNAL_NAME) == 0)
		return all;
	return named || *name ? named : all & -all;
}

static int
explain_no_session(const struct trigger *trigger, struct problem *why)
{
	const char *name = trigger->config.session;

	if (why && *name)
		problem_set(why, 0,
			    "session '%s', which [trigger %s] saves, is not running; start it with "
			    "'judder start %s'",
			    name, trigger->config.name, name);
	else if (why)
		problem_set(why, 0, "no session is running; start one with 'judder start NAME'");
	return -ENOENT;
}

static void
explain_start(const struct trigger *trigger, struct problem *why)
{
	struct problem obstacle;

	if (store_check_room(trigger->triggers->daemon, INCIDENT_TRIGGERED, &obstacle) < 0)
		problem_set(why, 0, "its snapshot is likely to fail: %s", obstacle.text);
	else
		problem_set(why, 0, "its snapshot follows in %s",
			    format_duration(trigger->config.after_ns).text);
}

static bool
is_allowed(const struct firing *firing, struct problem *why)
{
	const struct producer *producer = firing->sighting->producer;
	struct trigger *trigger = firing->trigger;

	if (!allowance_permits(&trigger->allowance, &trigger->config, firing->age_ns, why) &&
	    !(producer &&
	      allowance_is_owed_to(&trigger->allowance, producer->identity.uid, firing->age_ns)))
		return false;
	/* Not left to the store, whose refusal would pause the trigger for everybody. */
	if (!producer || store_has_room_for_user(producer->daemon, producer->identity.uid))
		return true;
	if (log_limit_allows(&trigger->triggers->share_log_limit))
		log_warning("no snapshot of trigger '%s' for %s: the last quarter of "
			    "daily_write_budget is kept for users other than uid %u",
			    firing->name, producer->identity.name, producer->identity.uid);
	return false;
}

static int
fire(const struct firing *firing, struct problem *why)
{
	struct trigger *trigger = firing->trigger;
	struct triggers *triggers = trigger->triggers;
	const struct sighting *sighting = firing->sighting;
	uint32_t sessions;
	int r = -ENOMEM;

	if (join_own_bursts(firing, why))
		return FIRING_JOINED;
	sessions = sessions_of(trigger);
	if (!sessions)
		return explain_no_session(trigger, why);
	if (!is_allowed(firing, why))
		return FIRING_SUPPRESSED;
	FOR_EACH_SLOT (slot, sessions) {
		if (share_burst(triggers->daemon->sessions[slot], firing))
			r = FIRING_JOINED;
		else if (start_burst(triggers->daemon->sessions[slot], firing))
			r = FIRING_STARTED;
	}
	if (r < 0)
		return why ? problem_set(why, r, "judderd is out of memory") : r;
	if (log_limit_allows(&triggers->log_limit))
		log_info("trigger '%s' fired%s%s: %s", firing->name, *sighting->app ? " for " : "",
			 sighting->app, sighting->detail);
	if (why)
		explain_start(trigger, why);
	return r;
}

int
burst_fire(struct trigger *trigger, const char *name, const struct sighting *sighting,
	   struct problem *why)
{
	struct firing firing = firing_of(trigger, name, sighting);
	struct trigger_counts *counts = &trigger->counts;
	uint64_t started_ns = trigger->allowance.started_ns;
	int r;

	if (trigger->triggers->is_stopping)
		return why ? problem_set(why, -ESHUTDOWN, "judderd is shutting down") : -ESHUTDOWN;
	r = fire(&firing, why);
	counts->started += r == FIRING_STARTED;
	counts->joined += r == FIRING_JOINED;
	counts->suppressed += r == FIRING_SUPPRESSED || r < 0;
	/* Now, so that the cooldown holds even if the daemon is killed before the snapshot. */
	if (trigger->allowance.started_ns != started_ns)
		saved_state_update(trigger->triggers);
	return r;
}
