/* Has the C library give back the memory that judderd has freed. */
#pragma once

#include "daemon/daemon.h"

void heap_init(void);

/* After much may have been freed. Many calls in a row cost one pass over the heap. */
void heap_trim_soon(struct daemon *daemon);
