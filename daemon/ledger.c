#include "daemon/ledger.h"

#include <utlist.h>

#include "base/clock.h"

static uint64_t
history_of(const struct session *session, const struct feed *feed)
{
	uint64_t now_ns = boottime_ns();
	const struct ring_chunk *chunk;

	DL_FOREACH2 (feed->owner.chunks, chunk, owner_next)
		if (chunk->n_events)
			return now_ns -
			       MIN(now_ns, MAX(chunk->first_ns, session->started.boottime_ns));
	return 0;
}

int
ledger_take(const struct session *session, struct ledger *out)
{
	const struct feed *feed;
	size_t count = 0;

	DL_COUNT(session->feeds, feed, count);
	*out = (struct ledger){ .entries = calloc(count + 1, sizeof(*out->entries)) };
	if (!out->entries)
		return -ENOMEM;
	DL_FOREACH (session->feeds, feed) {
		const struct feed_counts *counts = &feed->counts;
		uint64_t written = counts->stored + counts->dropped + counts->unmatched;

		if (feed->identity.pid == 0 && written == 0)
			continue;
		out->entries[out->count++] = (struct ledger_entry){
			.feed_id = feed->id,
			.identity = feed->identity,
			.is_connected = !feed->owner.has_departed,
			.account = { .written = written,
				     .kept = counts->stored - feed->owner.n_overwritten,
				     .dropped = counts->dropped,
				     .overwritten = feed->owner.n_overwritten,
				     .unmatched = counts->unmatched },
			.frames = counts->frames,
			.history_ns = history_of(session, feed),
			.used_bytes = (uint64_t)feed->owner.n_pages * RING_PAGE_BYTES,
			.threads = feed->n_threads,
		};
	}
	return 0;
}

void
ledger_deinit(struct ledger *ledger)
{
	free(ledger->entries);
	*ledger = (struct ledger){ 0 };
}

void
ledger_entry_apply(struct ledger_entry *entry, const struct tally *tally)
{
	/* Counted as the trace was written, and not derived, so that a wrong sum would show. */
	entry->account.kept = tally->kept;
	entry->account.overwritten -= tally->restored;
	entry->account.unmatched += tally->unmatched;
	entry->account.trimmed = tally->trimmed;
	entry->frames = tally->frames;
	entry->vsyncs = tally->vsyncs;
	entry->gpu_samples = tally->gpu_samples;
}

struct ledger_entry
ledger_total(const struct ledger *ledger)
{
	struct ledger_entry total = { 0 };

	for (size_t i = 0; i < ledger->count; i++) {
		const struct ledger_entry *entry = &ledger->entries[i];

		total.account.written += entry->account.written;
		total.account.kept += entry->account.kept;
		total.account.dropped += entry->account.dropped;
		total.account.overwritten += entry->account.overwritten;
		total.account.unmatched += entry->account.unmatched;
		total.account.trimmed += entry->account.trimmed;
		total.frames += entry->frames;
		total.vsyncs += entry->vsyncs;
		total.gpu_samples += entry->gpu_samples;
		total.history_ns = MAX(total.history_ns, entry->history_ns);
	}
	return total;
}
