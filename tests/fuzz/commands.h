/*
 * Gives an input to the commands that read files, as a user would. A parse that succeeds with
 * absurd values is where overflows hide, so the metrics and the writers are part of each target.
 */
#pragma once

#include "tests/fuzz/rig.h"

/* `judder report` in each format, and `judder compare`. */
void fuzz_reports(const uint8_t *data, size_t size);

/* Those, and `judder convert`. */
void fuzz_reports_and_conversions(const uint8_t *data, size_t size);

/* `judder gpu --replay` in each format, on a capture that was made from an input of that size. */
void fuzz_gpu_replay(char *directory, size_t size);
