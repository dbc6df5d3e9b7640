#include "daemon/store/store.h"

#include <string.h>
#include <utlist.h>

#include "base/text.h"
#include "daemon/store/user_writes.h"

/* A smaller snapshot might fit where the last one did not, so one is tried again after this. */
#define REFUSAL_LASTS_NS (10 * NS_PER_MINUTE)

/* A snapshot that the day's budget had no room for. */
struct refusal {
	uint64_t until_ns, written_bytes;
	struct problem why;
};

struct store {
	struct memory *memory;
	struct archive *archive; /* NULL without a state directory, as is the keeper */
	struct keeper *keeper;
	struct store_listener *listeners;
	struct store_history history;
	struct refusal refusals[2]; /* by whether it was periodic */
	struct user_writes user_writes;
};

int
store_start(struct daemon *daemon)
{
	struct store *store = daemon->store = calloc(1, sizeof(*store));
	int r = store ? memory_open(daemon->state_dir, &store->memory) : -ENOMEM;

	if (r < 0 || !daemon->state_dir)
		return r;
	r = archive_new(daemon->state_dir, store->memory, &store->archive);
	if (r == 0)
		r = keeper_new(daemon->events, store->memory, store->archive, &store->keeper);
	if (r == 0)
		store_configure(daemon);
	return r;
}

void
store_stop(struct daemon *daemon)
{
	autofree struct store *store = STEAL(daemon->store);

	if (!store)
		return;
	keeper_free(store->keeper);
	archive_free(store->archive);
	memory_free(store->memory);
}

void
store_configure(struct daemon *daemon)
{
	struct store *store = daemon->store;
	uint64_t horizon_ns = NS_PER_DAY + NS_PER_HOUR;
	uint64_t budget = daemon->config->storage.disk_budget_bytes;

	if (!store->archive)
		return;
	for (size_t i = 0; i < daemon->config->n_triggers; i++)
		horizon_ns = MAX(horizon_ns, daemon->config->triggers[i].cooldown_ns);
	memory_set_horizon(store->memory, horizon_ns);
	archive_set_budgets(store->archive, daemon->config->storage);
	memset(store->refusals, 0, sizeof(store->refusals));
	if (budget > 0 && budget < catalog_cost(1))
		log_warning("disk_budget (%s) has room for no snapshot; give it a unit, as in 200M",
			    format_size(budget).text);
	keeper_ask(store->keeper, CHORE_TRIM);
}

uint64_t
store_age_ns(const struct daemon *daemon)
{
	return memory_age_ns(daemon->store->memory);
}

char *
store_load_state(struct daemon *daemon, const char *name)
{
	return memory_get(daemon->store->memory, name);
}

void
store_save_state(struct daemon *daemon, const char *name, const char *text)
{
	if (memory_set(daemon->store->memory, name, text) && daemon->store->keeper)
		keeper_ask(daemon->store->keeper, CHORE_REMEMBER);
}

static int
refuse_without_directory(struct problem *why)
{
	return problem_set(why, -EOPNOTSUPP, "this judderd has no state directory");
}

int
store_check_room(const struct daemon *daemon, enum incident_kind kind, struct problem *why)
{
	struct store *store = daemon->store;
	const struct refusal *refusal = &store->refusals[kind == INCIDENT_PERIODIC];

	if (!store->archive)
		return refuse_without_directory(why);
	if (kind != INCIDENT_MANUAL && boottime_ns() < refusal->until_ns &&
	    memory_written_today(store->memory) >= refusal->written_bytes) {
		*why = refusal->why;
		return -EDQUOT;
	}
	return archive_check_day(store->archive, kind, 1, why);
}

bool
store_has_room_for_user(struct daemon *daemon, uint32_t uid)
{
	struct store *store = daemon->store;

	return user_writes_have_room(&store->user_writes, uid, store_age_ns(daemon),
				     memory_written_today(store->memory),
				     daemon->config->storage.daily_write_bytes);
}

void
store_listen(struct daemon *daemon, struct store_listener *listener)
{
	LL_APPEND(daemon->store->listeners, listener);
}

void
store_unlisten(struct daemon *daemon, struct store_listener *listener)
{
	if (daemon->store && daemon->store->listeners)
		LL_DELETE(daemon->store->listeners, listener);
}

bool
store_status(const struct daemon *daemon, struct store_status *out)
{
	struct store *store = daemon->store;

	if (store->archive)
		*out = (struct store_status){ .directory = archive_directory(store->archive),
					      .usage = archive_usage(store->archive),
					      .written_today_bytes =
						      memory_written_today(store->memory),
					      .history = &store->history };
	return store->archive != NULL;
}

int
store_list(struct daemon *daemon, listing_done *on_done, void *data, struct listing **out,
	   struct problem *why)
{
	if (!daemon->store->keeper)
		return refuse_without_directory(why);
	*out = keeper_list(daemon->store->keeper, on_done, data);
	return *out ? 0 : problem_set(why, -ENOMEM, "judderd is out of memory");
}

uint64_t
store_time_since(const struct daemon *daemon, const struct label *label)
{
	const char *boot_id = memory_boot_id(daemon->store->memory);
	uint64_t age_ns = store_age_ns(daemon);
	struct machine_time now = machine_time_now();

	if (strcmp(boot_id, BOOT_ID_UNKNOWN) != 0 && strcmp(label->boot_id, boot_id) == 0)
		return now.boottime_ns - MIN(label->incident.at_ns, now.boottime_ns);
	if (label->age_ns > 0 && label->age_ns <= age_ns)
		return age_ns - label->age_ns;
	return now.wall_ns - MIN(label->wall_ns, now.wall_ns);
}

static bool
is_ad_hoc(const struct config *config, const struct incident *incident)
{
	for (size_t i = 0; i < config->n_triggers; i++)
		if (strcmp(config->triggers[i].name, incident->trigger) == 0)
			return false;
	return incident->kind == INCIDENT_TRIGGERED;
}

static uint64_t
uid_of(const struct ledger *ledger, int32_t pid)
{
	/* The latest to have that pid. */
	for (size_t i = ledger->count; pid > 0 && i-- > 0;)
		if (ledger->entries[i].identity.pid == pid)
			return ledger->entries[i].identity.uid;
	return LABEL_NO_UID;
}

int
store_prepare(const struct daemon *daemon, const char *session, const struct incident *incident,
	      const struct ledger *ledger, struct snapshot_request *out)
{
	struct machine_time now = machine_time_now();
	uint64_t ago_ns = now.boottime_ns - MIN(incident->at_ns, now.boottime_ns);
	uint64_t age_ns = store_age_ns(daemon);
	struct label *label = &out->label;

	*out = (struct snapshot_request){ .archive = daemon->store->archive,
					  .label.incident = *incident,
					  .label.age_ns = age_ns - MIN(ago_ns, age_ns),
					  .label.wall_ns = now.wall_ns - MIN(ago_ns, now.wall_ns) };
	label->uid = uid_of(ledger, incident->pid);
	label->is_ad_hoc = is_ad_hoc(daemon->config, incident);
	text_copy(label->session, sizeof(label->session), session);
	text_copy(label->boot_id, sizeof(label->boot_id), memory_boot_id(daemon->store->memory));
	if (incident->earlier_boot_wall_ns) {
		text_copy(label->boot_id, sizeof(label->boot_id), BOOT_ID_UNKNOWN);
		label->age_ns = 0;
		label->wall_ns = incident->earlier_boot_wall_ns;
	}
	out->wall_ms = label->wall_ns / NS_PER_MS;
	return out->archive ? 0 : -EOPNOTSUPP;
}

void
store_saved(struct daemon *daemon, const struct label *label, const char *path, uint64_t bytes)
{
	struct store *store = daemon->store;
	struct store_listener *listener, *next;

	if (label->incident.kind == INCIDENT_TRIGGERED && label->uid != LABEL_NO_UID)
		user_writes_add(&store->user_writes, (uint32_t)label->uid, store_age_ns(daemon),
				catalog_cost(bytes));
	store->history.n_saved++;
	store->history.is_failing = false;
	keeper_ask(store->keeper, CHORE_COUNT);
	LL_FOREACH_SAFE (store->listeners, listener, next)
		listener->on_saved(listener, label->session, path, &label->incident);
}

void
store_failed(struct daemon *daemon, const struct label *label, int error, const struct problem *why)
{
	struct store *store = daemon->store;
	uint64_t written_bytes = memory_written_today(store->memory);
	enum incident_kind kind = label->incident.kind;

	store->history.n_failed++;
	store->history.is_failing = true;
	store->history.failed_ns = boottime_ns();
	store->history.failure = *why;
	/* With nothing written, it was this snapshot that was too large. */
	if (error == -EDQUOT && kind != INCIDENT_MANUAL && written_bytes > 0)
		store->refusals[kind == INCIDENT_PERIODIC] =
			(struct refusal){ boottime_ns() + REFUSAL_LASTS_NS, written_bytes, *why };
}
