#include "daemon/telemetry/exemplar.h"

#include <string.h>

#include "base/clock.h"

/* So that a run of bad frames cannot push out all that a snapshot holds while it is written. */
#define CANDIDATES_APART_NS (2 * (int64_t)NS_PER_S)

void
exemplar_choose(struct exemplar *exemplar, struct notable_frame frame,
		const struct saved_snapshot *snapshot)
{
	int64_t wall_ns = (int64_t)(clock_ns(CLOCK_REALTIME) - boottime_ns()) + frame.at_ns;

	if (!snapshot->name[0])
		return;
	exemplar->chosen = frame;
	exemplar->wall_ns = (uint64_t)MAX(wall_ns, 0);
	memcpy(exemplar->incident, snapshot->name, sizeof(exemplar->incident));
}

/* A frame keeps the first snapshot that held it, which is the one that it triggered. */
static void
choose_if_within(struct exemplar *exemplar, struct notable_frame frame,
		 const struct saved_snapshot *snapshot, int64_t since_ns)
{
	if (frame.at_ns > exemplar->chosen.at_ns && frame.at_ns >= since_ns &&
	    frame.at_ns <= snapshot->until_ns)
		exemplar_choose(exemplar, frame, snapshot);
}

void
exemplar_take_frame(struct exemplar *exemplar, struct notable_frame frame,
		    const struct saved_snapshot *latest)
{
	struct notable_frame *candidates = exemplar->candidates;

	if (candidates[0].at_ns - candidates[1].at_ns >= CANDIDATES_APART_NS)
		memmove(candidates + 1, candidates, sizeof(exemplar->candidates) - sizeof(frame));
	candidates[0] = frame;
	choose_if_within(exemplar, frame, latest, latest->since_ns);
}

/* INT64_MAX if the snapshot has no frame of that process. */
static int64_t
held_since_ns(const struct saved_snapshot *snapshot, const struct ledger *ledger, int32_t pid)
{
	for (size_t i = ledger->count; i-- > 0;) {
		const struct ledger_entry *entry = &ledger->entries[i];

		if (entry->identity.pid != pid || entry->frames == 0)
			continue;
		if (entry->account.overwritten == 0)
			return snapshot->since_ns;
		return MAX(snapshot->since_ns, snapshot->until_ns - (int64_t)entry->history_ns);
	}
	return INT64_MAX;
}

void
exemplar_take_snapshot(struct exemplar *exemplar, const struct saved_snapshot *snapshot,
		       const struct ledger *ledger)
{
	for (size_t i = 0; i < EXEMPLAR_CANDIDATES; i++) {
		struct notable_frame frame = exemplar->candidates[i];

		if (frame.at_ns > exemplar->chosen.at_ns)
			choose_if_within(exemplar, frame, snapshot,
					 held_since_ns(snapshot, ledger, frame.pid));
	}
}

int
exemplar_describe(const struct exemplar *exemplar, Control__Series *series, size_t bucket)
{
	if (!exemplar->incident[0])
		return series ? 0 : -ENOMEM;
	return telemetry_add_exemplar(series, (uint32_t)bucket, exemplar->incident,
				      exemplar->chosen.value, exemplar->wall_ns);
}
