/* What keeps the fdinfo source from measuring, and the fixes. */
#pragma once

#include "daemon/sources/finding.h"

#define FDINFO_RIGHTS_FIX                                                             \
	"let judder-helper serve judderd, or run as root or with CAP_SYS_PTRACE and " \
	"CAP_DAC_READ_SEARCH"

/* Whether /proc is mounted with hidepid, in a way that hides processes from us. */
bool fdinfo_proc_hides_processes(const struct gpu_files *files);

void fdinfo_examine(struct examination *examination);
