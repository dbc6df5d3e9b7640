/* Validates the daemon's copy of a record's payload (ipc/shm.h), and fills in the record. */
#pragma once

#include "daemon/name_table.h"
#include "trace/ring/record.h"

struct parsed_record {
	struct record record;
	bool has_own_name;
	struct trace_arg args[RECORD_ARGS_MAX];
	struct trace_flow flows[RECORD_ARGS_MAX];
};

/*
 * The record has its type, time and name already. Its text points into `bytes`, where what is not
 * UTF-8 is replaced. The shift is added to its times. False if the payload is malformed.
 */
bool payload_parse(uint8_t *bytes, size_t size, const struct name_table *names,
		   const struct timebase *timebase, int64_t clock_shift_ns,
		   struct parsed_record *parsed);
