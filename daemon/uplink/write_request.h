/* Turns a batch into the body of a remote write. The same batches always give the same bytes. */
#pragma once

#include "daemon/uplink/batch.h"

#define STALE_MARKER_BITS UINT64_C(0x7ff0000000000002)

/*
 * `batch` is stamped. `before`, which may be NULL, is the one that the server got last: it tells
 * which series have begun or ended since. A reading that is no later than it is left out.
 * Gives the number of readings in `body`, -EBADMSG or -ENOMEM.
 */
int write_request_encode(const struct batch *batch, const struct batch *before, struct bytes *body);
