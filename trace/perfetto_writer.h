#pragma once

#include "trace/event.h"

/*
 * A sink that writes a Perfetto trace. Every write to `output` ends on a packet boundary.
 *
 * Each event carries its track's id as a varint, so small ids make a small file. Perfetto shows a
 * renamed lane under its first name. Of two holders of one pid, the first and its threads must all
 * have an earlier ts_ns than the second, also when they are renamed.
 *
 * Stages become render stages. Of those that start together, Perfetto draws the first on top.
 */
int perfetto_writer_new(struct trace_output output, struct trace_sink **out);
