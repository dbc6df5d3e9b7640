/* Pairs the kernel's events into spans for the host. docs/reference/kernel-events.md lists them. */
#pragma once

#include "base/clock.h"
#include "daemon/sources/source.h"
#include "daemon/sources/tracefs_events.h"
#include "daemon/sources/tracefs_owners.h"

/* Beyond this many open jobs and waits, the oldest is given up. */
#define KERNEL_OPEN_MAX 2048

/* What has been open this long is shown without waiting for its end. */
#define KERNEL_OVERDUE_NS (500 * NS_PER_MS)

/* Set `host` and `owners.files`, and start the rest from zero. */
struct kernel_spans {
	struct source_host *host;
	struct kernel_owners owners;
	struct open_span *open; /* the oldest first */
};

/* Events must come in time order. */
void kernel_spans_add(struct kernel_spans *spans, const struct kernel_event *event);

void kernel_spans_show_overdue(struct kernel_spans *spans, uint64_t now_ns);

/* Ends what is open, because its end may be lost. */
void kernel_spans_cut(struct kernel_spans *spans, uint64_t at_ns);

/* Frees what is open, without a word to the host. */
void kernel_spans_clear(struct kernel_spans *spans);
