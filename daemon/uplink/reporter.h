/* Tells judderd how the uplink is doing: soon after each change, and at least twice a minute. */
#pragma once

#include "daemon/uplink/uplink.h"

void reporter_note_change(struct uplink *uplink);

int reporter_start(struct uplink *uplink);
void reporter_stop(struct uplink *uplink);
