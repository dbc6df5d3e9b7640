/*
 * What an exported trace contains, as docs/reference/trace-format.md has it: a header, the chunks'
 * events, and judder's own work and notes. The exporter's batches make these calls.
 */
#pragma once

#include "daemon/exporter.h"
#include "daemon/own_work.h"
#include "trace/perfetto_writer.h"

/* Start from zero. It must not move. */
struct export_contents {
	struct trace_sink *sink;
	struct assembler *assembler;
	char continuous[sizeof(((struct config *)NULL)->continuous)];
	struct trace_clocks started;
	uint64_t since_ns;
	bool has_header;

	/* The exporter sets these: the first before each batch, the second before the last. */
	struct own_work_list work;
	struct trace_clocks ended;
};

int export_contents_init(struct export_contents *contents, const struct session *session,
			 uint64_t since_ns, struct trace_output output);
void export_contents_deinit(struct export_contents *contents);

int export_contents_begin_batch(struct export_contents *contents);
int export_contents_add_chunk(struct export_contents *contents, const uint8_t *bytes, size_t size);
int export_contents_end_batch(struct export_contents *contents);

/* Ends the last batch instead. Makes the result's ledger and duration those of the trace. */
int export_contents_finish(struct export_contents *contents, const struct incident *incident,
			   struct export_result *result);
