/* Every source is replaced by one that touches no hardware, and measures nothing by itself. */
#pragma once

#include "daemon/sources/source.h"

/* That of one which is running, or NULL. */
struct source_host *running_source_host(void);
