/*
 * The first packet of a saved snapshot, which says what the file is. There is no index beside the
 * files, so nothing can disagree with them. To Perfetto a label is a list of trace attributes.
 */
#pragma once

#include <limits.h>

#include "daemon/store/age_clock.h"
#include "daemon/store/incident.h"
#include "ipc/session_rules.h"

#define LABEL_MAX_BYTES 3072
#define LABEL_NO_UID UINT64_MAX

struct label {
	char file_name[NAME_MAX + 1]; /* under any other, the file is somebody's copy */
	char session[SESSION_NAME_MAX + 1];
	uint64_t serial; /* rises with each snapshot, whatever the clocks do */
	struct incident incident;
	uint64_t is_ad_hoc; /* its trigger's name is the caller's own, and not in the config */
	uint64_t uid;       /* of the incident's app, which cannot choose it as it can its name */

	/* When the incident was; its at_ns is set too. */
	char boot_id[BOOT_ID_BYTES];
	uint64_t age_ns, wall_ns;
};

/* Returns the size. */
size_t label_encode(const struct label *label, uint8_t out[LABEL_MAX_BYTES]);

/* From the start of any file. False if that is no label. */
bool label_decode(const uint8_t *data, size_t size, struct label *out);
