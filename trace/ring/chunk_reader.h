/* Decodes a chunk. Its strings point into the chunk's bytes, and are never NULL but for `lane`. */
#pragma once

#include "trace/ring/format.h"
#include "trace/ring/record.h"

/* Large, but only the part that a chunk uses is touched. */
struct chunk_reader {
	struct chunk_head head;
	struct record_thread thread; /* the current one; tid 0 before the first */
	bool thread_changed;         /* since the caller last cleared it */

	const uint8_t *at, *end;
	bool is_damaged;
	uint64_t last_ns;
	struct trace_arg args[RECORD_ARGS_MAX];
	struct trace_flow flows[RECORD_ARGS_MAX];
	uint32_t n_texts, n_labels;
	/* As many as the shortest encodings allow. */
	const char *texts[CHUNK_MAX_BYTES / 2];
	struct chunk_label {
		enum record_type type;
		const char *category, *name;
	} labels[CHUNK_MAX_BYTES / 4];
};

/* Reads the head. 0 or -EBADMSG. */
int chunk_reader_start(struct chunk_reader *reader, const uint8_t *bytes, size_t size);

/* 1 with a record that is valid until the next call, 0 at the end, or -EBADMSG. */
int chunk_reader_next(struct chunk_reader *reader, struct record *record);
