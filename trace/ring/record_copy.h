/* Keeps a record of a span for longer than its chunk. */
#pragma once

#include "trace/ring/record.h"

/* The memory that a copy needs for all that it points to. */
size_t record_room_size(const struct record *record);

/* `room` has that size, and is aligned as a record is. */
struct record record_copy(const struct record *record, void *room);
