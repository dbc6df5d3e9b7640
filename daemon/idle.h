/* Decides when judderd is idle, and so has a beat. See sources/beat.h. */
#pragma once

#include "daemon/daemon.h"

#define IDLE_PERIOD_DEFAULT_NS (10 * NS_PER_S)

/* Without this, it is never idle. */
int idle_start(struct daemon *daemon);
void idle_stop(struct daemon *daemon);

/* A frame, a flip or a GPU's work. These take effect later in the same turn of the event loop. */
void idle_note_activity(struct daemon *daemon, uint64_t at_ns);

/* For each sample, since a source that has called gpu_note_busy() also gives one. */
void idle_look_at_gpus(struct daemon *daemon);

/* After a change of the sessions, or of those who watch `judder top`. */
void idle_reconsider(struct daemon *daemon);
