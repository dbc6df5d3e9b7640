/* How far a long read has got, as a status line (base/log.h). Nothing shows unless on a terminal.
 */
#pragma once

#include <stdint.h>

struct progress {
	char name[32];
	uint64_t n_done, total; /* bytes; the total is 0 if it is unknown */
	uint64_t next_update_ns;
};

void progress_start(struct progress *progress, const char *path, uint64_t total);
void progress_add(struct progress *progress, uint64_t n_bytes);
