/*
 * Turns a ring's chunks into a trace: it makes tracks, pairs spans, and counts what it could and
 * could not show. Each producer's chunks must come in order; any of them may be missing.
 */
#pragma once

#include "base/cleanup.h"
#include "trace/event.h"

/* What became of the events in one producer's chunks. */
struct tally {
	uint64_t kept, trimmed, unmatched;
	uint64_t restored;                    /* begins from missing chunks, among the kept */
	uint64_t frames, vsyncs, gpu_samples; /* among the kept */
};

struct assembler;

/* Events before `since_ns` are trimmed, except those of spans that reach past it. */
int assembler_new(struct trace_sink *sink, uint64_t since_ns, struct assembler **out);
void assembler_free(struct assembler *assembler);
DEFINE_CLEANUP(struct assembler *, assembler_free)

int assembler_add_chunk(struct assembler *assembler, const uint8_t *bytes, size_t size);

/* After a producer's last chunk, if it had any: writes what was waiting for more. */
int assembler_end_producer(struct assembler *assembler, uint64_t producer_id, struct tally *out);

/* An instant of judder's own, on the track for those. */
int assembler_add_note(struct assembler *assembler, uint64_t ts_ns, const char *name,
		       const struct trace_arg *args, size_t n_args);

/* A span of judder's own work. */
int assembler_add_work(struct assembler *assembler, const char *name, uint64_t begin_ns,
		       uint64_t end_ns, bool is_unfinished);

/* The time of the earliest event so far other than that work, or UINT64_MAX. */
uint64_t assembler_first_ns(const struct assembler *assembler);
