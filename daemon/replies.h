/* The replies that carry more than an error. Each is lent to a sender: socket or bus. */
#pragma once

#include "daemon/exporter.h"
#include "ipc/control.pb-c.h"

typedef int reply_sender(void *data, const Control__Reply *reply);

int reply_with_status(struct daemon *daemon, reply_sender *send, void *data);

/* A status without its sessions, which are most of its cost. */
int reply_with_overview(struct daemon *daemon, reply_sender *send, void *data);

int reply_with_summary(struct daemon *daemon, const struct export_result *result,
		       reply_sender *send, void *data);
