/* Unpacks gzip as a stream. Input that is cut short or damaged ends there, with a note. */
#pragma once

#include "trace/input.h"
#include "trace/notes.h"

/*
 * Past its first GUNZIP_FREE_MIB, a stream may grow to GUNZIP_MAX_RATIO times its size. One event
 * repeated over and over grows up to about 400 times, and a run of one byte 1030 times.
 */
#define GUNZIP_FREE_MIB 64
#define GUNZIP_MAX_RATIO 500

struct gunzip;

int gunzip_new(struct trace_input packed, struct trace_notes notes, struct gunzip **out);
void gunzip_free(struct gunzip *gunzip);

/* As a trace_input's `read`. -EFBIG past the limit above. */
ssize_t gunzip_read(struct gunzip *gunzip, void *data, size_t size);
