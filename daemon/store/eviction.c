#include "daemon/store/eviction.h"

#include <string.h>

#include "base/units.h"

/* The number of files is limited too: this is one's share of the default budget. */
#define HELD_MIN_BYTES (100 * KIB)

static const struct incident *
incident_of(const void *entry)
{
	return &((const struct catalog_entry *)entry)->label.incident;
}

/* Any local user can make up names, so those count as one trigger. */
static const char *
configured_trigger(const struct catalog_entry *entry)
{
	return entry->label.is_ad_hoc ? "" : entry->label.incident.trigger;
}

static int
by_trigger(const void *a, const void *b)
{
	return COMPARE(incident_of(a)->kind, incident_of(b)->kind)
		       ?: strcmp(configured_trigger(a), configured_trigger(b));
}

/* Processes whose user is unknown count as one user, and so does all that names no process. */
static int
by_user(const struct catalog_entry *a, const struct catalog_entry *b)
{
	return COMPARE(a->label.uid, b->label.uid)
		       ?: COMPARE(incident_of(a)->pid > 0, incident_of(b)->pid > 0);
}

static int
by_name_and_app(const void *a, const void *b)
{
	const struct incident *first = incident_of(a), *second = incident_of(b);
	int order = by_trigger(a, b) ?: strcmp(first->trigger, second->trigger);

	return order ?: by_user(a, b) ?: strcmp(first->app, second->app);
}

static int
by_rank_and_user(const struct catalog_entry *a, const struct catalog_entry *b)
{
	return COMPARE(a->rank, b->rank) ?: by_user(a, b);
}

static int
by_holding_newest_first(const void *a, const void *b)
{
	return by_rank_and_user(a, b) ?: catalog_compare_age(b, a);
}

static int
by_turn_to_go(const void *a, const void *b)
{
	const struct catalog_entry *first = a, *second = b;
	int order = COMPARE(first->rank, second->rank);

	return order ?: COMPARE(second->held_bytes, first->held_bytes) ?: catalog_compare_age(a, b);
}

static bool
is_worse(const struct catalog_entry *a, const struct catalog_entry *b)
{
	return (COMPARE(incident_of(a)->severity, incident_of(b)->severity)
			?: catalog_compare_age(b, a)) > 0;
}

/* Gives `rank` to the first and the worst of each run of entries that compare as equal. */
static void
promote(struct catalog *catalog, int (*compare)(const void *, const void *), enum rank rank)
{
	struct catalog_entry *entries = catalog->entries.items;

	for (size_t start = 0, end; start < catalog->entries.count; start = end) {
		struct catalog_entry *first = &entries[start], *worst = first;
		enum incident_kind kind = incident_of(first)->kind;

		for (end = start + 1;
		     end < catalog->entries.count && compare(&entries[start], &entries[end]) == 0;
		     end++) {
			if (catalog_compare_age(&entries[end], first) < 0)
				first = &entries[end];
			if (is_worse(&entries[end], worst))
				worst = &entries[end];
		}
		if (kind == INCIDENT_TRIGGERED || kind == INCIDENT_RECOVERED)
			first->rank = worst->rank = rank;
	}
}

static void
add_up_holdings(struct catalog *catalog)
{
	const struct catalog_entry *newer = NULL;

	ARRAY_SORT(&catalog->entries, by_holding_newest_first);
	ARRAY_FOR_EACH (entry, &catalog->entries) {
		entry->held_bytes = MAX(entry->bytes, HELD_MIN_BYTES);
		if (newer && by_rank_and_user(newer, entry) == 0)
			entry->held_bytes += newer->held_bytes;
		newer = entry;
	}
}

void
eviction_sort(struct catalog *catalog)
{
	ARRAY_FOR_EACH (entry, &catalog->entries) {
		const struct incident *incident = incident_of(entry);

		entry->rank = incident->kind == INCIDENT_PERIODIC ? RANK_PERIODIC : RANK_ORDINARY;
		if (incident->kind == INCIDENT_MANUAL && incident->note[0])
			entry->rank = RANK_NOTABLE;
	}
	ARRAY_SORT(&catalog->entries, by_name_and_app);
	promote(catalog, by_name_and_app, RANK_NOTABLE);
	promote(catalog, by_trigger, RANK_PRIME);
	add_up_holdings(catalog);
	ARRAY_SORT(&catalog->entries, by_turn_to_go);
}

enum rank
eviction_reach(const struct catalog_entry *newcomer)
{
	/* One rank up, so that a full store still has the latest: the next one pushes that out. */
	if (incident_of(newcomer)->kind == INCIDENT_MANUAL || newcomer->rank == RANK_PRIME)
		return RANK_PRIME;
	return newcomer->rank == RANK_PERIODIC ? RANK_ORDINARY : RANK_NOTABLE;
}
