#pragma once

#include "ipc/control.pb-c.h"

/* A ring is meant to overwrite its oldest events, whereas a stream that does has lost them. */
enum summary_kind {
	SUMMARY_OF_RING,
	SUMMARY_OF_STREAM,
};

/* Tells the user, on stderr, what the trace in `place` holds and what it lacks. */
void summary_print(const Control__Summary *summary, const char *place, enum summary_kind kind);
