/* What `judder doctor` learns from a source about this machine. */
#pragma once

#include "daemon/sources/gpu_files.h"

enum finding_state {
	FINDING_WORKS,
	FINDING_FIXABLE, /* the machine could give it, after the fix */
	FINDING_ABSENT,  /* the hardware, the driver or the kernel has none to give */
};

struct finding {
	enum finding_state state;
	const char *subject; /* such as a GPU's label; "" for the source as a whole */
	const char *detail;
	const char *fix; /* the exact command where there is one; NULL unless it is fixable */
};

struct examination {
	const struct gpu_files *files;
	const char *user; /* whose rights are being tried, for use in a fix */
	void (*found)(struct examination *examination, const struct finding *finding);
};
