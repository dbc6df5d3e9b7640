/* Runs each source while some session wants it, and writes what it measures into those. */
#pragma once

#include "daemon/session.h"
#include "daemon/sources/source.h"

int source_hub_start(struct daemon *daemon);
void source_hub_stop(struct daemon *daemon);

void source_hub_add_session(struct daemon *daemon, struct session *session);
void source_hub_remove_session(struct daemon *daemon, struct session *session);

/* After its sources or its period have changed. */
void source_hub_change_session(struct daemon *daemon, struct session *session,
			       uint32_t old_sources);

/* Writes into the session all that has been measured by now. */
void source_hub_prepare_snapshot(struct daemon *daemon, struct session *session);

/* After judderd's beat has changed. Every source is read at once. */
void source_hub_follow_beat(struct daemon *daemon);

/* A producer has rendered. False if no source has a use for that. */
bool source_hub_note_rendering(struct daemon *daemon, uint64_t at_ns);

/* Of source_types[index]: how it is, or last was. True if it is running. */
bool source_hub_status(struct daemon *daemon, size_t index, struct source_status *out);
