#include "daemon/store/eviction.h"

#include <string.h>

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

static int
by_name_and_app(const void *a, const void *b)
{
	return by_trigger(a, b) ?: strcmp(incident_of(a)->trigger, incident_of(b)->trigger) ?: strcmp(incident_of(a)->app, incident_of(b)->app);
}

static int
by_rank(const void *a, const void *b)
{
	return COMPARE(((const struct catalog_entry *)a)->rank,
		       ((const struct catalog_entry *)b)->rank)
		       ?: catalog_compare_age(a, b);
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
	ARRAY_SORT(&catalog->entries, by_rank);
}

enum rank
eviction_reach(const struct catalog_entry *newcomer)
{
	/* One rank up, so that a full store still has the latest: the next one pushes that out. */
	if (incident_of(newcomer)->kind == INCIDENT_MANUAL || newcomer->rank == RANK_PRIME)
		return RANK_PRIME;
	return newcomer->rank == RANK_PERIODIC ? RANK_ORDINARY : RANK_NOTABLE;
}
