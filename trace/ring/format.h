/*
 * A ring file, and the chunks in it.
 *
 * The file is a header page, then pages in no order. A chunk is the pages that share its id, by
 * index; ids rise with time. Since every page says what it is and carries a checksum of what has
 * been committed to it, the file can be read after its writer is killed at any moment. Fields are
 * in the machine's byte order.
 *
 * A chunk is a head, then operations, none of which crosses a page. Numbers are varints, and a
 * time is the difference from the one before. Text is 2 * length followed by the bytes and a NUL,
 * which also gives it the chunk's next text index, or 2 * index + 1.
 */
#pragma once

#include <stdint.h>

#define RING_MAGIC "JUDDRING"
#define RING_VERSION 1
#define RING_PAGE_BYTES 4096
#define CHUNK_PAGES_MAX 8

struct ring_file_header {
	char magic[8];
	uint32_t version;
	uint32_t page_bytes;
	uint32_t n_pages;  /* after this one */
	uint32_t checksum; /* the CRC-32 of this struct, with 0 here */
	char boot_id[40];  /* times mean nothing in another boot */
	char session[64];
	/* One moment on three clocks. A sound file may have 0 for these and the checksum. */
	uint64_t started_boottime_ns, started_monotonic_ns, started_realtime_ns;
};

struct ring_page {
	_Alignas(8) uint64_t chunk_id; /* 0: free */
	uint64_t commit; /* one store: the CRC-32 of the bytes in use << 32 | their number */
	uint32_t index;
	uint32_t reserved;
	uint8_t bytes[RING_PAGE_BYTES - 24];
};

_Static_assert(sizeof(struct ring_page) == RING_PAGE_BYTES, "pages have no padding");

#define CHUNK_MAX_BYTES (CHUNK_PAGES_MAX * RING_PAGE_BYTES)

/*
 * An operation's first byte. From 1 to RECORD_TYPE_LAST it is a record's type, followed by its
 * signed time, a mask of chunk_field and those fields in order.
 */
enum chunk_op {
	OP_THREAD = 0x1b,      /* tid, name: the current thread from here on */
	OP_LABEL = 0x1c,       /* type, category, name: defines the chunk's next label */
	OP_END = 0x1d,         /* time: a RECORD_END with nothing else */
	OP_LABELLED = 0x1e,    /* label, time: a record with nothing but its label's fields */
	OP_FIRST_LABEL = 0x20, /* time: the same, with the label in this byte */
};

#define CHUNK_SHORT_LABELS (0x100 - OP_FIRST_LABEL)

enum chunk_field {
	FIELD_NAME = 1 << 0, /* category, name */
	FIELD_ARGS = 1 << 1, /* count; each a trace_arg_type, key and value */
	FIELD_ID = 1 << 2,
	FIELD_LANE = 1 << 3,
	FIELD_DURATION = 1 << 4,
	FIELD_WHOLE_VALUE = 1 << 5, /* signed */
	FIELD_THREAD_TIME = 1 << 6,
	FIELD_VALUE = 1 << 7, /* 8 bytes */
	FIELD_FLOWS = 1 << 8, /* count; each whether it ends, and id */
	FIELD_UNIT = 1 << 9,
	FIELD_SUBJECT = 1 << 10, /* pid, name */
	FIELD_ALL = (1 << 11) - 1,
};
