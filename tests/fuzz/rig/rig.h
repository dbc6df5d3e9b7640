/*
 * judderd inside the target, in the scratch folder: all of it but the bus, the service manager and
 * the real sources. Its event loop turns only in these calls.
 */
#pragma once

#include "daemon/daemon.h"
#include "tests/fuzz/rig/script.h"

/* In the scratch folder. */
#define RIG_RUNTIME_DIR "run"
#define RIG_STATE_DIR "state"
#define RIG_HELPER_SOCKET "helper.sock"

/* Once, before the first input. */
void rig_configure(const char *config_text, bool uses_helper);

struct daemon *rig_start(void);

/* Requires that each snapshot which it saved can be read, and gives their number. */
unsigned rig_stop(void);

/* Lets it do all that is due, snapshots included. */
void rig_settle(void);

/* A step: a number of microseconds go by. */
void rig_pass_time(struct operand operand);

/* Requires that the session can be exported and read back, and that its account adds up. */
void rig_check_snapshot(struct session *session, uint64_t since_ns);
