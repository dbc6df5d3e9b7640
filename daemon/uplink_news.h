/* What judder-uplink last said of itself. judderd only keeps it, and never asks or waits. */
#pragma once

#include "daemon/daemon.h"
#include "ipc/control.pb-c.h"

/* `pid` is the sender's, or 0. Copies the report: 0 or -ENOMEM. */
int uplink_news_take(struct daemon *daemon, const Control__UplinkReport *report, int32_t pid);

/* Lasts until the next call here. NULL if no uplink has reported. */
Control__Uplink *uplink_news_describe(struct daemon *daemon);

void uplink_news_forget(struct daemon *daemon);
