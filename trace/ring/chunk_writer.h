/* Encodes a chunk. The caller gives it room, at least what the matching _bound() says. */
#pragma once

#include "base/varint.h"
#include "trace/ring/format.h"
#include "trace/ring/record.h"

#define CHUNK_TEXT_SLOTS 256

/* The most that an end or a labelled record takes. */
#define CHUNK_PLAIN_BOUND (1 + 2 * VARINT_MAX_BYTES)

struct chunk_writer {
	uint8_t *at, *end;
	uint64_t last_ns;
	uint32_t n_labels, n_texts;
	/* Text in this chunk, by hash. A collision only means writing some again. */
	struct chunk_text {
		const char *bytes;
		uint16_t length, index;
	} texts[CHUNK_TEXT_SLOTS];
};

size_t chunk_thread_bound(const struct record_thread *thread);
size_t chunk_record_bound(const struct record *record);

/* Starts a chunk. The earlier bytes of a chunk must stay in place while it is written. */
void chunk_put_head(struct chunk_writer *writer, const struct chunk_head *head);
void chunk_put_thread(struct chunk_writer *writer, const struct record_thread *thread);
void chunk_put_record(struct chunk_writer *writer, const struct record *record);

/* Gives a label for the record's type, category and name. It fits in the record's bound. */
uint32_t chunk_put_label(struct chunk_writer *writer, const struct record *record);

/* It needs a time that is not before writer->last_ns. */
void chunk_put_labelled(struct chunk_writer *writer, uint32_t label, uint64_t ts_ns);

/* For a caller that keeps the writer's `at` and `last_ns` itself, through a loop. */

static inline uint8_t *
chunk_encode_end(uint8_t *at, uint64_t elapsed_ns)
{
	*at++ = OP_END;
	return varint_put(at, elapsed_ns);
}

static inline uint8_t *
chunk_encode_labelled(uint8_t *at, uint32_t label, uint64_t elapsed_ns)
{
	if (label < CHUNK_SHORT_LABELS) {
		*at++ = (uint8_t)(OP_FIRST_LABEL + label);
	} else {
		*at++ = OP_LABELLED;
		at = varint_put(at, label);
	}
	return varint_put(at, elapsed_ns);
}
