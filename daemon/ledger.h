/* What became of each producer's events in a session: a copy, which another thread may hold. */
#pragma once

#include "daemon/session.h"
#include "trace/ring/assembler.h"

/* The terms of docs/reference/trace-format.md. */
struct account {
	uint64_t written, kept, dropped, overwritten, unmatched, trimmed;
};

struct ledger_entry {
	uint64_t feed_id;
	struct producer_identity identity;
	bool is_connected;
	struct account account;
	uint64_t frames, vsyncs, gpu_samples;
	uint64_t history_ns, used_bytes;
	uint32_t threads;
};

struct ledger {
	struct ledger_entry *entries;
	size_t count;
};

/* As things stand in the ring. Sources that have measured nothing are left out. */
int ledger_take(const struct session *session, struct ledger *out);
void ledger_deinit(struct ledger *ledger);

/* Makes the entry describe a trace instead of the ring. */
void ledger_entry_apply(struct ledger_entry *entry, const struct tally *tally);

/* The sums, and the longest history. */
struct ledger_entry ledger_total(const struct ledger *ledger);
