/*
 * The memory that a producer shares with the daemon: a table of names for the process, and a
 * buffer for each thread. Each is a memfd, sealed against resizing, made by the producer for one
 * connection. The layout is the same for 32 and 64 bits, in the machine's byte order.
 *
 * A buffer is a ring of 64-bit words with one writer and one reader. `head` and `tail` count words
 * and wrap at 2^32. Pairs of release and acquire order everything:
 *
 *   - The writer stores a record's words, then releases `head`. The daemon acquires `head`, so it
 *     sees whole records only, whenever the writer is killed.
 *   - The daemon copies words out, then releases `tail`. The writer acquires `tail` before it
 *     reuses them.
 *   - A name's bytes are stored, then `used` is released, and then the id is released to other
 *     threads. The daemon acquires `used` after `head`, so it has the name of every record.
 *   - `dropped` is released after each `head` so far, and acquired before it, so a loss is noted
 *     after the records that came before it.
 *   - `retired` is released after the last `head` and `dropped`, and acquired before both, so no
 *     record is left and no loss uncounted.
 *
 * tests/model/buffer.pml checks this under C11's rules, and fails without any one of them.
 *
 * ARM reorders loads and stores in every way, but a release (STLR, or on ARMv7 DMB ISH and a store)
 * follows all earlier accesses, and an acquire (LDAR, or a load and DMB ISH) precedes all later
 * ones. That covers loads too, so the daemon's copy is over before `tail` moves. Both are
 * cumulative, which carries a name from the thread that added it, through the one that used it, to
 * the daemon. Nothing in a buffer needs a store to precede a later load, which those pairs would
 * not give: a side that sees an old count only drops or waits sooner. Rendering and Goodbye, below,
 * do need that, and are not in the model. The barriers order all cores, whatever process they run,
 * and 64-bit fields are aligned so that ARMv7's LDREXD and STREXD keep them whole.
 *
 * The producer can write all of this at any time, so the daemon copies first and validates the
 * copy, and keeps its own tail.
 *
 * Rendering: the daemon records vblanks only while something renders. Frame calls store the time in
 * `rendered_ns`, recorded or not, and the daemon keeps looking at it for SHM_REST_NS after each
 * change. After a rest that long, the producer sees to it that a message is on its way, as the
 * daemon also looks after every message. Either side may be of a release that knows none of this.
 * The producer stores the time, then sends nothing if the socket has unread bytes; the daemon reads
 * the socket, then loads the time. A system call is no barrier, so each has a full fence between
 * its two steps, or both could miss the other's first.
 *
 * Goodbye: a process that hangs up while it still owes one has not run its exit handlers. A library
 * that knows nothing of this leaves the field at 0. A thread that exits the process sets a flag,
 * then loads the table's address; one that connects stores the address, then loads the flag. All
 * four are sequentially consistent, so at least one of the two says goodbye.
 */
#pragma once

#include <stdint.h>

#define SHM_VERSION 1
#define SHM_NAMES_MAGIC 0x6e64756aU  /* "judn" */
#define SHM_BUFFER_MAGIC 0x6264756aU /* "judb" */

/* Longer text is cut. */
#define SHM_WORD_MAX 127 /* categories and arg keys */
#define SHM_NAME_MAX 255
#define SHM_STRING_MAX 1023
#define SHM_ARGS_MAX 8 /* unless the daemon's Settings allow more */

#define SHM_NAMES_MAX 65535
#define SHM_NAMES_BYTES (1024 * 1024 - 64)

#define SHM_REST_NS UINT64_C(100000000)

enum shm_goodbye {
	SHM_GOODBYE_OWED = 1,
	SHM_GOODBYE_SAID = 2,
};

struct shm_names {
	uint32_t magic;
	uint32_t version;
	uint32_t used; /* bytes of `entries` */
	uint32_t goodbye;
	/* Events that no buffer could take; any thread adds to it. */
	_Alignas(8) uint64_t dropped;
	_Alignas(8) uint64_t rendered_ns; /* CLOCK_MONOTONIC_COARSE; 0 before the first frame */
	uint32_t is_in_frame;             /* a frame has begun since one last ended */
	_Alignas(64) uint8_t entries[SHM_NAMES_BYTES];
};

/*
 * Entries are packed and only appended; the first has id 1. One with no category is a word: an arg
 * key, or a category, which as a record's name stands for "" in that category.
 */
struct shm_name {
	uint16_t category_id;
	uint16_t length; /* of the text that follows, which has no terminator */
};

#define SHM_BUFFER_MIN_WORDS (8U * 1024)
#define SHM_BUFFER_MAX_WORDS (8U * 1024 * 1024)
#define SHM_THREAD_NAME_BYTES 16

struct shm_buffer {
	uint32_t magic;
	uint32_t version;
	uint32_t n_words; /* a power of two */
	uint32_t retired; /* released after the thread's last record */
	char thread_name[SHM_THREAD_NAME_BYTES];

	_Alignas(64) uint32_t head;
	_Alignas(8) uint64_t dropped;

	_Alignas(64) uint32_t tail; /* the one field that the daemon writes */

	_Alignas(64) uint64_t words[];
};

_Static_assert(sizeof(struct shm_names) == 1048576, "one layout everywhere");
_Static_assert(sizeof(struct shm_buffer) == 192, "one layout everywhere");

/*
 * A record's first word, from the low bits up: 7 of type, 1 that says a payload follows, 16 of
 * name id, and 40 of clock ticks since the previous record.
 */
#define SHM_TYPE_MASK 0x7fU
#define SHM_HAS_PAYLOAD 0x80U
#define SHM_NAME_SHIFT 8
#define SHM_TICKS_SHIFT 24
#define SHM_TICKS_BITS 40

enum shm_type {
	SHM_BEGIN = 1,
	SHM_END = 2,
	SHM_INSTANT = 3,
	SHM_ASYNC_BEGIN = 4,
	SHM_ASYNC_END = 5,
	SHM_LANE_INSTANT = 6,
	SHM_LANE_SPAN = 7,
	SHM_LEVEL = 8,
	SHM_INTERVAL = 9,
	SHM_STATE = 10,
	/* A dropped begin whose end is still to come, and must not close another span. */
	SHM_DROPPED_BEGIN = 11,
	/* The next word is this clock's full reading. A buffer starts with one of these. */
	SHM_CLOCK_MONOTONIC = 12,
	SHM_CLOCK_COUNTER = 13,
};

/*
 * A payload is a uint16_t of its size in bytes, itself included, then fields, padded to a word.
 * A field is a byte of type, a uint16_t key id (0 unless it is an arg), and its value: 8 bytes, or
 * for text a uint16_t length, the bytes and a NUL.
 */
#define SHM_PAYLOAD_MAX_BYTES 2304

enum shm_field {
	SHM_ARG_INT = 1,
	SHM_ARG_UINT = 2,
	SHM_ARG_BOOL = 3,
	SHM_ARG_DOUBLE = 4,
	SHM_ARG_STRING = 5,
	SHM_FLOW = 6,
	SHM_FLOW_END = 7,
	SHM_ARG_TIME = 8, /* CLOCK_MONOTONIC ns, as are the next two */
	SHM_AT = 9,       /* replaces the record's time, unless it is on a thread's track */
	SHM_UNTIL = 10,
	SHM_NAME = 11, /* text that replaces the name */
	SHM_LANE = 12, /* text */
	SHM_ID = 13,
	SHM_VALUE = 14, /* a double */
	SHM_THREAD_TIME = 15,
};
