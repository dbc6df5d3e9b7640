#pragma once

#include "daemon/thread_buffer.h"

/*
 * Writes the records in a private copy of a thread's words to the sessions that want them, without
 * committing. Gives the number of words in whole records, or -1 at a damaged one.
 */
int records_decode(struct thread_buffer *thread, uint64_t *words, size_t count);
