/* Which of judderd's snapshots goes next. No I/O. */
#pragma once

#include <string.h>

#include "base/units.h"
#include "daemon/uplink/upload_config.h"
#include "daemon/uplink/upload_record.h"
#include "ipc/control.pb-c.h"

/* What a request that reaches the server counts for besides its body: headers, and a handshake. */
#define UPLOAD_REQUEST_BYTES (4 * KIB)

struct upload_plan {
	/* The caller's. */
	const struct upload_config *config;
	uint64_t now_ns, since_start_ns, used_bytes;

	const Control__Incident *next; /* NULL if nothing is due, or all of it rests */
	uint64_t next_id;
	bool needs_trace; /* or else only its summary */
	bool fits;        /* in what is left of the budget */

	uint64_t backlog, backlog_bytes, oldest_wall_ns;
	uint64_t n_evicted, n_too_large; /* since the plan before */
};

/* Also brings the record up to date. -E2BIG if it has no room. */
int upload_plan_make(struct upload_plan *plan, struct upload_record *record,
		     const Control__Incidents *list);

/* After a failure that may be this snapshot's own. With several, it rests while the others go. */
void upload_plan_strike(struct upload_entry *entry, uint64_t now_ns);

static inline const char *
incident_file_name(const Control__Incident *incident)
{
	return basename(incident->path);
}
