/* The JSON that goes beside an uploaded snapshot. */
#pragma once

#include "daemon/uplink/upload_record.h"
#include "ipc/control.pb-c.h"

struct upload_summary {
	const char *job, *instance;
	Control__Label *const *labels;
	size_t n_labels;
	const Control__Incident *incident;
	enum fate fate;
};

/* The caller frees it. NULL without memory. */
char *upload_summary_format(const struct upload_summary *summary);
