#include "daemon/uplink/upload_plan.h"

#include "base/clock.h"

#define SUMMARY_ALLOWANCE_BYTES (UPLOAD_REQUEST_BYTES + 4 * KIB)
#define STRIKES_BEFORE_REST 3
#define GONE_KEPT 256

/* FNV-1a. A clock that starts at 1970 can give a new snapshot the name of an evicted one. */
static uint64_t
id_of(const Control__Incident *incident)
{
	const uint64_t prime = UINT64_C(0x100000001b3);
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (const char *at = incident_file_name(incident); *at; at++)
		hash = (hash ^ (unsigned char)*at) * prime;
	return (hash ^ incident->bytes) * prime;
}

/* Periodic snapshots leave half to incidents, as they do on the disk. */
static uint64_t
budget_for(const struct upload_config *config, const Control__Incident *incident)
{
	return config->daily_bytes / (upload_kind_named(incident->kind) == UPLOAD_PERIODIC ? 2 : 1);
}

static uint64_t
cost_of(const Control__Incident *incident, bool with_trace)
{
	return SUMMARY_ALLOWANCE_BYTES + (with_trace ? UPLOAD_REQUEST_BYTES + incident->bytes : 0);
}

static void
set_fate(struct upload_record *record, struct upload_entry *entry, enum fate fate)
{
	record->has_changed |= entry->fate != fate;
	entry->has_summary &= entry->fate == fate;
	entry->fate = fate;
}

static void
update_fate(struct upload_plan *plan, struct upload_record *record, struct upload_entry *entry,
	    const Control__Incident *incident)
{
	bool is_new_kind = !(record->kinds & 1U << upload_kind_named(incident->kind));
	bool is_too_large = cost_of(incident, true) > budget_for(plan->config, incident);

	if (entry->fate == FATE_SENT || entry->fate == FATE_REFUSED)
		return;
	if (!plan->config->sends_earlier &&
	    (entry->fate == FATE_EARLIER ||
	     (is_new_kind && incident->ago_ns > plan->since_start_ns))) {
		set_fate(record, entry, FATE_EARLIER);
		return;
	}
	plan->n_too_large += is_too_large && entry->fate != FATE_TOO_LARGE;
	set_fate(record, entry, is_too_large ? FATE_TOO_LARGE : FATE_WAITING);
}

/* Or as bad: the list has the oldest first, so the newest wins. */
static bool
is_worse(const Control__Incident *a, const Control__Incident *b)
{
	enum upload_kind kind_a = upload_kind_named(a->kind), kind_b = upload_kind_named(b->kind);

	return kind_a != kind_b ? kind_a < kind_b : !(a->severity < b->severity);
}

static void
consider(struct upload_plan *plan, const struct upload_entry *entry,
	 const Control__Incident *incident)
{
	bool needs_trace = entry->fate == FATE_WAITING;

	if (plan->backlog++ == 0)
		plan->oldest_wall_ns = incident->wall_ns;
	plan->backlog_bytes += needs_trace ? incident->bytes : 0;
	if (plan->now_ns < entry->rest_until_ns)
		return;
	/* A summary that is owed goes before any trace. */
	if (plan->next &&
	    (needs_trace != plan->needs_trace ? needs_trace : !is_worse(incident, plan->next)))
		return;
	plan->next = incident;
	plan->next_id = entry->id;
	plan->needs_trace = needs_trace;
	plan->fits = plan->used_bytes + cost_of(incident, needs_trace) <=
		     (needs_trace ? budget_for(plan->config, incident) : plan->config->daily_bytes);
}

/* A list with nothing that we know may be of a disk that is not mounted, so that is not believed.
 */
static void
forget_the_gone(struct upload_plan *plan, struct upload_record *record)
{
	size_t n_gone = 0, n_known = 0;

	ARRAY_FOR_EACH (entry, &record->entries) {
		n_known += entry->is_listed && entry->fate != FATE_WAITING;
		n_gone += !entry->is_listed;
		plan->n_evicted +=
			!entry->is_listed && entry->is_due && entry->fate == FATE_WAITING;
	}
	upload_record_prune(record, (n_gone > GONE_KEPT && n_known > 0) ||
					    record->entries.count == UPLOAD_RECORD_MAX);
}

int
upload_plan_make(struct upload_plan *plan, struct upload_record *record,
		 const Control__Incidents *list)
{
	unsigned kinds = plan->config->kinds;
	int r = 0;

	ARRAY_FOR_EACH (entry, &record->entries)
		entry->is_listed = false;
	for (size_t i = 0; i < list->n_incidents; i++) {
		const Control__Incident *incident = list->incidents[i];
		struct upload_entry *entry = upload_record_entry(record, id_of(incident));

		if (!entry) {
			r = -E2BIG;
			continue;
		}
		entry->is_listed = true;
		if (!(kinds & 1U << upload_kind_named(incident->kind)))
			continue;
		update_fate(plan, record, entry, incident);
		entry->is_due = entry->fate != FATE_EARLIER && !entry->has_summary;
		if (entry->is_due)
			consider(plan, entry, incident);
	}
	forget_the_gone(plan, record);
	if (r == 0) {
		record->has_changed |= record->kinds != kinds;
		record->kinds = kinds;
	}
	return r;
}

void
upload_plan_strike(struct upload_entry *entry, uint64_t now_ns)
{
	if (++entry->strikes >= STRIKES_BEFORE_REST)
		entry->rest_until_ns =
			now_ns + (NS_PER_HOUR << MIN(entry->strikes - STRIKES_BEFORE_REST, 4));
}
