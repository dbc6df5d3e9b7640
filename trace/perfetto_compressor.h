/* Packs a Perfetto trace's packets into `compressed_packets`, which Perfetto unpacks as it reads.
 */
#pragma once

#include "trace/event.h"

struct compressor;

int compressor_new(struct trace_output output, struct compressor **out);
void compressor_free(struct compressor *compressor);

/* Takes whole packets. */
int compressor_write(struct compressor *compressor, const void *data, size_t size);
int compressor_flush(struct compressor *compressor);
