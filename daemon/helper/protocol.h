/*
 * What judderd and judder-helper say on a stream socket. A connection runs one source until it
 * closes. Both ends are on one machine, so numbers are in its byte order.
 *
 * The helper is privileged and judderd may have been taken over, so a request is four numbers, and
 * needs no parser. Records flow back all the time, and are decoded in place.
 */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "daemon/sources/gpu_rest.h"
#include "daemon/sources/source.h"

#define HELPER_SOCKET_VARIABLE "JUDDER_HELPER_SOCKET"
#define HELPER_SOCKET_DEFAULT "/run/judder-helper.sock"

/* Both ends need the same. Every version starts its requests with it, and greets alike. */
#define HELPER_PROTOCOL_VERSION 1

enum helper_source_id {
	HELPER_SOURCE_FDINFO = 1,
	HELPER_SOURCE_TRACEFS,
	HELPER_SOURCE_END,
};

/* NULL if the helper hosts no such source in this build. */
const struct source_type *helper_source_type(uint32_t id);

enum helper_verb {
	HELPER_RUN = 1,   /* the source `subject`, every `ns`; sent again, it is a wake */
	HELPER_NOTE_BUSY, /* a gpu_busy_note */
	HELPER_SET_BEAT,  /* `ns`, or 0 for none, from the next HELPER_RUN on */
};

struct helper_request {
	uint16_t version, verb;
	uint32_t subject;
	uint64_t ns;
};

_Static_assert(sizeof(struct helper_request) == 16, "one layout for 32 and 64 bits");

enum helper_record_kind {
	HELPER_GREETING,
	HELPER_STATUS,
	HELPER_SAMPLE,
	HELPER_SPAN,
	HELPER_BUSY,
};

struct helper_status {
	bool available, is_absent;
	const char *detail;
};

struct helper_record {
	enum helper_record_kind kind;
	union {
		uint32_t version;
		struct helper_status status;
		struct source_sample sample;
		struct source_span span;
		struct gpu_busy_note busy;
	};
};

#define HELPER_RECORD_MAX 16384

/* Returns its size. Strings are cut to 511 bytes. */
size_t helper_record_encode(struct helper_record record, char bytes[HELPER_RECORD_MAX]);

/* Returns its size, 0 if only a part is there, or -EBADMSG. Its strings lie in `bytes`. */
ssize_t helper_record_decode(const char *bytes, size_t size, struct helper_record *record);

/* The longest time between two statuses, which are also the helper's sign of life. */
static inline uint64_t
helper_status_period_ns(bool is_absent, uint64_t beat_ns)
{
	uint64_t period_ns = (is_absent ? 30 : 2) * NS_PER_S;

	return beat_ns ? source_next_tick(period_ns - 1, beat_ns) : period_ns;
}
