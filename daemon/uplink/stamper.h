/* Chooses the timestamps of the spool's oldest batch. */
#pragma once

#include "daemon/uplink/spool.h"
#include "daemon/uplink/timestamps.h"

#define BOOT_ID_SIZE 40

/* Start from zero, but for the boot's id. */
struct stamper {
	char boot_id[BOOT_ID_SIZE];
	struct server_clock server;
	/* Placing a past boot reads the spool through, so it is done once for each. */
	char placed_boot_id[BOOT_ID_SIZE];
	int64_t placed_offset_ms;
};

int64_t stamper_present_offset_ms(const struct stamper *stamper);

/*
 * Stamps `oldest`, here and in the spool. The server has what lies up to `sent_until_ms`, which
 * may be 0. -EAGAIN while nobody knows the time, or a shortage.
 */
int stamper_stamp(struct stamper *stamper, struct spool *spool, struct batch *oldest,
		  int64_t sent_until_ms);
