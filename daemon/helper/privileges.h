/* What a helper that root has started gives up. Under systemd, its unit does the same. */
#pragma once

#include <sys/types.h>

/*
 * Becomes that user and group for good, with CAP_SYS_PTRACE and CAP_DAC_OVERRIDE and nothing else.
 * Call it before there are threads. 0 or a negative errno.
 */
int privileges_drop(uid_t uid, gid_t gid);
