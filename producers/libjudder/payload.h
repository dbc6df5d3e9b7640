/* Builds a record's payload on the stack, in the layout of ipc/shm.h. */
#pragma once

#include <string.h>

#include "base/macros.h"
#include "base/text.h"
#include "ipc/shm.h"

/* Text takes no more than this in all, which leaves room for any other fields of one event. */
#define PAYLOAD_TEXT_BYTES 2048

struct payload {
	uint16_t size;
	uint16_t text_left;
	union {
		uint8_t bytes[SHM_PAYLOAD_MAX_BYTES];
		uint64_t words[SHM_PAYLOAD_MAX_BYTES / sizeof(uint64_t)];
	};
};

static inline void
payload_init(struct payload *payload)
{
	payload->size = sizeof(uint16_t);
	payload->text_left = PAYLOAD_TEXT_BYTES;
}

static inline void
payload_append(struct payload *payload, const void *data, size_t size)
{
	memcpy(payload->bytes + payload->size, data, size);
	payload->size = (uint16_t)(payload->size + size);
}

static inline void
payload_start_field(struct payload *payload, enum shm_field field, uint16_t key_id)
{
	payload->bytes[payload->size++] = (uint8_t)field;
	payload_append(payload, &key_id, sizeof(key_id));
}

static inline void
payload_add_bits(struct payload *payload, enum shm_field field, uint16_t key_id, uint64_t bits)
{
	payload_start_field(payload, field, key_id);
	payload_append(payload, &bits, sizeof(bits));
}

static inline void
payload_add_text(struct payload *payload, enum shm_field field, uint16_t key_id, const char *text)
{
	size_t limit = field == SHM_ARG_STRING ? SHM_STRING_MAX : SHM_NAME_MAX;
	uint16_t length =
		text ? (uint16_t)text_cut_length(text, MIN(limit, payload->text_left)) : 0;

	payload_start_field(payload, field, key_id);
	payload_append(payload, &length, sizeof(length));
	payload_append(payload, text ? text : "", length);
	payload->bytes[payload->size++] = '\0';
	payload->text_left -= length;
}

/* Gives the number of words. The padding is cleared: the app's stack is not for sharing. */
static inline uint32_t
payload_finish(struct payload *payload)
{
	memcpy(payload->bytes, &payload->size, sizeof(payload->size));
	memset(payload->bytes + payload->size, 0, sizeof(uint64_t));
	return (payload->size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}
