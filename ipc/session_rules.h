/* What a session's settings may be: the same in the config, on the command line and on the wire. */
#pragma once

#include <stdint.h>

#include "base/clock.h"
#include "base/units.h"
#include "ipc/categories.h"

#define SESSIONS_MAX 32
#define SESSION_NAME_MAX 63
#define SESSION_DEFAULT_NAME "default"
#define SESSION_BUFFER_MIN (64 * KIB)
#define SESSION_BUFFER_MAX (2 * GIB)
#define SESSION_BUFFER_DEFAULT (8 * MIB)
#define SNAPSHOT_NOTE_MAX 255
#define SAMPLE_PERIOD_DEFAULT_NS (100 * NS_PER_MS)

/* Each returns NULL if the value is allowed, and otherwise the rule that it breaks. */
const char *session_name_problem(const char *name);
const char *session_buffer_problem(uint64_t bytes);
const char *sample_period_problem(uint64_t ns);
