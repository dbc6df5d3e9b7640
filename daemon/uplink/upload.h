/* Sends judderd's saved snapshots, each followed by its summary. See docs/reference/uplink.md. */
#pragma once

#include "daemon/uplink/uplink.h"

int upload_start(struct uplink *uplink);
void upload_stop(struct uplink *uplink);

/* With upload off: what is saved from now on is from before any later opt-in. */
void upload_note_opt_out(const char *state_dir);
