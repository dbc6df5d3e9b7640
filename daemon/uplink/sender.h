/* Sends the spool's batches by remote write, oldest first and one at a time. */
#pragma once

#include "daemon/uplink/stamper.h"
#include "daemon/uplink/uplink.h"

struct sender;

/* The spool and the stamper stay the caller's. */
int sender_new(struct uplink *uplink, struct spool *spool, struct stamper *stamper,
	       struct sender **out);
void sender_free(struct sender *sender);

/* After the spool has grown: trims it, and sends unless a request or a back-off is under way. */
void sender_note_growth(struct sender *sender);
